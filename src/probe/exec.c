/*
 * Wraps exec for two reasons: to give the argv of a program that hides from the probe or dies
 * before loading it, and to keep the probe away from a program that it would harm.
 */
#include <stdarg.h>
#include <unistd.h>

#include "probe/probe.h"

#define PRELOAD "LD_PRELOAD="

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

int launch_safely(launcher *launch, const void *request, char *const *envp,
		  enum wire_visibility visibility)
{
	const char *preloads = environment_get(envp, "LD_PRELOAD");
	size_t count = 0;

	if (visibility < WIRE_HIDDEN_FOREIGN || !envp || !preloads)
		return launch(request, envp);
	while (envp[count])
		count++;

	/* On the stack, because after vfork the heap is the parent's. */
	char others[sizeof(PRELOAD) + string_length(preloads)];
	char *copy[count + 1];

	count = 0;
	for (; *envp; envp++) {
		if (string_after(*envp, PRELOAD) != preloads)
			copy[count++] = *envp;
		else if (copy_other_preloads(others, preloads))
			copy[count++] = others;
	}
	copy[count] = NULL;
	return launch(request, copy);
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

struct exec {
	const char *file;
	char *const *argv;
	bool search;
	bool uses_environ;
	const int *fd; /* for fexecve(); else NULL */
};

/* Goes on with the function that was called, where it can: another wrapper may know only that. */
static int launch_exec(const void *request, char *const *envp)
{
	const struct exec *exec = request;

	if (exec->fd)
		return NEXT(fexecve)(*exec->fd, exec->argv, envp);
	if (exec->uses_environ && envp == environ)
		return (exec->search ? NEXT(execvp) : NEXT(execv))(exec->file, exec->argv);
	return (exec->search ? NEXT(execvpe) : NEXT(execve))(exec->file, exec->argv, envp);
}

static void report_exec(enum wire_kind kind, enum wire_visibility visibility, char *const *argv,
			char *const *envp)
{
	struct wire_message message;

	if (visibility == WIRE_NO_PROGRAM || !channel_is_open())
		return;
	bool may_send_argv = secrets_report(envp);

	files_before_exec();
	timing_flush();
	message_init(&message, kind);
	message.exec.visibility = visibility;
	message.exec.own = measure_rusage(RUSAGE_SELF, NULL);
	message_send(&message, NULL, may_send_argv ? argv : NULL);
	if (kind == WIRE_EXEC && visibility == WIRE_VISIBLE && may_send_argv)
		channel_put_mark(message.pid);
	else
		channel_take_mark(message.pid);
}

static int exec_reported(struct exec exec, char *const *envp)
{
	if (channel_is_open() &&
	    ((exec.argv && !is_readable(exec.argv)) || (envp && !is_readable(envp))))
		return launch_exec(&exec, envp);
	enum wire_visibility visibility = target_visibility(exec.file, exec.search, envp);

	report_exec(WIRE_EXEC, visibility, exec.argv, envp);
	int failure = launch_safely(launch_exec, &exec, envp, visibility);

	report_exec(WIRE_EXEC_FAILED, visibility, own_argv(), NULL);
	return failure;
}

EXPORT int execve(const char *path, char *const argv[], char *const envp[])
{
	return exec_reported((struct exec){ path, argv, .search = false }, envp);
}

EXPORT int execvpe(const char *file, char *const argv[], char *const envp[])
{
	return exec_reported((struct exec){ file, argv, .search = true }, envp);
}

EXPORT int execv(const char *path, char *const argv[])
{
	return exec_reported((struct exec){ path, argv, .uses_environ = true }, environ);
}

EXPORT int execvp(const char *file, char *const argv[])
{
	return exec_reported((struct exec){ file, argv, .search = true, .uses_environ = true },
			     environ);
}

EXPORT int fexecve(int fd, char *const argv[], char *const envp[])
{
	char path[32];

	*string_put_number(string_put(path, "/proc/self/fd/"), (unsigned int)fd) = '\0';
	return exec_reported((struct exec){ path, argv, .fd = &fd }, envp);
}

static int exec_listed(struct exec exec, const char *first, va_list rest)
{
	size_t count = 0;
	va_list counted;

	va_copy(counted, rest);
	for (const char *argument = first; argument; argument = va_arg(counted, char *))
		count++;
	va_end(counted);

	char *argv[count + 1];

	argv[0] = (char *)first;
	for (size_t i = 1; i <= count; i++)
		argv[i] = va_arg(rest, char *);
	exec.argv = argv;
	return exec_reported(exec, exec.uses_environ ? environ : va_arg(rest, char **));
}

#define DEFINE_LISTED_EXEC(name, ...)                                                       \
	EXPORT int name(const char *file, const char *first, ...)                           \
	{                                                                                   \
		va_list rest;                                                               \
                                                                                            \
		va_start(rest, first);                                                      \
		int failure = exec_listed((struct exec){ file, __VA_ARGS__ }, first, rest); \
                                                                                            \
		va_end(rest);                                                               \
		return failure;                                                             \
	}

DEFINE_LISTED_EXEC(execl, .uses_environ = true)
DEFINE_LISTED_EXEC(execlp, .uses_environ = true, .search = true)
DEFINE_LISTED_EXEC(execle, .uses_environ = false)
