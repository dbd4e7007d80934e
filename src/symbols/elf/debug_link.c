#include "symbols/elf/debug_link.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/bytes.h"
#include "base/cursor.h"
#include "base/io/file.h"
#include "base/units.h"
#include "symbols/elf/search.h"

#define LONGEST_LINK 512
#define LARGEST_CHECKSUMMED (8 * MIB)

struct debug_link debug_link_read(struct elf_file *file)
{
	struct elf_section section = elf_file_section(file, DEBUG_LINK_SECTION);

	if (section.size <= sizeof(uint32_t) || section.size > LONGEST_LINK)
		return (struct debug_link){ 0 };
	struct cursor contents = cursor_over(elf_file_contents(file, section.handle, LONGEST_LINK));
	struct bytes padded = cursor_bytes(&contents, section.size - sizeof(uint32_t));
	uint32_t checksum = (uint32_t)cursor_le(&contents, sizeof(uint32_t));

	if (contents.failed || memchr(padded.data, '/', padded.size))
		return (struct debug_link){ 0 };
	return (struct debug_link){ text_take_until(&padded, '\0'), checksum };
}

static bool has_checksum(int fd, int64_t size, uint32_t checksum)
{
	unsigned long sum = 0;
	uint8_t block[16 * KIB];

	if (size > LARGEST_CHECKSUMMED)
		return false;
	for (int64_t at = 0; at < size; at += (int64_t)sizeof(block)) {
		size_t part = (size_t)min64(sizeof(block), size - at);

		if (!file_read_range(fd, (uint64_t)at, block, part))
			return false;
		sum = crc32(sum, block, (uInt)part);
	}
	return sum == checksum;
}

/* The job chooses the name, so root must not be led to a file that only root may read. */
int debug_file_open(const char *path)
{
	int fd = file_open_regular(path, O_NOFOLLOW);
	struct stat status;

	if (fd >= 0 && !geteuid() && (fstat(fd, &status) || !(status.st_mode & S_IROTH)))
		close_at(&fd);
	return fd;
}

static bool is_linked(int fd, struct debug_link link, const struct build_id *id)
{
	AUTO(elf_file_deinit) struct elf_file file = { 0 };
	struct stat status;

	if (!id->text[0])
		return !fstat(fd, &status) && has_checksum(fd, status.st_size, link.checksum);
	return elf_file_init(&file, fd) && build_id_matches(&file.build_id, id) &&
	       elf_file_section(&file, ".debug_info").size;
}

int debug_link_open(struct debug_link link, const char *path, const struct build_id *id)
{
	static const struct {
		const char *before, *after; /* the binary's folder */
	} places[] = { { "", "" }, { "", ".debug/" }, { SYSTEM_DEBUG_FOLDER, "" } };
	const char *slash = strrchr(path, '/');
	int fd = -1;

	for (size_t i = 0; link.name.size && slash && fd < 0 && i < ARRAY_SIZE(places); i++) {
		AUTO_FREE char *candidate =
			xasprintf("%s%.*s/%s%.*s", places[i].before, (int)(slash - path), path,
				  places[i].after, BYTES(link.name));

		fd = debug_file_open(candidate);
		if (fd >= 0 && !is_linked(fd, link, id))
			close_at(&fd);
	}
	return fd;
}
