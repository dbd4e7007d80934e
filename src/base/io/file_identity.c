#include "base/io/file_identity.h"

#include <limits.h>
#include <sys/stat.h>

#include "base/io/file.h"
#include "base/io/safe_path.h"
#include "base/units.h"

struct file_identity {
	struct stat status;
	char path[];
};

struct file_identity *file_identity_of(int fd)
{
	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", fd);
	char path[PATH_MAX];
	ssize_t size = readlink(link, path, sizeof(path));
	struct stat status;

	if (size <= 0 || fstat(fd, &status))
		return NULL;
	struct file_identity *identity = xcalloc(1, sizeof(*identity) + (size_t)size + 1);

	identity->status = status;
	memcpy(identity->path, path, (size_t)size);
	return identity;
}

int file_identity_open(const struct file_identity *identity)
{
	int fd = file_open_regular(identity->path, 0);
	struct stat status;

	if (fd >= 0 && (fstat(fd, &status) || !is_same_file(&status, &identity->status) ||
			timespec_ns(status.st_mtim) != timespec_ns(identity->status.st_mtim)))
		close_at(&fd);
	return fd;
}
