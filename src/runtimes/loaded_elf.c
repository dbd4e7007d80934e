#include "runtimes/loaded_elf.h"

#include "base/bytes.h"

enum {
	MAX_SEGMENTS = 64,
	MAX_CHAIN = 256,
};

bool loaded_file_take(struct bytes *maps, struct maps_line *first)
{
	*first = (struct maps_line){ 0 };
	for (struct maps_line line; proc_maps_take(maps, &line);) {
		if (!line.offset && memchr(line.path.data, '/', line.path.size))
			*first = line;
		if (line.is_executable && first->path.size && line.inode == first->inode &&
		    line.device == first->device && text_same(line.path, first->path))
			return true;
	}
	return false;
}

uint64_t loaded_file_identity(const struct maps_line *first, struct bytes head)
{
	uint64_t parts[] = { first->device, first->inode, text_hash(first->path), text_hash(head) };

	return text_hash((struct bytes){ (const char *)parts, sizeof(parts) });
}

/* A static program has no dynamic entries, which is not a failure. */
static bool read_dynamic(struct loaded_elf *elf, struct bytes head)
{
	uint64_t offset = field_at(head, offsetof(Elf64_Ehdr, e_phoff), 8);
	size_t count = field_at(head, offsetof(Elf64_Ehdr, e_phnum), 2);
	Elf64_Phdr segments[MAX_SEGMENTS];
	Elf64_Phdr dynamic = { 0 };

	if (count > MAX_SEGMENTS)
		return true;
	if (!remote_memory_read(elf->memory, elf->start + offset, segments,
				count * sizeof(*segments)))
		return false;
	for (size_t i = count; i--;) {
		if (segments[i].p_type == PT_LOAD)
			elf->bias = elf->start - (segments[i].p_vaddr - segments[i].p_offset);
		else if (segments[i].p_type == PT_DYNAMIC)
			dynamic = segments[i];
	}
	elf->dynamic_count = (size_t)min64((int64_t)(dynamic.p_filesz / sizeof(Elf64_Dyn)),
					   ARRAY_SIZE(elf->dynamic));
	return remote_memory_read(elf->memory, elf->bias + dynamic.p_vaddr, elf->dynamic,
				  elf->dynamic_count * sizeof(Elf64_Dyn));
}

static uint64_t table_address(const struct loaded_elf *elf, int64_t tag)
{
	for (size_t i = 0; i < elf->dynamic_count && elf->dynamic[i].d_tag != DT_NULL; i++) {
		uint64_t address = elf->dynamic[i].d_un.d_ptr;

		/* glibc's loader adds the bias in place, once it gets there; musl's never does. */
		if (elf->dynamic[i].d_tag == tag)
			return address < elf->start ? address + elf->bias : address;
	}
	return 0;
}

bool loaded_elf_init(struct loaded_elf *elf, struct remote_memory *memory, uint64_t start,
		     struct bytes head)
{
	*elf = (struct loaded_elf){ .memory = memory, .start = start };
	if (head.size < sizeof(Elf64_Ehdr) || memcmp(head.data, ELFMAG, SELFMAG) != 0 ||
	    head.data[EI_CLASS] != ELFCLASS64)
		return true;
	if (!read_dynamic(elf, head))
		return false;
	elf->symbols = table_address(elf, DT_SYMTAB);
	elf->strings = table_address(elf, DT_STRTAB);
	elf->gnu_hash = table_address(elf, DT_GNU_HASH);
	elf->hash = table_address(elf, DT_HASH);
	return !elf->dynamic_count ||
	       (elf->symbols && elf->strings && (elf->gnu_hash || elf->hash));
}

static bool string_starts_with(const struct loaded_elf *elf, uint64_t offset, const char *prefix,
			       size_t size)
{
	char text[LONGEST_LOADED_SYMBOL + 1];

	return size <= sizeof(text) &&
	       remote_memory_read(elf->memory, elf->strings + offset, text, size) &&
	       memcmp(text, prefix, size) == 0;
}

static uint32_t read_entry(const struct loaded_elf *elf, uint64_t table, uint64_t index)
{
	uint32_t entry;

	return remote_memory_read(elf->memory, table + 4 * index, &entry, 4) ? entry : 0;
}

/* 0 unless the symbol at `index` defines `name`. */
static uint64_t definition_at(const struct loaded_elf *elf, uint64_t index, const char *name)
{
	Elf64_Sym symbol;

	if (!remote_memory_read(elf->memory, elf->symbols + index * sizeof(symbol), &symbol,
				sizeof(symbol)) ||
	    symbol.st_shndx == SHN_UNDEF ||
	    !string_starts_with(elf, symbol.st_name, name, strlen(name) + 1))
		return 0;
	return elf->bias + symbol.st_value - elf->start;
}

static uint64_t find_by_gnu_hash(const struct loaded_elf *elf, const char *name)
{
	struct {
		uint32_t bucket_count, first_symbol, filter_words, shift;
	} header;
	uint32_t hash = 5381;

	if (!remote_memory_read(elf->memory, elf->gnu_hash, &header, sizeof(header)) ||
	    !header.bucket_count)
		return 0;
	for (const char *at = name; *at; at++)
		hash = hash * 33 + (uint8_t)*at;
	uint64_t buckets = elf->gnu_hash + sizeof(header) + UINT64_C(8) * header.filter_words;
	uint64_t first = read_entry(elf, buckets, hash % header.bucket_count);

	for (uint64_t index = first; first && index < first + MAX_CHAIN; index++) {
		uint32_t link =
			read_entry(elf, buckets, index - header.first_symbol + header.bucket_count);
		uint64_t found = (link | 1) == (hash | 1) ? definition_at(elf, index, name) : 0;

		if (found || link & 1)
			return found;
	}
	return 0;
}

static uint64_t find_by_hash(const struct loaded_elf *elf, const char *name)
{
	uint64_t bucket_count = read_entry(elf, elf->hash, 0);
	uint64_t buckets = elf->hash + 8;
	uint64_t found = 0;
	uint32_t hash = 0;

	if (!bucket_count)
		return 0;
	for (const char *at = name; *at; at++) {
		hash = (hash << 4) + (uint8_t)*at;
		hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
	}
	uint32_t index = read_entry(elf, buckets, hash % bucket_count);

	for (int step = 0; index && !found && step < MAX_CHAIN; step++) {
		found = definition_at(elf, index, name);
		index = read_entry(elf, buckets, bucket_count + index);
	}
	return found;
}

uint64_t loaded_elf_symbol(const struct loaded_elf *elf, const char *name)
{
	if (!elf->dynamic_count)
		return 0;
	return elf->gnu_hash ? find_by_gnu_hash(elf, name) : find_by_hash(elf, name);
}

bool loaded_elf_needs(const struct loaded_elf *elf, const char *prefix)
{
	for (size_t i = 0; i < elf->dynamic_count && elf->dynamic[i].d_tag != DT_NULL; i++)
		if (elf->dynamic[i].d_tag == DT_NEEDED &&
		    string_starts_with(elf, elf->dynamic[i].d_un.d_val, prefix, strlen(prefix)))
			return true;
	return false;
}
