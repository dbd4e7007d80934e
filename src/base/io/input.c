#include "base/io/input.h"

#include <errno.h>
#include <sys/stat.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/encoding.h"
#include "base/io/compression_bomb.h"
#include "base/io/file.h"

#define READ_SIZE 65536
#define UTF16_MARK_SIZE 2

struct input {
	int fd;
	char *name;
	struct buffer plain;
	size_t consumed; /* of `plain` */
	int64_t offset;
	bool ended;

	struct buffer packed;
	int64_t packed_offset;
	z_stream *gzip;
	ZSTD_DStream *zstd;
	bool is_mid_stream;
	bool needs_huge_window;
	bool is_repetitive;

	struct buffer utf16; /* if it is that: its mark, and what is yet to be decoded */
};

/* Each unpacker moves what it can from `packed` to `plain`, and returns false on damage. */
static bool unpack_gzip(struct input *input)
{
	z_stream *gzip = input->gzip;

	gzip->next_in = (Bytef *)input->packed.data;
	gzip->avail_in = (uInt)input->packed.size;
	gzip->next_out = (Bytef *)buffer_reserve(&input->plain, READ_SIZE);
	gzip->avail_out = READ_SIZE;
	int status = inflate(gzip, Z_NO_FLUSH);

	if (status != Z_BUF_ERROR)
		input->is_mid_stream = status != Z_STREAM_END;
	input->plain.size += READ_SIZE - gzip->avail_out;
	buffer_consume(&input->packed, input->packed.size - gzip->avail_in);
	if (status == Z_STREAM_END) /* another member may follow */
		status = inflateReset(gzip);
	return status == Z_OK || status == Z_BUF_ERROR;
}

static bool unpack_zstd(struct input *input)
{
	ZSTD_inBuffer from = { input->packed.data, input->packed.size, 0 };
	ZSTD_outBuffer to = { buffer_reserve(&input->plain, READ_SIZE), READ_SIZE, 0 };
	size_t status = ZSTD_decompressStream(input->zstd, &to, &from);

	if (from.pos || to.pos || ZSTD_isError(status))
		input->is_mid_stream = status != 0;
	input->needs_huge_window =
		ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge;
	input->plain.size += to.pos;
	buffer_consume(&input->packed, from.pos);
	return !ZSTD_isError(status);
}

static struct error *check_unpacking(const struct input *input)
{
	int64_t unpacked = input->offset + (int64_t)(input->plain.size - input->consumed);

	if (input->needs_huge_window)
		return error_advise(error_create(ERROR_UNSUPPORTED,
						 "%s has a zstd window over the limit of 128 MiB",
						 input->name),
				    "If you trust it, unpack it first, with zstd -d --long=31.");
	if (input->is_repetitive)
		return compression_bomb_check_records(input->name, input->packed_offset,
						      (struct unpacked){ .bytes = unpacked });
	return compression_bomb_check_wrapper(input->name, input->packed_offset, unpacked);
}

/* Damaged packing ends the input early, which every reader reports as a file cut short. */
static struct error *read_more(struct input *input)
{
	struct buffer *into = &input->plain;
	size_t had = input->plain.size;

	if (input->gzip || input->zstd) {
		size_t packed = input->packed.size;

		input->ended = !(input->gzip ? unpack_gzip(input) : unpack_zstd(input));
		input->packed_offset += (int64_t)(packed - input->packed.size);
		if (input->ended || input->plain.size > had || input->packed.size < packed)
			return check_unpacking(input);
		into = &input->packed;
	}
	char *room = buffer_reserve(into, READ_SIZE);
	ssize_t size = TEMP_FAILURE_RETRY(read(input->fd, room, READ_SIZE));

	into->size += (size_t)max64(size, 0);
	input->ended = size <= 0;
	return size < 0 ? error_from_errno(errno, "cannot read %s", input->name) : NULL;
}

/* Replaces the end of `plain`, which has just been read, with its UTF-8. */
static struct error *decode_from(struct input *input, size_t start)
{
	struct buffer *utf16 = &input->utf16;
	AUTO(decoded_deinit) struct decoded decoded;

	buffer_append(utf16, input->plain.data + start, input->plain.size - start);
	input->plain.size = start;
	int errnum = text_decode(buffer_bytes(utf16), &decoded);

