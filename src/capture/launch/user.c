#include "capture/launch/user.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "base/bytes.h"
#include "base/io/file.h"

struct identity {
	uid_t uid;
	gid_t gid;
	int group_count;
	gid_t *groups;
};

struct user {
	struct identity theirs;
	struct identity ours;
	bool sees_all_processes;
};

/* With our own uid saved, we can come back. */
static bool assume(const struct identity *identity, uid_t saved_uid)
{
	int death_signal = 0; /* which the kernel forgets at a change of user */

	prctl(PR_GET_PDEATHSIG, &death_signal);
	return !(geteuid() && seteuid(0)) &&
	       !setgroups((size_t)identity->group_count, identity->groups) &&
	       !setresgid(identity->gid, identity->gid, identity->gid) &&
	       !setresuid(identity->uid, identity->uid, saved_uid) &&
	       !(death_signal && prctl(PR_SET_PDEATHSIG, death_signal));
}

void user_enter(const struct user *user)
{
	if (user && !assume(&user->theirs, user->ours.uid))
		abort();
}

void user_leave(const struct user *user)
{
	if (user && !assume(&user->ours, user->ours.uid))
		abort();
}

bool user_become(const struct user *user)
{
	return !user || assume(&user->theirs, user->theirs.uid);
}

bool user_can_read(const struct user *user, const char *path)
{
	user_enter(user);
	bool is_readable = !access(path, R_OK);

	user_leave(user);
	return is_readable;
}

/* Unlike /proc/PID itself, this folder is root's while the process is setuid or not dumpable. */
bool user_can_inspect(const struct user *user, pid_t id)
{
	struct stat status;
	char path[32];

	if (!user)
		return true;
	snprintf(path, sizeof(path), "/proc/%d/fd", id);
	return !stat(path, &status) && status.st_uid == user->theirs.uid;
}

bool user_sees_all_processes(const struct user *user)
{
	return !user || user->sees_all_processes;
}

/* The kernel lists the option only if it hides something. */
static bool proc_shows_all(void)
{
	AUTO(buffer_deinit) struct buffer mounts = { 0 };

	return file_read_at(AT_FDCWD, "/proc/self/mounts", &mounts) &&
	       !text_contains(buffer_bytes(&mounts), ",hidepid=");
}

uid_t user_uid(const struct user *user)
{
	return user ? user->theirs.uid : geteuid();
}

static struct identity identity_of(const struct passwd *entry)
{
	struct identity identity = { entry->pw_uid, entry->pw_gid, NGROUPS_MAX,
				     xcalloc(NGROUPS_MAX, sizeof(gid_t)) };

	if (getgrouplist(entry->pw_name, entry->pw_gid, identity.groups, &identity.group_count) < 0)
		identity.group_count = NGROUPS_MAX;
	return identity;
}

static struct identity own_identity(void)
{
	struct identity identity = { geteuid(), getegid(), 0, xcalloc(NGROUPS_MAX, sizeof(gid_t)) };

	identity.group_count = getgroups(NGROUPS_MAX, identity.groups);
	return identity;
}

static bool is_someone_elses(const char *path)
{
	struct stat status;

	return stat(path, &status) ? errno == EACCES : status.st_uid != geteuid();
}

/* With the user's rights. */
static void adapt_environment(const struct passwd *entry)
{
	static const char *const places[] = { "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME",
					      "XDG_STATE_HOME", "XDG_RUNTIME_DIR" };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		if (is_someone_elses(getenv(places[i]) ?: ""))
			unsetenv(places[i]);
	if (access(getenv("TMPDIR") ?: "", W_OK | X_OK) && errno == EACCES)
		unsetenv("TMPDIR");
	unsetenv("MAIL");
	setenv("HOME", entry->pw_dir, 1);
	setenv("SHELL", *entry->pw_shell ? entry->pw_shell : "/bin/sh", 1);
	setenv("USER", entry->pw_name, 1);
	setenv("LOGNAME", entry->pw_name, 1);
}

static const struct passwd *look_up(const char *name)
{
	const struct passwd *entry = getpwnam(name);
	int64_t number = text_to_number(bytes_of(name));

	return entry || !is_known(number) || number >= (uid_t)-1 ? entry : getpwuid((uid_t)number);
}

struct error *user_create(const char *name, struct user **result)
{
	const struct passwd *entry = look_up(name);

	if (!entry)
		return error_advise(error_create(ERROR_USAGE, "there is no user \"%s\"", name),
				    "--user takes a name or a uid that `getent passwd` knows.");
	if (entry->pw_uid == geteuid())
		return NULL;
	if (geteuid())
		return error_advise(
			error_create(ERROR_SYSTEM, "only root can run a job as %s", entry->pw_name),
			"Use `sudo longpole run --user`, or leave --user out.");
	struct user *user = xcalloc(1, sizeof(*user));

	*user = (struct user){ identity_of(entry), own_identity(), proc_shows_all() };
	if (!assume(&user->theirs, user->ours.uid)) {
		struct error *error = error_from_errno(errno, "cannot become %s", entry->pw_name);

		user_destroy(user);
		return error_advise(error, "This needs CAP_SETUID and CAP_SETGID, and ids that the "
					   "user namespace maps.");
	}
	adapt_environment(entry);
	user_leave(user);
	*result = user;
	return NULL;
}

void user_destroy(struct user *user)
{
	if (!user)
		return;
	free(user->theirs.groups);
	free(user->ours.groups);
	free(user);
}
