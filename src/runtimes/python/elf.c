#include "runtimes/python/elf.h"

#include <elf.h>

enum {
	MAX_SEGMENTS = 64,
	MAX_DYNAMIC = 256,
	MAX_CHAIN = 256,
};

struct image {
	struct python_memory *memory;
	uint64_t start;
	uint64_t bias;
	Elf64_Dyn dynamic[MAX_DYNAMIC];
	size_t dynamic_count;
	uint64_t symbols, strings, gnu_hash, hash;
};

/* A static program has no dynamic entries, which is not a failure. */
static bool read_dynamic(struct image *image, struct bytes head)
{
	uint64_t offset = python_field(head, offsetof(Elf64_Ehdr, e_phoff), 8);
	size_t count = python_field(head, offsetof(Elf64_Ehdr, e_phnum), 2);
	Elf64_Phdr segments[MAX_SEGMENTS];
	Elf64_Phdr dynamic = { 0 };

	if (count > MAX_SEGMENTS)
		return true;
	if (!python_memory_read(image->memory, image->start + offset, segments,
				count * sizeof(*segments)))
		return false;
	for (size_t i = count; i--;) {
		if (segments[i].p_type == PT_LOAD)
			image->bias = image->start - (segments[i].p_vaddr - segments[i].p_offset);
		else if (segments[i].p_type == PT_DYNAMIC)
			dynamic = segments[i];
	}
	image->dynamic_count =
		(size_t)min64((int64_t)(dynamic.p_filesz / sizeof(Elf64_Dyn)), MAX_DYNAMIC);
	return python_memory_read(image->memory, image->bias + dynamic.p_vaddr, image->dynamic,
				  image->dynamic_count * sizeof(Elf64_Dyn));
}

static uint64_t table_address(const struct image *image, int64_t tag)
{
	for (size_t i = 0; i < image->dynamic_count && image->dynamic[i].d_tag != DT_NULL; i++) {
		uint64_t address = image->dynamic[i].d_un.d_ptr;

		/* glibc's loader adds the bias in place, once it gets there; musl's never does. */
		if (image->dynamic[i].d_tag == tag)
			return address < image->start ? address + image->bias : address;
	}
	return 0;
}

static bool string_starts_with(const struct image *image, uint64_t offset, const char *prefix,
			       size_t size)
{
	char text[32];

	return size <= sizeof(text) &&
	       python_memory_read(image->memory, image->strings + offset, text, size) &&
	       memcmp(text, prefix, size) == 0;
}

static uint32_t read_entry(const struct image *image, uint64_t table, uint64_t index)
{
	uint32_t entry;

	return python_memory_read(image->memory, table + 4 * index, &entry, 4) ? entry : 0;
}

/* 0 unless the symbol at `index` defines `name`. */
static uint64_t definition_at(const struct image *image, uint64_t index, const char *name)
{
	Elf64_Sym symbol;

	if (!python_memory_read(image->memory, image->symbols + index * sizeof(symbol), &symbol,
				sizeof(symbol)) ||
	    symbol.st_shndx == SHN_UNDEF ||
	    !string_starts_with(image, symbol.st_name, name, strlen(name) + 1))
		return 0;
	return image->bias + symbol.st_value - image->start;
}

static uint64_t find_by_gnu_hash(const struct image *image, const char *name)
{
	struct {
		uint32_t bucket_count, first_symbol, filter_words, shift;
	} header;
	uint32_t hash = 5381;

	if (!python_memory_read(image->memory, image->gnu_hash, &header, sizeof(header)) ||
	    !header.bucket_count)
		return 0;
	for (const char *at = name; *at; at++)
		hash = hash * 33 + (uint8_t)*at;
	uint64_t buckets = image->gnu_hash + sizeof(header) + UINT64_C(8) * header.filter_words;
	uint64_t first = read_entry(image, buckets, hash % header.bucket_count);

	for (uint64_t index = first; first && index < first + MAX_CHAIN; index++) {
		uint32_t link = read_entry(image, buckets,
					   index - header.first_symbol + header.bucket_count);
		uint64_t found = (link | 1) == (hash | 1) ? definition_at(image, index, name) : 0;

		if (found || link & 1)
			return found;
	}
	return 0;
}

static uint64_t find_by_hash(const struct image *image, const char *name)
{
	uint64_t bucket_count = read_entry(image, image->hash, 0);
	uint64_t buckets = image->hash + 8;
	uint64_t found = 0;
	uint32_t hash = 0;

	if (!bucket_count)
		return 0;
	for (const char *at = name; *at; at++) {
		hash = (hash << 4) + (uint8_t)*at;
		hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
	}
	uint32_t index = read_entry(image, buckets, hash % bucket_count);

	for (int step = 0; index && !found && step < MAX_CHAIN; step++) {
		found = definition_at(image, index, name);
		index = read_entry(image, buckets, bucket_count + index);
	}
	return found;
}

static uint64_t find_symbol(const struct image *image, const char *name)
{
	return image->gnu_hash ? find_by_gnu_hash(image, name) : find_by_hash(image, name);
}

static bool needs_libpython(const struct image *image)
{
	for (size_t i = 0; i < image->dynamic_count && image->dynamic[i].d_tag != DT_NULL; i++)
		if (image->dynamic[i].d_tag == DT_NEEDED &&
		    string_starts_with(image, image->dynamic[i].d_un.d_val, "libpython",
				       strlen("libpython")))
			return true;
	return false;
}

bool python_elf_read(struct python_memory *memory, uint64_t start, struct bytes head,
		     struct python_elf *elf)
{
	struct image image = { .memory = memory, .start = start };

	*elf = (struct python_elf){ 0 };
	if (head.size < sizeof(Elf64_Ehdr) || memcmp(head.data, ELFMAG, SELFMAG) != 0 ||
	    head.data[EI_CLASS] != ELFCLASS64)
		return true;
	if (!read_dynamic(&image, head))
		return false;
	if (!image.dynamic_count)
		return true;
	image.symbols = table_address(&image, DT_SYMTAB);
	image.strings = table_address(&image, DT_STRTAB);
	image.gnu_hash = table_address(&image, DT_GNU_HASH);
	image.hash = table_address(&image, DT_HASH);
	if (!image.symbols || !image.strings || !(image.gnu_hash || image.hash))
		return false;
	elf->runtime = find_symbol(&image, "_PyRuntime");
	elf->version = find_symbol(&image, "Py_Version");
	elf->is_interpreter = find_symbol(&image, "Py_GetVersion");
	elf->needs_libpython = needs_libpython(&image);
	return !memory->is_gone && !memory->is_refused;
}
