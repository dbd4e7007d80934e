#include "capture/attach/daemon_search.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/bytes.h"
#include "capture/attach/scope.h"
#include "capture/launch/command.h"
#include "capture/sources/peers/program_name.h"

/* Deeper than any real tree. It ends a walk that reused pids have led in a circle. */
#define MOST_ANCESTORS 4096

/* Tools whose daemons go by another name than the command. */
static const struct {
	const char *commands;
	const char *daemons;
} aliases[] = {
	{ "gradle gradlew", "GradleDaemon" },
	{ "bazel bazelisk", "bazel" },
	{ "buck2", "buck2d buck2-daemon" },
	{ "kotlin kotlinc", "KotlinCompileDaemon" },
	{ "mvnd", "MavenDaemon" },
	{ "sbt", "sbt-launch.jar" },
	{ "pants", "pantsd" },
};

enum obstacle {
	OBSTACLE_NONE,
	OBSTACLE_ENDED,
	OBSTACLE_OURS,
	OBSTACLE_OWNER,
	OBSTACLE_HIDDEN,
};

static bool is_within(pid_t pid, pid_t ancestor)
{
	for (int i = 0; pid > 0 && pid != ancestor && i < MOST_ANCESTORS; i++)
		pid = procfs_parent_of(pid, 0);
	return pid == ancestor;
}

static enum obstacle obstacle_to(const struct user *user, pid_t pid)
{
	struct procfs_stat process;
	struct stat descriptors;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	if (!procfs_read_stat(pid, &process) || process.is_exiting || stat(path, &descriptors))
		return OBSTACLE_ENDED;
	if (is_within(getpid(), pid) || procfs_link_is_ours(pid, "exe", false))
		return OBSTACLE_OURS;
	if (procfs_status_number(pid, "Uid", 0) != user_uid(user))
		return OBSTACLE_OWNER;
	/* That folder is root's while it is setuid or not dumpable. The kernel's have no memory. */
	return descriptors.st_uid == user_uid(user) && is_known(procfs_peak_rss(pid))
		       ? OBSTACLE_NONE
		       : OBSTACLE_HIDDEN;
}

bool daemon_can_be_joined(const struct user *user, pid_t pid)
{
	return obstacle_to(user, pid) == OBSTACLE_NONE;
}

static struct error *explain(enum obstacle obstacle, const char *wanted, pid_t pid)
{
	static const struct {
		const char *cause, *remedy;
	} texts[] = {
		[OBSTACLE_OURS] = { "is longpole, or one of its ancestors",
				    "--also is for a server that runs beside the job." },
		[OBSTACLE_OWNER] = { "is another user's",
				     "--also joins only processes of the user who runs the job. To "
				     "record it by itself, use `sudo longpole record --waits -p "
				     "PID`." },
		[OBSTACLE_HIDDEN] = { "is setuid, not dumpable or the kernel's",
				      "Its own user may not inspect such a process." },
	};

	if (obstacle == OBSTACLE_ENDED)
		return attach_explain_missing(pid);
	return error_advise(error_create(ERROR_SYSTEM, "cannot use --also %s: process %d %s",
					 wanted, pid, texts[obstacle].cause),
			    "%s", texts[obstacle].remedy);
}

static void add(pid_list *daemons, pid_t pid)
{
	size_t kept = 0;

	vector_for_each(daemon, daemons)
		if (is_within(pid, *daemon))
			return;
	vector_for_each(daemon, daemons)
		if (!is_within(*daemon, pid))
			daemons->items[kept++] = *daemon;
	daemons->count = kept;
	vector_push(daemons, pid);
}

/* NULL unless it is such a tool. */
static const char *alias_of(struct bytes name)
{
	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++)
		if (text_is_one_of(name, aliases[i].commands))
			return aliases[i].daemons;
	return NULL;
}

/* By the kernel's name for it, or by a finding's, with or without a script's extension. */
static bool is_called(pid_t pid, struct bytes wanted)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	char storage[PATH_MAX];
	struct procfs_stat stat;

	if (!procfs_read_stat(pid, &stat))
		return false;
	program_name_append(&text, pid);
	struct bytes name = buffer_bytes(&text), rest = name;
	struct bytes file = text_basename(procfs_link(pid, "exe", storage));

	return text_equals(wanted, stat.name) || text_same(wanted, name) ||
	       text_same(wanted, text_take_until(&rest, '.')) ||
	       text_same(wanted, text_without_suffix(file, " (deleted)")) ||
	       (alias_of(wanted) && text_is_one_of(name, alias_of(wanted)));
}

static struct error *explain_absence(const char *wanted, struct bytes name, warning_handler *warn)
{
	struct error *unknown = alias_of(name) ? NULL : command_check(wanted);
	struct error *error =
		error_create(ERROR_SYSTEM, "--also %s matches no running process", wanted);

	if (unknown) {
		error_destroy(unknown);
		return error_advise(error, "Give a pid, or a name as `ps` shows it. What the job "
					   "itself starts is recorded without --also.");
	}
	error = error_advise(error, "If the job starts it, it is recorded as part of the job.");
	warn(error);
	error_destroy(error);
	return NULL;
}

static struct error *search_by_name(const char *wanted, const struct user *user,
				    warning_handler *warn, pid_list *daemons)
{
	AUTO(pid_list_deinit) pid_list all = { 0 };
	struct bytes name = text_basename(bytes_of(wanted));
	enum obstacle first_obstacle = OBSTACLE_NONE;
	bool has_match = false;
	pid_t refused = 0;

	procfs_list_processes(&all);
	vector_for_each(pid, &all) {
		if (!name.size || !is_called(*pid, name))
			continue;
		enum obstacle obstacle = obstacle_to(user, *pid);

		if (obstacle == OBSTACLE_NONE) {
			add(daemons, *pid);
			has_match = true;
		} else if (!refused && obstacle != OBSTACLE_ENDED &&
			   user_sees_all_processes(user)) {
			first_obstacle = obstacle;
			refused = *pid;
		}
	}
	if (has_match)
		return NULL;
	return refused ? explain(first_obstacle, wanted, refused)
		       : explain_absence(wanted, name, warn);
}

struct error *daemon_search(const char *wanted, const struct user *user, warning_handler *warn,
			    pid_list *daemons)
{
	int64_t number = text_to_number(bytes_of(wanted));
	struct error *error = procfs_check_is_ours();

	if (error)
		return error;
	if (number <= 0 || number > INT32_MAX)
		return search_by_name(wanted, user, warn, daemons);
	pid_t pid = procfs_process_of((pid_t)number);
	enum obstacle obstacle = obstacle_to(user, pid);

	if (obstacle != OBSTACLE_NONE)
		return explain(obstacle, wanted, pid);
	add(daemons, pid);
	return NULL;
}
