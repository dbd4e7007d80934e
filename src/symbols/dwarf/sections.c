#include "symbols/dwarf/sections.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "base/bytes.h"
#include "base/io/file.h"
#include "base/units.h"

#define BLOCK_SIZE (4 * KIB)
#define SMALL_SIZE MIB
#define INFLATION_STEP (32 * KIB)
#define LARGEST_ZSTD_WINDOW_LOG 25
#define COMPRESSED_BY_ZSTD 2 /* ELFCOMPRESS_ZSTD, which older headers lack */
#define USUAL_STRING 256

#define OPEN_NS (40 * MICROSECOND)
#define BLOCK_NS (3 * MICROSECOND)
#define INFLATED_BYTE_NS 5

static const char *const names[DEBUG_SECTION_COUNT] = {
	[DEBUG_INFO] = ".debug_info",	      [DEBUG_ABBREV] = ".debug_abbrev",
	[DEBUG_STR] = ".debug_str",	      [DEBUG_STR_OFFSETS] = ".debug_str_offsets",
	[DEBUG_LINE] = ".debug_line",	      [DEBUG_LINE_STR] = ".debug_line_str",
	[DEBUG_ADDR] = ".debug_addr",	      [DEBUG_RANGES] = ".debug_ranges",
	[DEBUG_RNGLISTS] = ".debug_rnglists",
};

/* Of one section. */
struct inflation {
	z_stream zlib;
	ZSTD_DStream *zstd; /* NULL if it is zlib's */
	struct section_copy plain;
	size_t consumed, produced;
};

/* Memory that is never touched costs nothing. */
static bool copy_init(struct section_copy *copy, uint64_t offset, size_t size)
{
	char *data = mmap(NULL, size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (data == MAP_FAILED)
		return false;
	madvise(data, size, MADV_NOHUGEPAGE);
	*copy = (struct section_copy){ offset, size, data };
	return true;
}

static void copy_deinit(struct section_copy *copy)
{
	if (copy->data)
		munmap(copy->data, copy->size);
	free(copy->has_block);
	*copy = (struct section_copy){ 0 };
}

static size_t block_count(size_t size)
{
	return (size + BLOCK_SIZE - 1) / BLOCK_SIZE;
}

static struct elf_section find_section(const struct elf_file *file, enum debug_section section,
				       bool is_split)
{
	char name[32];

	snprintf(name, sizeof(name), "%s%s", names[section], is_split ? ".dwo" : "");
	return elf_file_section(file, name);
}

static bool are_small(const struct elf_file *file, bool is_split)
{
	uint64_t room = SMALL_SIZE;

	for (int i = 0; i < DEBUG_SECTION_COUNT; i++)
		if (__builtin_sub_overflow(room, find_section(file, i, is_split).size, &room))
			return false;
	return true;
}

void debug_sections_list_small(const struct elf_file *file, file_part_list *parts)
{
	if (!elf_file_section(file, names[DEBUG_INFO]).size || !are_small(file, false))
		return;
	for (int i = 0; i < DEBUG_SECTION_COUNT; i++) {
		struct elf_section section = elf_file_section(file, names[i]);

		vector_push(parts, (struct file_part){ section.offset, section.size });
	}
}

static uint64_t find_code_start(const struct elf_file *file)
{
	uint64_t start = UINT64_MAX;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_file_next_section(file, section, &header));)
		if (header.sh_flags & SHF_EXECINSTR && header.sh_addr < start)
			start = header.sh_addr;
	return start;
}

