#include "capture/destination/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/file.h>

#include "base/io/file.h"
#include "base/units.h"
#include "capture/destination/pending.h"
#include "capture/destination/rotation.h"
#include "store/format.h"

#define MAX_NUMBERED_NAMES 10000
#define DYING_RUN_MS 50
#define DYING_RUN_STEP_MS 10

struct destination_file {
	struct safe_path location;
	char *folder; /* its real path, or "" if it has none */
	bool is_pending;
	pending_list others; /* that were pending for the folder when it was last locked */
	char *pending_path;  /* NULL if it has no name meanwhile */
	struct rotation rotation;
	struct stat written; /* of the recording, or of its copy once it is installed */
};

static struct error *find_place(const char *path, struct destination_file **result)
{
	struct destination_file *file = xcalloc(1, sizeof(*file));
	AUTO_FREE char *copy = xstrdup(path);

	file->rotation.displaced_fd = -1;
	file->folder = realpath(dirname(copy), NULL) ?: xstrdup("");
	*result = file;
	return safe_path_init(&file->location, path, SAFE_PATH_ENTRY, "cannot create");
}

static void file_destroy(struct destination_file *file)
{
	if (!file)
		return;
	safe_path_deinit(&file->location);
	close_at(&file->rotation.displaced_fd);
	pending_list_deinit(&file->others);
	free(file->folder);
	free(file->pending_path);
	free(file);
}

static int lock_folder(struct destination_file *file)
{
	int lock = rotation_lock(file->location.folder);

	pending_list_deinit(&file->others);
	file->others = pending_list_of(file->folder, false);
	return lock;
}

/* A file under the name that was asked for is rotated, but one under a numbered name is left. */
static bool is_taken(const struct destination_file *file, const char *name, bool may_rotate)
{
	int folder = file->location.folder;

	vector_for_each(pending, &file->others)
		if (!strcmp(pending->name, name) && (pending->state == PENDING_LIVE || !may_rotate))
			return true;
	return may_rotate ? recording_is_locked(folder, name)
			  : !fstatat(folder, name, &(struct stat){ 0 }, AT_SYMLINK_NOFOLLOW);
}

/* Changes the name of the place, and `*path` unless that is NULL. */
static void take_numbered_name(struct destination_file *file, char **path)
{
	AUTO_FREE char *plain = file->location.name;
	int number = 1;

	file->location.name = NULL;
	do {
		free(file->location.name);
		file->location.name = rotation_numbered(plain, ++number);
	} while (number < MAX_NUMBERED_NAMES && is_taken(file, file->location.name, false));
	if (path) {
		AUTO_FREE char *asked = *path;

		*path = rotation_numbered(asked, number);
	}
}

static int create_in_place(struct destination_file *file)
{
	const struct safe_path *location = &file->location;

	if (!rotation_begin(&file->rotation, location))
		return -1;
	int fd = recording_create_locked(location);
	int cause = errno;

	if (fd < 0 && file->rotation.has_renamed && cause != EEXIST)
		rotation_undo(&file->rotation, location);
	errno = cause;
	return fd;
}

static int create_pending(struct destination_file *file)
{
	pending_remove_replaced(&file->others, file->location.name);
	int fd = pending_create(file->folder, file->location.name, &file->pending_path);

	return fd >= 0 ? fd : safe_path_open_nameless(&file->location);
}

/* The job may yet make room for a pending one. */
static bool can_write_in(const struct safe_path *location, bool is_pending)
{
	AUTO_CLOSE int trial = safe_path_open_nameless(location);

	if (trial < 0)
		return is_pending && (errno == ENOSPC || errno == EDQUOT);
	return is_pending || recording_has_room(trial);
}

/* Returns the folder's lock. */
static int lock_and_choose_name(struct destination *destination)
{
	struct destination_file *file = destination->file;

	for (int ms = 0;; ms += DYING_RUN_STEP_MS) {
		int lock = lock_folder(file);

		if (!is_taken(file, file->location.name, true))
			return lock;
		if (ms >= DYING_RUN_MS) {
			take_numbered_name(file, &destination->path);
			return lock;
		}
		/* The recorder of a run that was just killed outlives it by a moment. */
		close_at(&lock);
		usleep(DYING_RUN_STEP_MS * 1000);
	}
}

