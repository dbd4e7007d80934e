#include "capture/sources/fds/mounts.h"

#include "base/bytes.h"
#include "base/clock.h"
#include "base/units.h"
#include "capture/sources/proc/procfs.h"

#define LOCAL_TYPES                                                                           \
	"ext2 ext3 ext4 xfs btrfs f2fs zfs bcachefs vfat exfat squashfs erofs overlay tmpfs " \
	"ramfs "                                                                              \
	"rootfs devtmpfs devpts"
/* The kernel reuses the id of a mount that has gone. */
#define LIFETIME SECOND

void mounts_deinit(struct mounts *mounts)
{
	map_deinit(&mounts->is_local);
}

/* A line starts with the id. The type follows a lone hyphen. */
bool mountinfo_is_local(struct bytes text, int64_t mount_id)
{
	while (text.size) {
		struct bytes line = text_take_until(&text, '\n');

		if (text_to_number(text_take_until(&line, ' ')) != mount_id)
			continue;
		while (line.size)
			if (text_equals(text_take_until(&line, ' '), "-"))
				return text_is_one_of(text_take_until(&line, ' '), LOCAL_TYPES);
	}
	return false;
}

bool mounts_is_local(struct mounts *mounts, pid_t pid, int64_t mount_id)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (!is_known(mount_id))
		return false;
	if (now_ns >= mounts->expires_ns) {
		mounts_deinit(mounts);
		*mounts = (struct mounts){ .expires_ns = now_ns + LIFETIME };
	}
	if (map_get(&mounts->is_local, (uint64_t)mount_id) == NO_ID &&
	    procfs_read(pid, 0, "mountinfo", &text))
		map_put(&mounts->is_local, (uint64_t)mount_id,
			mountinfo_is_local(buffer_bytes(&text), mount_id));
	return map_get(&mounts->is_local, (uint64_t)mount_id) == true;
}