bool debug_sections_init(struct debug_sections *sections, const struct elf_file *file, int fd,
			 size_t limit, struct debug_sections *skeleton)
{
	struct stat status;

	*sections = (struct debug_sections){ .limit = limit, .skeleton = skeleton, .fd = -1 };
	if (!find_section(file, DEBUG_INFO, skeleton).size || fstat(fd, &status))
		return false;
	bool is_small = are_small(file, skeleton);

	sections->is_64_bit = file->header.e_ident[EI_CLASS] == ELFCLASS64;
	sections->code_start = skeleton ? skeleton->code_start : find_code_start(file);
	for (int i = 0; i < DEBUG_SECTION_COUNT; i++) {
		struct elf_section section = find_section(file, i, skeleton);
		struct section_copy *copy = &sections->copies[i];
		GElf_Shdr header;

		if (section.size > (uint64_t)status.st_size || block_count(section.size) > limit ||
		    !gelf_getshdr(section.handle, &header) ||
		    !copy_init(copy, section.offset, section.size))
			continue;
		sections->compressed |= (header.sh_flags & SHF_COMPRESSED ? 1U : 0) << i;
		sections->fixed_bytes += is_small ? copy->size : block_count(copy->size);
		if (!is_small)
			copy->has_block = xcalloc(block_count(copy->size), 1);
		else if (!file_read_range(fd, copy->offset, copy->data, copy->size))
			copy_deinit(copy);
	}
	return true;
}

static void end_inflation(struct debug_sections *sections)
{
	struct inflation *inflation = sections->inflation;

	if (!inflation)
		return;
	inflateEnd(&inflation->zlib);
	ZSTD_freeDStream(inflation->zstd);
	copy_deinit(&inflation->plain);
	free(inflation);
	sections->inflation = NULL;
}

void debug_sections_deinit(struct debug_sections *sections)
{
	end_inflation(sections);
	for (int i = 0; i < DEBUG_SECTION_COUNT; i++)
		copy_deinit(&sections->copies[i]);
	sections->fixed_bytes = sections->block_bytes = 0;
}

void debug_sections_begin(struct debug_sections *sections, struct debug_access access)
{
	sections->access = access;
	sections->has_failed = false;
}

void debug_sections_end(struct debug_sections *sections)
{
	close_at(&sections->fd);
	sections->access = (struct debug_access){ 0 };
}

static bool read_blocks(struct debug_sections *sections, struct section_copy *copy, size_t first,
			size_t count)
{
	size_t start = first * BLOCK_SIZE;
	size_t size = (size_t)min64((int64_t)count * BLOCK_SIZE, (int64_t)(copy->size - start));

	if (sections->fd < 0 && !sections->has_failed) {
		debug_charge(sections, OPEN_NS);
		sections->fd = sections->access.open(sections->access.context);
	}
	if (!file_read_range(sections->fd, copy->offset + start, copy->data + start, size)) {
		sections->has_failed = true;
		return false;
	}
	debug_charge(sections, (int64_t)count * BLOCK_NS);
	sections->block_bytes += count * BLOCK_SIZE;
	memset(copy->has_block + first, true, count);
	return true;
}

struct cursor debug_read(struct debug_sections *sections, enum debug_section section,
			 uint64_t offset, uint64_t size)
{
	if (sections->skeleton && (section == DEBUG_ADDR || section == DEBUG_RANGES))
		sections = sections->skeleton;
	struct section_copy *copy = &sections->copies[section];

	if (offset >= copy->size)
		return (struct cursor){ .failed = true };
	if (size > copy->size - offset)
		size = copy->size - offset;
	for (size_t block = offset / BLOCK_SIZE, end = block_count(offset + size);
	     copy->has_block && block < end; block++) {
		size_t count = 0;

		while (block + count < end && !copy->has_block[block + count])
			count++;
		if (count && !read_blocks(sections, copy, block, count))
			return (struct cursor){ .failed = true };
		block += count;
	}
	return cursor_over((struct bytes){ copy->data + offset, size });
}

struct bytes debug_read_string(struct debug_sections *sections, enum debug_section section,
			       uint64_t offset)
{
	struct cursor cursor = debug_read(sections, section, offset, USUAL_STRING);

	if (cursor.left && !memchr(cursor.at, '\0', cursor.left))
		cursor = debug_read(sections, section, offset, LONGEST_SYMBOL);
	struct bytes rest = cursor_bytes(&cursor, cursor.left);

	return rest.size ? text_take_until(&rest, '\0') : bytes_of("");
}

