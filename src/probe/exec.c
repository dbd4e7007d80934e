/*
 * Wraps exec for two reasons: to give the argv of a program that hides from the probe or dies
 * before loading it, and to keep the probe away from a program that it would harm.
 */
#include <stdarg.h>
#include <unistd.h>

#include "probe/probe.h"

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
