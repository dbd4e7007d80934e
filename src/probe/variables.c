/*
 * Decides which programs get the two variables that bring the probe in.
 *
 * Usually they stay in the environment, and are left out only for a program that they would harm.
 * On another host the probe's file is soon removed, so no process may keep them. There each probe
 * hides them as it starts, and gives them only to a program whose probe will do the same.
 */
#include <unistd.h>

#include "probe/probe.h"

#define PRELOAD "LD_PRELOAD="

/* The entry of WIRE_VARIABLE while it is hidden. A copy, as a program may reuse the first stack. */
static char hidden_channel[128];

bool variables_are_hidden(void)
{
	return *hidden_channel;
}

/* In place, so that main()'s third argument and a runtime that reads the stack agree. */
static void remove_entry(const char *entry)
{
	char **kept = environ;

	for (char **each = environ; *each; each++)
		if (*each != entry)
			*kept++ = *each;
	*kept = NULL;
}

void variables_hide(void)
{
	const char *channel = environment_get(environ, WIRE_VARIABLE);
	char *preloads = (char *)environment_get(environ, "LD_PRELOAD"), *colon = NULL;

	if (!channel || !preloads || !string_after(channel, WIRE_HIDE_PREFIX) ||
	    sizeof(WIRE_VARIABLE "=") + string_length(channel) > sizeof(hidden_channel))
		return;
	string_put(string_put(hidden_channel, WIRE_VARIABLE "="), channel);
	remove_entry(channel - string_length(WIRE_VARIABLE "="));
	for (char *at = preloads; *at; at++)
		colon = *at == ':' ? at : colon;
	if (colon)
		*colon = '\0';
	else
		remove_entry(preloads - string_length(PRELOAD));
}

static size_t count_entries(char *const *envp)
{
	size_t count = 0;

	while (envp && envp[count])
		count++;
	return count;
}

/* Adds what variables_hide() will take out again. A run inside this one brings its own. */
static int launch_with_hidden(launcher *launch, const void *request, char *const *envp)
{
	const char *preloads = environment_get(envp, "LD_PRELOAD");
	size_t count = count_entries(envp);

	if (!channel_is_open() || environment_get(envp, WIRE_VARIABLE))
		return launch(request, envp);

	/* On the stack, because after vfork the heap is the parent's. */
	char all[sizeof(PRELOAD ":") + string_length(preloads ?: "") + string_length(probe_path())];
	char *copy[count + 3], *end = string_put(all, PRELOAD);

	if (preloads)
		end = string_put(string_put(end, preloads), ":");
	*string_put(end, probe_path()) = '\0';
	for (size_t i = 0; i < count; i++)
		copy[i] = preloads && string_after(envp[i], PRELOAD) == preloads ? all : envp[i];
	if (!preloads)
		copy[count++] = all;
	copy[count++] = hidden_channel;
	copy[count] = NULL;
	return launch(request, copy);
}

/* Copies the entries of LD_PRELOAD, bar ours. Returns false if none is left. */
static bool copy_other_preloads(char *out, const char *preloads)
{
	char *start = string_put(out, PRELOAD);

	for (out = start; *preloads;) {
		size_t size = 0;

		while (preloads[size] && preloads[size] != ':' && preloads[size] != ' ')
			size++;
		if (size && !string_find(preloads, size, "/" WIRE_PROBE_NAME)) {
			if (out > start)
				*out++ = ':';
			for (size_t i = 0; i < size; i++)
				*out++ = preloads[i];
		}
		preloads += size + (preloads[size] != '\0');
	}
	*out = '\0';
	return out > start;
}

static int launch_without_probe(launcher *launch, const void *request, char *const *envp)
{
	const char *preloads = environment_get(envp, "LD_PRELOAD");
	size_t count = 0;

	if (!preloads)
		return launch(request, envp);

	char others[sizeof(PRELOAD) + string_length(preloads)];
	char *copy[count_entries(envp) + 1];

	for (; *envp; envp++) {
		if (string_after(*envp, PRELOAD) != preloads)
			copy[count++] = *envp;
		else if (copy_other_preloads(others, preloads))
			copy[count++] = others;
	}
	copy[count] = NULL;
	return launch(request, copy);
}

int launch_safely(launcher *launch, const void *request, char *const *envp,
		  enum wire_visibility visibility)
{
	if (variables_are_hidden())
		return visibility == WIRE_VISIBLE ? launch_with_hidden(launch, request, envp)
						  : launch(request, envp);
	return visibility >= WIRE_HIDDEN_FOREIGN ? launch_without_probe(launch, request, envp)
						 : launch(request, envp);
}

/*
 * The change is made in place, since other threads may be using `environ`. It is for good, as are
 * its causes: a chroot, a change of user or a sandbox.
 */
void prepare_for_shell(void)
{
	char *preloads = (char *)environment_get(environ, "LD_PRELOAD");

	if (preloads && string_find(preloads, string_length(preloads), "/" WIRE_PROBE_NAME) &&
	    target_visibility("/bin/sh", false, environ) >= WIRE_HIDDEN_FOREIGN)
		copy_other_preloads(preloads - string_length(PRELOAD), preloads);
}