void debug_sections_forget(struct debug_sections *sections)
{
	for (int i = 0; i < DEBUG_SECTION_COUNT; i++) {
		struct section_copy *copy = &sections->copies[i];

		if (!copy->has_block)
			continue;
		madvise(copy->data, copy->size, MADV_DONTNEED);
		memset(copy->has_block, false, block_count(copy->size));
	}
	sections->block_bytes = 0;
}

static bool start_inflation(struct debug_sections *sections, enum debug_section section)
{
	size_t word = sections->is_64_bit ? 8 : 4;
	struct cursor header = debug_read(sections, section, 0, 3 * word);
	uint32_t type = (uint32_t)cursor_le(&header, word);
	uint64_t size = cursor_le(&header, word);
	struct inflation *inflation = sections->inflation = xcalloc(1, sizeof(*inflation));

	inflation->consumed = 3 * word;
	if (header.failed || size > sections->limit ||
	    sections->fixed_bytes + size > sections->limit ||
	    !copy_init(&inflation->plain, 0, size))
		return false;
	sections->fixed_bytes += size;
	if (type != COMPRESSED_BY_ZSTD)
		return type == ELFCOMPRESS_ZLIB && inflateInit(&inflation->zlib) == Z_OK;
	inflation->zstd = ZSTD_createDStream();
	return inflation->zstd &&
	       !ZSTD_isError(ZSTD_DCtx_setParameter(inflation->zstd, ZSTD_d_windowLogMax,
						    LARGEST_ZSTD_WINDOW_LOG));
}

/* False if it is stuck. */
static bool inflate_some(struct debug_sections *sections, enum debug_section section)
{
	struct inflation *inflation = sections->inflation;
	struct cursor packed = debug_read(sections, section, inflation->consumed, INFLATION_STEP);
	ZSTD_inBuffer in = { packed.at, packed.left };
	ZSTD_outBuffer out = {
		inflation->plain.data + inflation->produced,
		(size_t)min64(INFLATION_STEP,
			      (int64_t)(inflation->plain.size - inflation->produced)),
	};
	z_stream *zlib = &inflation->zlib;

	if (inflation->zstd) {
		if (ZSTD_isError(ZSTD_decompressStream(inflation->zstd, &out, &in)))
			return false;
	} else {
		zlib->next_in = in.src;
		zlib->avail_in = (uInt)in.size;
		zlib->next_out = out.dst;
		zlib->avail_out = (uInt)out.size;
		if (inflate(zlib, Z_NO_FLUSH) < Z_OK)
			return false;
		in.pos = in.size - zlib->avail_in;
		out.pos = out.size - zlib->avail_out;
	}
	inflation->consumed += in.pos;
	inflation->produced += out.pos;
	debug_charge(sections, max64((int64_t)in.pos, (int64_t)out.pos) * INFLATED_BYTE_NS);
	return in.pos || out.pos;
}

bool debug_sections_inflate(struct debug_sections *sections)
{
	while (sections->compressed && debug_may_go_on(sections)) {
		enum debug_section section = __builtin_ctz(sections->compressed);

		if ((!sections->inflation && !start_inflation(sections, section)) ||
		    !inflate_some(sections, section)) {
			sections->has_failed = true;
			break;
		}
		struct inflation *inflation = sections->inflation;

		if (inflation->produced < inflation->plain.size)
			continue;
		copy_deinit(&sections->copies[section]);
		sections->copies[section] = inflation->plain;
		inflation->plain = (struct section_copy){ 0 };
		sections->compressed &= ~(1U << section);
		end_inflation(sections);
		debug_sections_forget(sections);
	}
	return !sections->compressed;
}
