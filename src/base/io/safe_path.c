#include "base/io/safe_path.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/random.h>
#include <sys/vfs.h>

#include "base/bytes.h"
#include "base/io/file.h"
#include "base/system/signals.h"
#include "base/units.h"

#define MOST_LINKS 40 /* as in the kernel */

struct walk {
	struct safe_path *resolved;
	enum safe_path_kind kind;
	char *path;	 /* with the links so far put in */
	char *rest;	 /* NULL once the last name is taken */
	size_t own_size; /* of the end of `path`, which came from no link */
	int link_count;
	bool has_refused_link;
};

/* In a user namespace, the system's own files may show another owner. */
static bool is_roots(const struct stat *status)
{
	struct stat top;

	return !status->st_uid || (!stat("/", &top) && status->st_uid == top.st_uid);
}

/* Whether only root could have put `entry` in `folder`, or could swap it for another. */
static bool is_sealed(const struct stat *folder, const struct stat *entry)
{
	if (!is_roots(folder) || !is_roots(entry))
		return false;
	return !(folder->st_mode & (S_IWGRP | S_IWOTH)) ||
	       (folder->st_mode & S_ISVTX && (S_ISDIR(entry->st_mode) || entry->st_nlink == 1));
}

/* The rule of fs.protected_symlinks, which the kernel cannot apply to our walk. */
static bool is_other_users(const struct stat *folder, const struct stat *entry)
{
	return folder->st_mode & S_ISVTX && folder->st_mode & S_IWOTH &&
	       entry->st_uid != geteuid() && entry->st_uid != folder->st_uid;
}

static bool is_dev(const struct stat *folder)
{
	struct stat dev;

	return !stat("/dev", &dev) && is_same_file(folder, &dev);
}

static bool is_in_proc(int folder)
{
	struct statfs system;

	return !fstatfs(folder, &system) && system.f_type == PROC_SUPER_MAGIC;
}

static bool may_follow(const struct stat *folder, const struct stat *link, bool is_file)
{
	if (geteuid())
		return !is_other_users(folder, link);
	/* A job that runs as root makes links that are root's. */
	return is_sealed(folder, link) && (!is_file || is_dev(folder));
}

/* Takes over `fd`. */
static bool enter(struct safe_path *resolved, int fd)
{
	if (fd < 0)
		return false;
	close_at(&resolved->folder);
	resolved->folder = fd;
	return true;
}

/* Takes over `path`. */
static bool go_on_with(struct walk *walk, char *path)
{
	free(walk->path);
	walk->rest = walk->path = path;
	return *path != '/' || enter(walk->resolved, open("/", O_PATH | O_CLOEXEC));
}

static bool follow(struct walk *walk, int link)
{
	char target[PATH_MAX];
	ssize_t size = readlinkat(link, "", target, sizeof(target));

	if (size < 0)
		return false;
	if (++walk->link_count > MOST_LINKS) {
		errno = ELOOP;
		return false;
	}
	return go_on_with(walk, xasprintf("%.*s%s%s", (int)size, target, walk->rest ? "/" : "",
					  walk->rest ?: ""));
}

/* Only O_DIRECTORY sets off an automount. */
static int open_entry(int folder, const char *name)
{
	int fd = openat(folder, name, O_PATH | O_CLOEXEC | O_NOFOLLOW | O_DIRECTORY);

	return fd < 0 && errno == ENOTDIR ? openat(folder, name, O_PATH | O_CLOEXEC | O_NOFOLLOW)
					  : fd;
}

static int open_next(struct walk *walk)
{
	struct safe_path *resolved = walk->resolved;

	walk->rest += strspn(walk->rest, "/");
	bool is_own = strlen(walk->rest) <= walk->own_size;
	const char *name = strsep(&walk->rest, "/");

	walk->own_size = (size_t)min64((int64_t)walk->own_size, (int64_t)strlen(walk->rest ?: ""));
	free(resolved->name);
	resolved->name = xstrdup(*name ? name : ".");
	int fd = open_entry(resolved->folder, resolved->name);

	/* Where a link leads nowhere, a disk may be missing. */
	if (fd >= 0 || errno != ENOENT || walk->kind != SAFE_PATH_NEW_FOLDER || !is_own)
		return fd;
	bool is_parent = walk->rest && walk->rest[strspn(walk->rest, "/")];

	if (mkdirat(resolved->folder, resolved->name, is_parent ? 0755 : 0700) && errno != EEXIST)
		return -1;
	return open_entry(resolved->folder, resolved->name);
}

/* False, with errno set, if it cannot go on. */
static bool step(struct walk *walk)
{
	struct safe_path *resolved = walk->resolved;
	AUTO_CLOSE int fd = open_next(walk);
	bool is_last = !walk->rest;
	struct stat folder, entry;

	if (fd < 0)
		return is_last && errno == ENOENT;
	if (fstat(resolved->folder, &folder) || fstat(fd, &entry))
		return false;
	resolved->is_exposed |= !is_sealed(&folder, &entry);
	if (S_ISLNK(entry.st_mode) && is_in_proc(resolved->folder)) {
		/* These name no path, so only the kernel can follow them. */
		close_at(&fd);
		fd = openat(resolved->folder, resolved->name, O_PATH | O_CLOEXEC);
		if (fd < 0 || fstat(fd, &entry))
			return false;
		resolved->is_descriptor = is_last;
	} else if (S_ISLNK(entry.st_mode) &&
		   (!is_last || walk->kind != SAFE_PATH_ENTRY || is_dev(&folder))) {
		walk->has_refused_link = !may_follow(&folder, &entry, is_last);
		return !walk->has_refused_link && follow(walk, fd);
	}
	if (is_last)
		resolved->status = entry;
	return is_last || enter(resolved, fcntl(fd, F_DUPFD_CLOEXEC, 0));
}

