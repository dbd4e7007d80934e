#include "capture/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/place.h"

#define MAX_NUMBERED_NAMES 10000

/* A run holds a lock on its recording for as long as it lives. */
static bool is_being_written(const struct place *place)
{
	AUTO_CLOSE int fd = openat(place->folder, place->name,
				   O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);

	return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;
}

/* Keeps runs that start together from rotating each other's files. We do not wait long for it. */
static int lock_folder(const struct place *place)
{
	int fd = openat(place->folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	for (int tries = 0; tries < 200 && flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK;
	     tries++)
		usleep(1000);
	return fd;
}

/* "longpole.data" becomes "longpole-2.data". */
static char *numbered_name(const char *path, int number)
{
	const char *dot = strrchr(path, '.');

	if (!dot || dot == path || dot[-1] == '/' || strchr(dot, '/'))
		dot = strchr(path, '\0');
	return xasprintf("%.*s-%d%s", (int)(dot - path), path, number, dot);
}

static bool create(struct destination *destination, int folder, const char *name)
{
	destination->fd = openat(folder, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (destination->fd >= 0)
		flock(destination->fd, LOCK_EX | LOCK_NB);
	return destination->fd >= 0;
}

/* A link is renamed like a file, and one at FILE.old is replaced: neither is followed. */
static struct error *create_file(struct destination *destination, const char *path,
				 const struct place *place)
{
	AUTO_CLOSE int lock = lock_folder(place);
	AUTO_FREE char *old = xasprintf("%s.old", place->name);
	AUTO_FREE char *name = xstrdup(place->name);

	if (!is_being_written(place) && renameat(place->folder, name, place->folder, old) &&
	    errno != ENOENT)
		return error_from_errno(errno, "cannot rename %s to %s.old", path, path);
	for (int number = 2; !create(destination, place->folder, name); number++) {
		if (errno != EEXIST || number > MAX_NUMBERED_NAMES)
			return error_from_errno(errno, "cannot create %s", destination->path);
		free(destination->path);
		destination->path = numbered_name(path, number);
		free(name);
		name = numbered_name(place->name, number);
	}
	return NULL;
}

bool destination_is_stdout(const char *path)
{
	return !strcmp(path, "-") || !strcmp(path, "/dev/stdout");
}

/* Signals are blocked by now, so we cannot wait for a FIFO's reader without end. */
static int open_for_writing(const struct place *place)
{
	int fd;

	for (int tries = 0; (fd = place_open(place, O_NONBLOCK)) < 0; tries++) {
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

static struct error *open_path(struct destination *destination, const char *path)
{
	if (destination_is_stdout(path) && isatty(STDOUT_FILENO))
		return error_create(ERROR_USAGE, "will not write a recording to a terminal");
	if (destination_is_stdout(path))
		return take_stream(destination, fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
	AUTO(place_deinit) struct place target;
	struct error *obstacle = place_init(&target, path, PLACE_FILE, "cannot create");
	bool is_stream = !obstacle && place_is_stream(&target);

	error_destroy(obstacle);
	if (is_stream)
		return take_stream(destination, open_for_writing(&target));
	struct stat status;

	/* A link that we would not follow is renamed, and one such as /lib must stay. */
	if (!stat(path, &status) && S_ISDIR(status.st_mode))
		return error_from_errno(EISDIR, "cannot write to %s", path);
	AUTO(place_deinit) struct place entry;

	return place_init(&entry, path, PLACE_ENTRY, "cannot create")
		       ?: create_file(destination, path, &entry);
}

struct error *destination_init(struct destination *destination, const char *path,
			       warning_handler *warn)
{
	*destination = (struct destination){
		.path = xstrdup(path),
		.fd = -1,
		.copy_fd = -1,
	};
	struct error *error = open_path(destination, path);

	if (error)
		return error->remedy ? error : error_advise(error, "Name another file with -o.");
	if (strcmp(destination->path, path) != 0) {
		struct error *warning = error_create(
			ERROR_SYSTEM, "another run is writing %s, so this one goes to %s", path,
			destination->path);

		warn(warning);
		error_destroy(warning);
	}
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
	free(destination->path);
	destination->path = NULL;
}

int destination_read_back(const struct destination *destination)
{
	int fd = destination->copy_fd >= 0 ? destination->copy_fd : destination->fd;

	return lseek(fd, 0, SEEK_SET) ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
}
