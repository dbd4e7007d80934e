#include "capture/destination/rotation.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>

#include "base/io/file.h"

#define LOCK_TIMEOUT_MS 200
#define FIRST_BLOCK_SIZE 4096

static int open_entry(int folder, const char *name)
{
	return openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
}

int recording_create_locked(const struct safe_path *location)
{
	int fd = openat(location->folder, location->name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
			0600);

	/* This cannot wait long: only recording_is_locked() can hold it yet. */
	if (fd >= 0)
		flock(fd, LOCK_EX);
	return fd;
}

bool recording_is_locked(int folder, const char *name)
{
	AUTO_CLOSE int fd = open_entry(folder, name);

	return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;
}

int rotation_lock(int folder)
{
	int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	for (int ms = 0;
	     ms < LOCK_TIMEOUT_MS && flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK; ms++)
		usleep(1000);
	return fd;
}

char *rotation_numbered(const char *path, int number)
{
	const char *dot = strrchr(path, '.');

	if (!dot || dot == path || dot[-1] == '/' || strchr(dot, '/'))
		dot = strchr(path, '\0');
	return xasprintf("%.*s-%d%s", (int)(dot - path), path, number, dot);
}

/* Only a write tells of a full disk, a quota and a limit on size alike. */
bool recording_has_room(int fd)
{
	static const char block[FIRST_BLOCK_SIZE];

	return file_write_all(fd, (struct bytes){ block, sizeof(block) }) && !ftruncate(fd, 0) &&
	       !lseek(fd, 0, SEEK_SET);
}

bool rotation_begin(struct rotation *rotation, const struct safe_path *location)
{
	AUTO_FREE char *old = xasprintf("%s" OLD_SUFFIX, location->name);

	rotation->displaced_fd = open_entry(location->folder, old);
	rotation->has_renamed = !renameat(location->folder, location->name, location->folder, old);
	return rotation->has_renamed || errno == ENOENT;
}

void rotation_undo(struct rotation *rotation, const struct safe_path *location)
{
	AUTO_FREE char *old = xasprintf("%s" OLD_SUFFIX, location->name);

	if (!rotation->has_renamed)
		unlinkat(location->folder, location->name, 0);
	else if (!renameat(location->folder, old, location->folder, location->name) &&
		 rotation->displaced_fd >= 0)
		(void)!safe_path_link_or_copy(location, old, rotation->displaced_fd);
	close_at(&rotation->displaced_fd);
}

bool rotation_install(int fd, const struct safe_path *location)
{
	AUTO_FREE char *temporary = safe_path_temporary_name();
	struct rotation rotation = { .displaced_fd = -1 };

	if (!safe_path_link_or_copy(location, temporary, fd))
		return false;
	bool is_installed =
		rotation_begin(&rotation, location) &&
		!renameat(location->folder, temporary, location->folder, location->name);
	int cause = errno;

	if (!is_installed && rotation.has_renamed)
		rotation_undo(&rotation, location);
	if (!is_installed)
		unlinkat(location->folder, temporary, 0);
	close_at(&rotation.displaced_fd);
	errno = cause;
	return is_installed;
}
