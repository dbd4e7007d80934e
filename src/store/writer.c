#include "store/writer.h"

#include <errno.h>
#include <zstd.h>

#include "base/io/file.h"
#include "store/format.h"

#define CHUNK_TARGET_SIZE MIB
/* Higher levels cost the job CPU and gain little on records that are mostly time stamps. */
#define COMPRESSION_LEVEL 1

struct writer {
	int fd;
	int copy_fd;
	char *name;
	ZSTD_CCtx *zstd;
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
	writer->frames.size = 0;
}

struct writer *writer_create(int fd, int copy_fd, const char *name)
{
	struct writer *writer = xcalloc(1, sizeof(*writer));

	writer->fd = fd;
	writer->copy_fd = copy_fd;
	writer->name = xstrdup(name);
	writer->zstd = ZSTD_createCCtx();
	if (writer->zstd) {
		ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
		ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_checksumFlag, 1);
	}
	buffer_append(&writer->frames, FILE_MAGIC, FILE_MAGIC_SIZE);
	buffer_append_le(&writer->frames, FORMAT_VERSION, 4);
	write_frames(writer);
	return writer;
}

void writer_destroy(struct writer *writer)
{
	if (!writer)
		return;
	ZSTD_freeCCtx(writer->zstd);
	buffer_deinit(&writer->plain);
	buffer_deinit(&writer->packed);
	buffer_deinit(&writer->frames);
	error_destroy(writer->unreported);
	free(writer->name);
	free(writer);
}

static bool pack(struct writer *writer)
{
	size_t room = ZSTD_compressBound(writer->plain.size);

	if (!writer->zstd)
		return false;
	size_t size = ZSTD_compress2(writer->zstd, buffer_reserve(&writer->packed, room), room,
				     writer->plain.data, writer->plain.size);

	writer->header.plain_size = (uint32_t)writer->plain.size;
	writer->header.packed_size = (uint32_t)size;
	return !ZSTD_isError(size);
}

static void write_chunk(struct writer *writer)
{
	if (pack(writer)) {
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
