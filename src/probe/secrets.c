/*
 * Tells the recorder the variables with secret names, so that it can mask their values in an argv.
 *
 * Most are inherited unchanged by every process of a job. So a process sends only those that it
 * adds for the next program, and leaves a mark that tells that program's probe not to send them
 * again. A program that finds no mark was started unseen, and sends all of its own.
 */
#include <unistd.h>

#include "privacy/names.h"
#include "probe/probe.h"

#define BATCH_COUNT 16
#define BATCH_SIZE (WIRE_SOCKET_MESSAGE_LIMIT / 2)

/* The environment as the kernel laid it out, once the recorder knows its secrets; else NULL. */
static char *const *inherited;
static const char *last_inherited;

/* setenv() may have put pointers to the heap among these, and what they point to can be freed. */
static bool is_on_first_stack(const char *entry)
{
	return inherited && (const void *)entry > (const void *)inherited &&
	       entry <= last_inherited;
}

/* A shell passes on copies. To find the original is quicker than to judge the name. */
static bool is_copy(const char *entry)
{
	for (char *const *own = inherited; own && *own; own++)
		if (is_on_first_stack(*own) && **own == *entry && string_equals(*own, entry))
			return true;
	return false;
}

static bool is_news(const char *entry)
{
	return !is_on_first_stack(entry) && !is_copy(entry) &&
	       variable_kind_of(entry) != NAME_PLAIN;
}

/* Sends some of what is new in `*envp`, and moves past that. */
static bool send_batch(char *const **envp)
{
	char *batch[BATCH_COUNT + 1];
	struct wire_message message;
	size_t count = 0, size = 0;

	for (; **envp && count < BATCH_COUNT; ++*envp) {
		size_t length = is_news(**envp) ? string_length(**envp) + 1 : 0;

		if (!length || length > BATCH_SIZE)
			continue;
		if ((size += length) > BATCH_SIZE)
			break;
		batch[count++] = **envp;
	}
	if (!count)
		return true;
	batch[count] = NULL;
	message_init(&message, WIRE_SECRETS);
	return message_send(&message, NULL, batch);
}

bool secrets_report(char *const *envp)
{
	while (envp && *envp)
		if (!send_batch(&envp))
			return false;
	return true;
}

bool secrets_report_inherited(void)
{
	if (!channel_take_mark((pid_t)sys(getpid)) && !secrets_report(environ))
		return false;
	if ((void *)environ < __builtin_frame_address(0)) /* setenv() has moved it */
		return true;
	inherited = environ;
	for (char *const *entry = inherited; *entry; entry++)
		last_inherited = *entry;
	return true;
}
