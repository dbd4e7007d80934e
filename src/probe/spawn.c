/* Times posix_spawn and its relatives as their caller sees them. */
#include <spawn.h>
#include <stdio.h>

#include "probe/probe.h"

#define SPAWN_PARAMETERS                                                            \
	pid_t *result, const char *file, const posix_spawn_file_actions_t *actions, \
		const posix_spawnattr_t *attributes, char *const argv[], char *const envp[]

struct spawn {
	int (*next)(SPAWN_PARAMETERS);
	pid_t *result;
	const char *file;
	const posix_spawn_file_actions_t *actions;
	const posix_spawnattr_t *attributes;
	char *const *argv;
	bool search;
	bool gives_pidfd;
};

static int launch_spawn(const void *request, char *const *envp)
{
	const struct spawn *spawn = request;

	return spawn->next(spawn->result, spawn->file, spawn->actions, spawn->attributes,
			   spawn->argv, envp);
}

static int spawn_timed(struct spawn spawn, char *const *envp)
{
	pid_t child = -1;

	if (!channel_is_open())
		return launch_safely(launch_spawn, &spawn, envp,
				     target_visibility(spawn.file, spawn.search, envp));
	if (!spawn.result && !spawn.gives_pidfd)
		spawn.result = &child;
	bool may_send_argv = secrets_report(envp);
	struct moment began = fork_begin();
	enum wire_visibility visibility = target_visibility(spawn.file, spawn.search, envp);
	int failure = launch_safely(launch_spawn, &spawn, envp, visibility);

	if (failure)
		return failure;
	if (spawn.result)
		child = spawn.gives_pidfd ? (pid_t)measure_pid_of(*spawn.result) : *spawn.result;
	if (child > 0 && visibility == WIRE_VISIBLE && may_send_argv)
		channel_put_mark(child);
	fork_end(WIRE_CALL_POSIX_SPAWN, child, began, visibility,
		 may_send_argv ? spawn.argv : NULL);
	recipes_note_spawn(child, envp);
	return 0;
}

#define DEFINE_SPAWN(name, tag, version, next, ...)                                               \
	static __attribute__((used)) int wrapped_##tag##_##name(SPAWN_PARAMETERS)                 \
	{                                                                                         \
		return spawn_timed((struct spawn){ next, result, file, actions, attributes, argv, \
						   __VA_ARGS__ },                                 \
				   envp);                                                         \
	}                                                                                         \
	EXPORT_VERSIONED_ENTRY(#name, #tag, version, "wrapped_" #tag "_" #name)

#ifdef __x86_64__
#define SPAWN_VERSION "@@GLIBC_2.15"
/* The old versions run a script that has no "#!" line. */
DEFINE_SPAWN(posix_spawn, old, "@GLIBC_2.2.5", next_old_definition("posix_spawn"), .search = false)
DEFINE_SPAWN(posix_spawnp, old, "@GLIBC_2.2.5", next_old_definition("posix_spawnp"), .search = true)
#else
#define SPAWN_VERSION "@@GLIBC_2.17"
#endif
DEFINE_SPAWN(posix_spawn, new, SPAWN_VERSION, NEXT(posix_spawn), .search = false)
DEFINE_SPAWN(posix_spawnp, new, SPAWN_VERSION, NEXT(posix_spawnp), .search = true)
EXPORT_AS_VERSIONED("wrapped_new_posix_spawn", "posix_spawn" WRAPPER_VERSION)
EXPORT_AS_VERSIONED("wrapped_new_posix_spawnp", "posix_spawnp" WRAPPER_VERSION)

/* A program that tests whether its libc has these must not find ours. */
DEFINE_SPAWN(pidfd_spawn, new, "@GLIBC_2.39", next_definition(NEXT_pidfd_spawn),
	     .gives_pidfd = true)
DEFINE_SPAWN(pidfd_spawnp, new, "@GLIBC_2.39", next_definition(NEXT_pidfd_spawnp), .search = true,
	     .gives_pidfd = true)

/* Its spawn is inside libc, and cannot be timed. */
EXPORT FILE *popen(const char *command, const char *mode)
{
	prepare_for_shell();
	return NEXT(popen)(command, mode);
}
