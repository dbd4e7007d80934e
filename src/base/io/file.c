#include "base/io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/io/atomic_file.h"

bool file_read_at(int directory, const char *path, struct buffer *out)
{
	enum {
		STEP = 4096
	};
	AUTO_CLOSE int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);
	ssize_t got = -1;

	out->size = 0;
	while (fd >= 0 && (got = TEMP_FAILURE_RETRY(read(fd, buffer_reserve(out, STEP), STEP))) > 0)
		out->size += (size_t)got;
	buffer_string(out);
	return got == 0;
}

int64_t file_read_number(const char *path, int64_t fallback)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	char *end;

	if (!file_read_at(AT_FDCWD, path, &text))
		return fallback;
	int64_t number = strtoll(text.data, &end, 10);

	return end == text.data ? fallback : number;
}

bool file_read_range(int fd, uint64_t offset, void *out, size_t size)
{
	if (offset > INT64_MAX - size)
		return false;
	for (size_t done = 0; done < size;) {
		ssize_t got = TEMP_FAILURE_RETRY(
			pread(fd, (char *)out + done, size - done, (off_t)(offset + done)));

		if (got <= 0)
			return false;
		done += (size_t)got;
	}
	return true;
}

bool file_write_all(int fd, struct bytes bytes)
{
	for (size_t done = 0; done < bytes.size;) {
		ssize_t wrote = TEMP_FAILURE_RETRY(write(fd, bytes.data + done, bytes.size - done));

		if (wrote < 0)
			return false;
		done += (size_t)wrote;
	}
	return true;
}

bool file_copy(int from, int to)
{
	char block[65536];
	ssize_t size;

	for (off_t at = 0; (size = pread(from, block, sizeof(block), at)) > 0; at += size)
		if (!file_write_all(to, (struct bytes){ block, (size_t)size }))
			return false;
	return !size;
}

bool file_replace(const char *path, struct bytes contents, unsigned int mode)
{
	struct error *error = atomic_file_replace(path, contents, mode);
	int cause = error ? error->errnum : 0;

	error_destroy(error);
	errno = cause;
	return !cause;
}

int file_open_scratch(void)
{
	const char *folders[] = { getenv("TMPDIR") ?: "", "/tmp", "/var/tmp" };
	int fd = -1;

	for (size_t i = 0; i < ARRAY_SIZE(folders) && fd < 0; i++) {
		AUTO(safe_path_deinit) struct safe_path folder;
		struct error *error =
			safe_path_init(&folder, folders[i], SAFE_PATH_FOLDER, "cannot use");

		if (error)
			errno = error->errnum;
		else
			fd = safe_path_open_nameless(&folder);
		error_destroy(error);
	}
	return fd;
}

int file_open_regular(const char *path, int flags)
{
	AUTO_CLOSE int path_fd = open(path, O_PATH | O_CLOEXEC | flags);
	struct stat status;
	char again[32];

	if (path_fd < 0 || fstat(path_fd, &status))
		return -1;
	if (!S_ISREG(status.st_mode)) {
		errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
		return -1;
	}
	snprintf(again, sizeof(again), "/proc/self/fd/%d", path_fd);
	/* Without O_NONBLOCK, it would wait for the holder of a lease. */
	int fd = open(again, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0 && errno == ENOENT) /* there is no /proc */
		fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | flags);
	return fd;
}

bool file_has_inode(int fd, uint64_t inode, uint64_t generation)
{
	struct stat status;
	struct statfs system;
	unsigned long found = 0;

	/* overlayfs may use the high bits, and it and btrfs give stat a device of their own. */
	if (fstat(fd, &status) || (uint32_t)status.st_ino != (uint32_t)inode)
		return false;
	/* ext4 hands a freed inode to the very next file. */
	return !generation || fstatfs(fd, &system) || system.f_type != EXT4_SUPER_MAGIC ||
	       ioctl(fd, FS_IOC_GETVERSION, &found) || (uint32_t)found == (uint32_t)generation;
}