static void warn_if_renamed(const struct destination *destination, const char *asked,
			    warning_handler *warn)
{
	if (!strcmp(destination->path, asked))
		return;
	struct error *warning =
		error_create(ERROR_SYSTEM, "another run is writing %s, so this one goes to %s",
			     asked, destination->path);

	warn(warning);
	error_destroy(warning);
}

/* Sets the destination's `fd` and `file`, and changes its `path` if another run has that. */
static struct error *create_file(struct destination *destination, bool is_pending)
{
	struct error *error = find_place(destination->path, &destination->file);
	struct destination_file *file = destination->file;

	if (error)
		return error;
	if (!can_write_in(&file->location, is_pending))
		return error_from_errno(errno, "cannot create %s", destination->path);
	AUTO_CLOSE int lock = lock_and_choose_name(destination);

	file->is_pending = is_pending;
	destination->fd = is_pending ? create_pending(file) : create_in_place(file);
	if (destination->fd < 0)
		return error_from_errno(errno, "cannot create %s", destination->path);
	fstat(destination->fd, &file->written);
	fstatat(file->location.folder, file->location.name, &file->location.status,
		AT_SYMLINK_NOFOLLOW);
	return NULL;
}

bool destination_is_stdout(const char *path)
{
	return !strcmp(path, "-") || !strcmp(path, "/dev/stdout");
}

/* Signals are blocked by now, so we cannot wait for a FIFO's reader without end. */
static int open_for_writing(const struct safe_path *location)
{
	int fd;

	for (int tries = 0; (fd = safe_path_open(location, O_NONBLOCK)) < 0; tries++) {
		if (errno != ENXIO || tries == 200)
			return -1;
		usleep(10000);
	}
	return fd;
}

/* A device, a pipe or standard output is written as it is. */
static struct error *take_stream(struct destination *destination, int fd)
{
	destination->fd = fd;
	if (fd < 0 && errno == ENXIO)
		return error_create(ERROR_SYSTEM, "nobody is reading %s", destination->path);
	if (fd < 0)
		return error_from_errno(errno, "cannot write to %s", destination->path);
	destination->copy_fd = file_open_scratch();
	return NULL;
}