	if (errnum == ENOTSUP)
		return error_advise(
			error_create(ERROR_SYSTEM, "%s: " NO_CONVERTER_CAUSE, input->name),
			NO_CONVERTER_REMEDY);
	buffer_append(&input->plain, decoded.text.data, decoded.text.size);
	memmove(utf16->data + UTF16_MARK_SIZE, utf16->data + utf16->size - decoded.cut_size,
		decoded.cut_size);
	utf16->size = UTF16_MARK_SIZE + decoded.cut_size;
	return errnum ? error_from_errno(errnum, "cannot read %s", input->name) : NULL;
}

static struct error *start_unpacking(struct input *input, bool is_gzip)
{
	input->packed = input->plain;
	input->plain = (struct buffer){ 0 };
	input->ended = false;
	if (is_gzip) {
		input->gzip = xcalloc(1, sizeof(*input->gzip));
		if (inflateInit2(input->gzip, MAX_WBITS + 16) == Z_OK)
			return NULL;
	} else if ((input->zstd = ZSTD_createDStream())) {
		return NULL;
	}
	return error_from_errno(ENOMEM, "cannot unpack %s", input->name);
}

struct error *input_create(int fd, const char *name, struct input **result)
{
	struct input *input = xcalloc(1, sizeof(*input));
	struct bytes start;

	input->fd = fd;
	input->name = xstrdup(name);
	struct error *error = input_peek(input, 4, &start);
	/* With its method, or one in 65,536 files that start with a timestamp would pass. */
	bool is_gzip = text_starts_with(start, "\x1f\x8b\x08");

	if (!error && (is_gzip || text_starts_with(start, "\x28\xb5\x2f\xfd")))
		error = start_unpacking(input, is_gzip);
	if (error)
		input_destroy(input);
	else
		*result = input;
	return error;
}

struct error *input_open_regular(const char *path, struct input **result)
{
	int fd = file_open_regular(path, 0);

	return fd < 0 ? error_from_errno(errno, "cannot open %s", path)
		      : input_create(fd, path, result);
}

void input_destroy(struct input *input)
{
	if (!input)
		return;
	if (input->gzip)
		inflateEnd(input->gzip);
	free(input->gzip);
	ZSTD_freeDStream(input->zstd);
	buffer_deinit(&input->packed);
	buffer_deinit(&input->plain);
	buffer_deinit(&input->utf16);
	close(input->fd);
	free(input->name);
	free(input);
}

struct error *input_decode_text(struct input *input)
{
	struct bytes start;
	struct error *error = input_peek(input, 4, &start);

	input_skip(input, start.size - text_without_bom(start).size);
	return error || !text_is_utf16(start) ? error : decode_from(input, input->consumed);
}

struct error *input_peek(struct input *input, size_t wanted, struct bytes *result)
{
	struct error *error = NULL;

	while (input->plain.size - input->consumed < wanted && !input->ended && !error) {
		buffer_consume(&input->plain, input->consumed);
		input->consumed = 0;
		size_t had = input->plain.size;

		error = read_more(input);
		if (!error && input->utf16.size)
			error = decode_from(input, had);
	}
	*result = text_after(buffer_bytes(&input->plain), input->consumed);
	return error;
}

void input_expect_repetition(struct input *input)
{
	input->is_repetitive = true;
}

void input_skip(struct input *input, size_t size)
{
	input->consumed += size;
	input->offset += (int64_t)size;
}

bool input_read_ahead(const struct input *input, uint64_t offset, size_t size, struct buffer *out)
{
	struct stat status;

	out->size = 0;
	if (input->gzip || input->zstd || fstat(input->fd, &status) ||
	    offset > (uint64_t)status.st_size || size > (uint64_t)status.st_size - offset ||
	    pread(input->fd, buffer_reserve(out, size), size, (off_t)offset) != (ssize_t)size)
		return false;
	out->size = size;
	return true;
}

bool input_has_broken_compression(const struct input *input)
{
	return input->ended && input->is_mid_stream;
}

const char *input_name(const struct input *input)
{
	return input->name;
}

int64_t input_offset(const struct input *input)
{
	return input->offset;
}

int64_t input_stored_offset(const struct input *input)
{
	return input->gzip || input->zstd ? input->packed_offset : input->offset;
}
