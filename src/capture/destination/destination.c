#include "capture/destination/destination.h"

#include <errno.h>
#include <fcntl.h>

#include "base/io/file.h"
#include "capture/destination/file.h"

bool destination_is_stdout(const char *path)
{
	return !strcmp(path, "-") || !strcmp(path, "/dev/stdout");
}

/* Signals are blocked by now, so we cannot wait for a FIFO's reader without end. */
static int open_for_writing(const struct safe_path *place)
{
	int fd;

	for (int tries = 0; (fd = safe_path_open(place, O_NONBLOCK)) < 0; tries++) {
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
	return destination_file_create(destination, is_pending);
}

static struct error *init(struct destination *destination, const char *path, bool is_pending,
			  warning_handler *warn)
{
	*destination = (struct destination){ xstrdup(path), -1, -1 };
	struct error *error = open_path(destination, path, is_pending);

	if (error)
		return error->remedy ? error : error_advise(error, "Name another file with -o.");
	destination_warn_if_renamed(destination, path, warn);
	return NULL;
}

struct error *destination_init(struct destination *destination, const char *path,
			       warning_handler *warn)
{
	return init(destination, path, false, warn);
}

struct error *destination_init_pending(struct destination *destination, const char *path,
				       warning_handler *warn)
{
	return init(destination, path, true, warn);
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
	destination_file_destroy(destination->file);
	free(destination->path);
	*destination = (struct destination){ NULL, -1, -1 };
}

int destination_read_back(const struct destination *destination)
{
	int fd = destination->copy_fd >= 0 ? destination->copy_fd : destination->fd;

	return lseek(fd, 0, SEEK_SET) ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
}