static struct error *refusal_of_link(const char *action, const char *path, const char *link)
{
	struct error *error =
		error_create(ERROR_SYSTEM, "%s %s: %s is a symbolic link %s", action, path, link,
			     geteuid() ? "of another user's, in a shared folder"
				       : "that may have been planted for root");

	error->errnum = EACCES;
	return error_advise(error, "If you trust it, name the path that `realpath` gives.");
}

struct error *safe_path_init(struct safe_path *resolved, const char *path, enum safe_path_kind kind,
			     const char *action)
{
	bool is_folder = kind == SAFE_PATH_FOLDER || kind == SAFE_PATH_NEW_FOLDER;
	struct walk walk = { resolved, kind, .own_size = strlen(path) + is_folder };

	*resolved = (struct safe_path){ .folder = -1 };
	errno = ENOENT;
	bool is_well = *path && go_on_with(&walk, xasprintf("%s%s", path, is_folder ? "/" : "")) &&
		       (*path == '/' || enter(resolved, open(".", O_PATH | O_CLOEXEC)));

	while (is_well && walk.rest)
		is_well = step(&walk);
	int cause = errno;

	free(walk.path);
	if (walk.has_refused_link)
		return refusal_of_link(action, path, resolved->name);
	return is_well ? NULL : error_from_errno(cause, "%s %s", action, path);
}

void safe_path_deinit(struct safe_path *resolved)
{
	close_at(&resolved->folder);
	free(resolved->name);
	resolved->name = NULL;
}

bool safe_path_is_stream(const struct safe_path *resolved)
{
	mode_t mode = resolved->status.st_mode;

	return resolved->is_descriptor || (mode && !S_ISREG(mode) && !S_ISLNK(mode));
}

static bool may_be_planted(const struct safe_path *resolved)
{
	const struct stat *entry = &resolved->status;
	struct stat folder;

	if (fstat(resolved->folder, &folder) || is_other_users(&folder, entry))
		return true;
	bool is_hard_link = !S_ISDIR(entry->st_mode) && entry->st_nlink > 1;
	bool is_users_own = !is_roots(entry) && entry->st_uid == folder.st_uid;

	return is_hard_link && !is_users_own && !is_sealed(&folder, entry);
}

/* -1 unless it is one of this process's. */
static int own_descriptor(const struct safe_path *resolved)
{
	int64_t fd = resolved->is_descriptor ? text_to_number(bytes_of(resolved->name)) : UNKNOWN;
	struct stat status;

	return is_known(fd) && fd <= INT_MAX && !fstat((int)fd, &status) &&
			       is_same_file(&status, &resolved->status)
		       ? (int)fd
		       : -1;
}

int safe_path_open(const struct safe_path *resolved, int flags)
{
	int own = own_descriptor(resolved);
	struct stat status;

	/* Opened anew, it would lose its position, and a socket would refuse. */
	if (own >= 0) {
		errno = EBADF; /* for one that we did not inherit, or that is only for reading */
		return fcntl(own, F_GETFD) & FD_CLOEXEC ||
				       (fcntl(own, F_GETFL) & O_ACCMODE) == O_RDONLY
			       ? -1
			       : fcntl(own, F_DUPFD_CLOEXEC, 0);
	}
	if (!geteuid() && !resolved->is_descriptor && may_be_planted(resolved)) {
		errno = EACCES;
		return -1;
	}
	int fd = openat(resolved->folder, resolved->name,
			flags | O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY |
				(resolved->is_descriptor ? 0 : O_NOFOLLOW));

	if (fd >= 0 && (fstat(fd, &status) || !is_same_file(&status, &resolved->status) ||
			fcntl(fd, F_SETFL, O_APPEND))) {
		close_at(&fd);
		errno = ESTALE;
	}
	return fd;
}

int safe_path_open_nameless(const struct safe_path *resolved)
{
	int fd = openat(resolved->folder, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

	if (fd >= 0)
		return fd;
	AUTO(signals_restore) sigset_t before = signals_block();
	AUTO_FREE char *name = safe_path_temporary_name();

	fd = openat(resolved->folder, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd >= 0)
		unlinkat(resolved->folder, name, 0);
	return fd;
}

bool safe_path_link(const struct safe_path *resolved, const char *name, int fd)
{
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);

	return !linkat(AT_FDCWD, path, resolved->folder, name, AT_SYMLINK_FOLLOW);
}

bool safe_path_link_or_copy(const struct safe_path *resolved, const char *name, int fd)
{
	struct stat status;

	if (safe_path_link(resolved, name, fd))
		return true;
	int copy = openat(resolved->folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (copy < 0)
		return false;
	bool is_whole = file_copy(fd, copy);

	if (is_whole && !fstat(fd, &status)) {
		fchmod(copy, status.st_mode & ACCESSPERMS);
		futimens(copy, (struct timespec[]){ status.st_atim, status.st_mtim });
	}
	/* NFS reports a full disk only now. */
	if (!close(copy) && is_whole)
		return true;
	int cause = errno;

	unlinkat(resolved->folder, name, 0);
	errno = cause;
	return false;
}

char *safe_path_temporary_name(void)
{
	uint64_t number;

	if (getrandom(&number, sizeof(number), GRND_NONBLOCK) != sizeof(number))
		number = (uint64_t)clock_ns(CLOCK_REALTIME) ^ (uint64_t)getpid() << 40;
	return xasprintf(".longpole-%016" PRIx64, number);
}