static struct error *open_path(struct destination *destination, const char *path, bool is_pending)
{
	if (destination_is_stdout(path) && isatty(STDOUT_FILENO))
		return error_create(ERROR_USAGE, "will not write a recording to a terminal");
	if (destination_is_stdout(path))
		return take_stream(destination, fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
	AUTO(safe_path_deinit) struct safe_path target;
	struct error *obstacle = safe_path_init(&target, path, SAFE_PATH_FILE, "cannot create");
	bool is_stream = !obstacle && safe_path_is_stream(&target);

	error_destroy(obstacle);
	if (is_stream)
		return take_stream(destination, open_for_writing(&target));
	struct stat status;

	/* A link that we would not follow is renamed, and one such as /lib must stay. */
	if (!stat(path, &status) && S_ISDIR(status.st_mode))
		return error_from_errno(EISDIR, "cannot write to %s", path);
	return create_file(destination, is_pending);
}

struct error *destination_init(struct destination *destination, const char *path, bool is_pending,
			       warning_handler *warn)
{
	*destination = (struct destination){ xstrdup(path), -1, -1 };
	struct error *error = open_path(destination, path, is_pending);

	if (error)
		return error->remedy ? error : error_advise(error, "Name another file with -o.");
	warn_if_renamed(destination, path, warn);
	return NULL;
}

struct error *destination_init_scratch(struct destination *destination)
{
	*destination = (struct destination){ xstrdup("a scratch file"), file_open_scratch(), -1 };
	if (destination->fd >= 0)
		return NULL;
	return error_advise(error_from_errno(errno, "cannot create a scratch file"),
			    "Set TMPDIR to a folder that you can write to.");
}

void destination_deinit(struct destination *destination)
{
	close_at(&destination->fd);
	close_at(&destination->copy_fd);
	file_destroy(destination->file);
	free(destination->path);
	*destination = (struct destination){ NULL, -1, -1 };
}

int destination_read_back(const struct destination *destination)
{
	int fd = destination->copy_fd >= 0 ? destination->copy_fd : destination->fd;

	return lseek(fd, 0, SEEK_SET) ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

static bool install_pending(const struct destination_file *near, const struct pending *pending)
{
	AUTO_CLOSE int fd = open(pending->path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);

	/* That it was not found locked may mean only that we could not tell. */
	if (fd < 0 || flock(fd, LOCK_SH | LOCK_NB))
		return false;
	struct destination_file file = { { near->location.folder, xstrdup(pending->name) },
					 near->folder,
					 .others = near->others };

	if (pending->state == PENDING_OUTDATED ||
	    recording_is_locked(file.location.folder, pending->name))
		take_numbered_name(&file, NULL);
	bool is_installed = rotation_install(fd, &file.location);

	free(file.location.name);
	return is_installed;
}

/* Under the folder's lock. */
static void install_abandoned(const struct destination_file *near)
{
	vector_for_each(pending, &near->others) {
		if (pending->state == PENDING_LIVE ||
		    !strcmp(pending->path, near->pending_path ?: ""))
			continue;
		if (pending->state == PENDING_INSTALLED || install_pending(near, pending))
			pending_remove(pending->path);
	}
}

void destination_recover(const char *path)
{
	struct destination_file *file;
	struct error *error = find_place(path, &file);

	if (!error) {
		AUTO_CLOSE int lock = lock_folder(file);

		install_abandoned(file);
	}
	error_destroy(error);
	file_destroy(file);
}

static bool is_deleted(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && !status.st_nlink;
}

/* As after `rm -rf build && mkdir build`. */
static void follow_remade_folder(struct destination_file *file)
{
	AUTO_FREE char *path = xasprintf("%s/%s", file->folder, file->location.name);
	struct safe_path location;

	if (!is_deleted(file->location.folder))
		return;
	struct error *error = safe_path_init(&location, path, SAFE_PATH_ENTRY, "cannot find");

	safe_path_deinit(error ? &location : &file->location);
	if (!error)
		file->location = location;
	error_destroy(error);
}

/* A run by another user, or in another container, could not see that ours was pending. */
static bool was_taken_meanwhile(const struct destination_file *file)
{
	const struct safe_path *location = &file->location;
	char magic[FILE_MAGIC_SIZE];
	struct stat there;

	if (fstatat(location->folder, location->name, &there, AT_SYMLINK_NOFOLLOW) ||
	    !S_ISREG(there.st_mode) || is_same_file(&there, &location->status) ||
	    timespec_ns(there.st_mtim) < timespec_ns(file->written.st_mtim))
		return false;
	AUTO_CLOSE int fd = openat(location->folder, location->name,
				   O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

	return fd < 0 || (read(fd, magic, sizeof(magic)) == sizeof(magic) &&
			  !memcmp(magic, FILE_MAGIC, sizeof(magic)));
}

/* Under the folder's lock. */
static struct error *install(struct destination *destination)
{
	struct destination_file *file = destination->file;
	bool is_replaced = was_taken_meanwhile(file);

	install_abandoned(file);
	if (is_replaced || recording_is_locked(file->location.folder, file->location.name))
		take_numbered_name(file, &destination->path);
	if (!rotation_install(destination->fd, &file->location))
		return error_from_errno(errno, "cannot save %s", destination->path);
	fstatat(file->location.folder, file->location.name, &file->written, AT_SYMLINK_NOFOLLOW);
	return NULL;
}

struct error *destination_keep(struct destination *destination, warning_handler *warn)
{
	struct destination_file *file = destination->file;

	if (!file || !(file->is_pending || is_deleted(destination->fd)))
		return NULL;
	follow_remade_folder(file);
	AUTO_CLOSE int lock = lock_folder(file);

	if (!file->is_pending && is_taken(file, file->location.name, false))
		return error_create(ERROR_SYSTEM, "cannot save %s: another file has replaced it",
				    destination->path);
	AUTO_FREE char *promised = xstrdup(destination->path);
	struct error *error = install(destination);

	close_at(&lock);
	if (!error)
		warn_if_renamed(destination, promised, warn);
	if (!file->pending_path || is_deleted(destination->fd))
		return error;
	if (error)
		return error_advise(error, "The recording is in %s.", file->pending_path);
	pending_remove(file->pending_path);
	return NULL;
}

void destination_discard(struct destination *destination)
{
	struct destination_file *file = destination->file;

	if (file && file->pending_path)
		pending_remove(file->pending_path);
	else if (file && !file->is_pending && destination_is_there(destination))
		rotation_undo(&file->rotation, &file->location);
}

bool destination_is_there(const struct destination *destination)
{
	const struct destination_file *file = destination->file;
	struct stat there;

	return file &&
	       !fstatat(file->location.folder, file->location.name, &there, AT_SYMLINK_NOFOLLOW) &&
	       is_same_file(&there, &file->written);
}
