/* Finds out which file a path or a descriptor stands for. */
#include <linux/ioctl.h>

#include "probe/files/files.h"

#define GET_GENERATION _IOR('v', 1, long) /* FS_IOC_GETVERSION */
#define SYSFS_FILE_BYTES 4096

static int64_t time_of(int64_t seconds, int64_t nanoseconds)
{
	return (int64_t)((uint64_t)seconds * 1000000000 + (uint64_t)nanoseconds);
}

void status_from_statx(const struct statx *statx, struct file_status *status)
{
	bool has_birth = statx->stx_mask & STATX_BTIME;

	status->file = (struct wire_file){
		.flags = S_ISDIR(statx->stx_mode) ? WIRE_FILE_IS_FOLDER : 0,
		.link_count = statx->stx_nlink,
		.device = describe_device(statx),
		.inode = (int64_t)statx->stx_ino,
		.birth_ns =
			has_birth ? time_of(statx->stx_btime.tv_sec, statx->stx_btime.tv_nsec) : -1,
		.generation = -1,
		.size_bytes = (int64_t)statx->stx_size,
		.modified_ns = time_of(statx->stx_mtime.tv_sec, statx->stx_mtime.tv_nsec),
	};
	status->changed_ns = time_of(statx->stx_ctime.tv_sec, statx->stx_ctime.tv_nsec);
	status->type = statx->stx_mode & S_IFMT;
	status->is_virtual = !has_birth && !statx->stx_dev_major && !statx->stx_blocks &&
			     (!statx->stx_size || statx->stx_size == SYSFS_FILE_BYTES);
}

void status_from_stat(const struct stat *stat, struct file_status *status)
{
	status->file = (struct wire_file){
		.flags = S_ISDIR(stat->st_mode) ? WIRE_FILE_IS_FOLDER : 0,
		.link_count = (uint32_t)stat->st_nlink,
		.device = (int64_t)stat->st_dev,
		.inode = (int64_t)stat->st_ino,
		.birth_ns = -1,
		.generation = -1,
		.size_bytes = stat->st_size,
		.modified_ns = -1,
	};
	status->changed_ns = time_of(stat->st_ctim.tv_sec, stat->st_ctim.tv_nsec);
	status->type = stat->st_mode & S_IFMT;
	status->is_virtual = false;
}

/* From what the kernel has cached: a remote server may never answer. */
bool status_at(struct place place, int flags, struct file_status *status)
{
	struct statx statx;
	long failure =
		sys(statx, place.folder, place.path ?: "",
		    flags | AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT | (place.path ? 0 : AT_EMPTY_PATH),
		    STATX_BASIC_STATS | STATX_BTIME, &statx);

	status->type = 0;
	/* A filter can answer with any error, and a descriptor has only one of its own. */
	if (failure == -ENOSYS || failure == -EPERM ||
	    (failure && failure != -EBADF && place.folder >= 0 && !place.path))
		files_report(USE_UNSEEN, 0);
	if (failure)
		return false;
	__asm__("" : "=m"(statx)); /* tells the linter that the kernel filled it */
	status_from_statx(&statx, status);
	return true;
}

/*
 * ext4 and XFS reuse an inode at once, so even within one tick of the clock that births are stamped
 * by. Only a file system on a block device is asked, as any other may pass the question on.
 */
void status_add_generation(int fd, struct file_status *status)
{
	long generation = 0;

	if (status->file.device >> 8 & 0xfff && !sys(ioctl, fd, GET_GENERATION, &generation))
		status->file.generation = (uint32_t)generation;
}
