#include "store/writer.h"

#include <errno.h>
#include <zstd.h>

#include "base/io/file.h"
#include "store/format.h"

#define CHUNK_TARGET_SIZE MIB
/* Higher levels cost the job CPU and gain little on records that are mostly time stamps. */
#define COMPRESSION_LEVEL 1
/* RFC 8878: a single segment, whose size follows in four bytes. */
#define RAW_FRAME_DESCRIPTOR 0xa0

struct writer {
	int fd;
	int copy_fd;
	char *name;
	bool is_raw;
	ZSTD_CCtx *zstd;
	event_filter *filter;
	void *context;
	int64_t written_bytes;
	struct chunk_header header;
	struct buffer plain;
	struct buffer packed;
	struct buffer frames;
	struct error *unreported;
};

static void fail(struct writer *writer, int errnum)
{
	if (writer->fd >= 0)
		writer->unreported = error_from_errno(errnum, "cannot write %s", writer->name);
	writer->fd = -1;
}

static void write_frames(struct writer *writer)
{
	struct bytes frames = buffer_bytes(&writer->frames);

	if (writer->fd >= 0 && !file_write_all(writer->fd, frames))
		fail(writer, errno);
	/* The copy's reader will say so if it was cut short. */
	if (writer->copy_fd >= 0 && !file_write_all(writer->copy_fd, frames))
		writer->copy_fd = -1;
	writer->written_bytes += (int64_t)frames.size;
	writer->frames.size = 0;
}

static struct writer *begin_file(int fd, int copy_fd, const char *name)
{
	struct writer *writer = xcalloc(1, sizeof(*writer));

	writer->fd = fd;
	writer->copy_fd = copy_fd;
	writer->name = xstrdup(name);
	buffer_append(&writer->frames, FILE_MAGIC, FILE_MAGIC_SIZE);
	buffer_append_le(&writer->frames, FORMAT_VERSION, 4);
	return writer;
}

struct writer *writer_create(int fd, int copy_fd, const char *name)
{
	struct writer *writer = begin_file(fd, copy_fd, name);

	write_frames(writer);
	writer->zstd = ZSTD_createCCtx();
	if (writer->zstd) {
		ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
		ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_checksumFlag, 1);
	}
	return writer;
}

struct writer *writer_create_raw(int fd, const char *name, event_filter *filter, void *context)
{
	struct writer *writer = begin_file(fd, -1, name);

	writer->is_raw = true;
	writer->filter = filter;
	writer->context = context;
	return writer;
}

void writer_destroy(struct writer *writer)
{
	if (!writer)
		return;
	if (writer->zstd)
		ZSTD_freeCCtx(writer->zstd);
	buffer_deinit(&writer->plain);
	buffer_deinit(&writer->packed);
	buffer_deinit(&writer->frames);
	error_destroy(writer->unreported);
	free(writer->name);
	free(writer);
}

int64_t writer_size(const struct writer *writer)
{
	return writer->written_bytes + (int64_t)writer->plain.size;
}

static void pack_raw(struct bytes plain, struct buffer *packed)
{
	buffer_append_le(packed, ZSTD_MAGICNUMBER, 4);
	buffer_append_byte(packed, RAW_FRAME_DESCRIPTOR);
	buffer_append_le(packed, plain.size, 4);
	for (size_t at = 0; at < plain.size; at += ZSTD_BLOCKSIZE_MAX) {
		bool is_last = plain.size - at <= ZSTD_BLOCKSIZE_MAX;
		size_t size = is_last ? plain.size - at : ZSTD_BLOCKSIZE_MAX;

		buffer_append_le(packed, size << 3 | is_last, 3);
		buffer_append(packed, plain.data + at, size);
	}
}

static bool pack(struct writer *writer)
{
	writer->packed.size = 0;
	if (writer->is_raw) {
		pack_raw(buffer_bytes(&writer->plain), &writer->packed);
		return true;
	}
	size_t room = ZSTD_compressBound(writer->plain.size);

	if (!writer->zstd)
		return false;
	size_t size = ZSTD_compress2(writer->zstd, buffer_reserve(&writer->packed, room), room,
				     writer->plain.data, writer->plain.size);

	if (ZSTD_isError(size))
		return false;
	writer->packed.size = size;
	return true;
}

static void write_chunk(struct writer *writer)
{
	if (pack(writer)) {
		writer->header.plain_size = (uint32_t)writer->plain.size;
		writer->header.packed_size = (uint32_t)writer->packed.size;
		chunk_header_encode(&writer->frames, &writer->header);
		buffer_append(&writer->frames, writer->packed.data, writer->header.packed_size);
		write_frames(writer);
	} else {
		fail(writer, ENOMEM);
	}
	writer->header.sequence++;
	writer->plain.size = 0;
}

void writer_add(struct writer *writer, const struct event *event)
{
	struct chunk_header *header = &writer->header;
	struct event ordered = *event;

	if (writer->filter && !writer->filter(writer->context, &ordered))
		return;
	ordered.time = max64(event->time, header->last_time);
	if (!writer->plain.size)
		header->first_time = header->last_time = ordered.time;
	record_encode(&writer->plain, &ordered, header->last_time);
	header->last_time = ordered.time;
	if (writer->plain.size >= CHUNK_TARGET_SIZE)
		write_chunk(writer);
}

void writer_add_batch(struct writer *writer, struct batch batch)
{
	for (size_t i = 0; i < batch.count; i++)
		writer_add(writer, &batch.events[i]);
}

struct error *writer_flush(struct writer *writer)
{
	if (writer->plain.size)
		write_chunk(writer);
	struct error *error = writer->unreported;

	writer->unreported = NULL;
	return error;
}
