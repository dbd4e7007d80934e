#include "base/io/scratch_log.h"

#include <stdio.h>

#include "base/io/file.h"
#include "base/units.h"

#define MEMORY_LIMIT MIB

void scratch_log_deinit(struct scratch_log *log)
{
	buffer_deinit(&log->newest);
	close_at(&log->fd);
}

void scratch_log_make_room(struct scratch_log *log, size_t size)
{
	if (log->newest.size + size <= MEMORY_LIMIT || log->disk_failed)
		return;
	if (log->fd < 0)
		log->fd = file_open_scratch();
	log->disk_failed = !file_write_all(log->fd, buffer_bytes(&log->newest));
	if (log->disk_failed)
		return;
	log->bytes_on_disk += (int64_t)log->newest.size;
	log->newest.size = 0;
}

void scratch_log_read(const struct scratch_log *log, int64_t offset, int64_t size, char *out)
{
	int64_t from_disk = clamp64(log->bytes_on_disk - offset, 0, size);

	/* This file is our memory: losing it is as final as a failed allocation. */
	if (from_disk && pread(log->fd, out, (size_t)from_disk, offset) != from_disk) {
		perror("longpole: cannot read back a scratch file");
		abort();
	}
	if (size > from_disk)
		memcpy(out + from_disk,
		       log->newest.data + (offset + from_disk - log->bytes_on_disk),
		       (size_t)(size - from_disk));
}
