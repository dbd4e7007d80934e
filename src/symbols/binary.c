#include "symbols/binary.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/bytes.h"
#include "base/io/file.h"
#include "base/io/file_identity.h"
#include "base/system/seccomp.h"
#include "base/units.h"

/* The loader's entry point has no call frame information, and is shorter than this. */
#define ENTRY_STUB_SIZE 128
#define VDSO "[vdso]"

struct binary *binary_create(enum binary_kind kind, struct bytes path, uint32_t serial)
{
	struct binary *binary = xcalloc(1, sizeof(*binary));

	binary->references = 1;
	binary->serial = serial;
	binary->kind = kind;
	binary->path = xasprintf("%.*s", BYTES(path));
	binary->fd = -1;
	binary->modified_ns = binary->file.problems.damage_offset = UNKNOWN;
	return binary;
}

struct binary *binary_create_mapped(struct bytes path, uint32_t serial)
{
	bool is_anonymous =
		!path.size || text_is_one_of(path, "//anon [heap] [stack]") ||
		text_starts_with(path, "[anon") || text_starts_with(path, "/dev/zero") ||
		text_starts_with(path, "/anon_hugepage") || text_starts_with(path, "/SYSV");
	struct binary *binary =
		binary_create(is_anonymous ? BINARY_JIT : BINARY_FILE, path, serial);

	/* Such as [vsyscall]: there is nothing to read, and so nothing is missing. */
	if (text_starts_with(path, "[") && !text_equals(path, VDSO))
		binary->state = BINARY_READ;
	return binary;
}

struct binary *binary_hold(struct binary *binary)
{
	binary->references++;
	return binary;
}

void binary_release(struct binary *binary)
{
	if (!binary || --binary->references)
		return;
	if (binary->cfi)
		dwarf_cfi_end(binary->cfi);
	if (binary->code_table)
		binary->code_table_format->destroy(binary->code_table);
	debug_info_destroy(binary->debug_info);
	free(binary->debug_file);
	elf_file_deinit(&binary->file);
	symbol_table_deinit(&binary->symbols);
	vector_deinit(&binary->function_starts);
	close_at(&binary->fd);
	free(binary->path);
	free(binary);
}

int open_own_vdso(void)
{
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	int fd = header ? (int)seccomp_guard(SYS_memfd_create, memfd_create("vdso", MFD_CLOEXEC))
			: -1;

	if (fd >= 0 &&
	    !file_write_all(
		    fd, (struct bytes){ (const char *)header,
					header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr) }))
		close_at(&fd);
	return fd;
}

static bool is_the_file(const struct binary *binary, int fd)
{
	AUTO(elf_file_deinit) struct elf_file file = { 0 };
	struct stat status;

	if (binary->build_id.text[0])
		return elf_file_init(&file, fd) &&
		       build_id_matches(&file.build_id, &binary->build_id);
	if (binary->device && (fstat(fd, &status) || status.st_dev != binary->device ||
			       timespec_ns(status.st_mtim) != binary->modified_ns))
		return false;
	return binary->inode && file_has_inode(fd, binary->inode, binary->generation);
}

static int kept_if_same(const struct binary *binary, int fd)
{
	if (fd >= 0 && !is_the_file(binary, fd))
		close_at(&fd);
	return fd;
}

/* The process that mapped it may have other mounts, or may have deleted its own program. */
static int open_through_process(const struct binary *binary)
{
	AUTO_FREE char *in_its_root = xasprintf("/proc/%d/root%s", binary->pid, binary->path);
	AUTO_FREE char *program = xasprintf("/proc/%d/exe", binary->pid);
	int fd = kept_if_same(binary, file_open_regular(in_its_root, 0));

	return fd >= 0 ? fd : kept_if_same(binary, file_open_regular(program, 0));
}

static int open_it(const struct binary *binary, const struct symbol_search *search)
{
	if (binary->fd >= 0)
		return dup(binary->fd);
	int fd = binary->path[0] == '/' ? file_open_regular(binary->path, 0) : open_own_vdso();

	fd = kept_if_same(binary, fd);
	if (fd < 0 && binary->pid)
		fd = open_through_process(binary);
	return fd >= 0 ? fd
		       : symbol_search_open(search, WANT_CODE, binary->path, &binary->build_id);
}

static void name_linkage_tables(struct binary *binary)
{
	static const char *const names[] = { ".plt", ".plt.got", ".plt.sec" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct elf_section table = elf_file_section(&binary->file, names[i]);

		if (table.size)
			symbol_table_add(&binary->symbols, table.address, table.size, BINDING_WEAK,
					 bytes_of("[plt]"));
	}
}

static int open_separate(const struct binary *binary, const struct symbol_search *search,
			 enum wanted_file wanted)
{
	int fd = debug_link_open(binary->debug_link, binary->path, &binary->build_id);

	return fd >= 0 ? fd : symbol_search_open(search, wanted, binary->path, &binary->build_id);
}

static void read_debug_info(struct binary *binary, const struct elf_file *file, int fd,
			    size_t limit)
{
	binary->debug_info = debug_info_create(file, fd, limit);
	if (binary->debug_info)
		binary->bytes_in_memory += debug_info_bytes(binary->debug_info);
}

void binary_find_debug_file(struct binary *binary, const struct symbol_search *search, size_t limit)
{
	if (binary->debug_info || binary->was_debug_file_sought)
		return;
	binary->was_debug_file_sought = true;
	AUTO_CLOSE int fd = open_separate(binary, search, WANT_DEBUG_INFO);
	AUTO(elf_file_deinit) struct elf_file file = { 0 };

	if (fd < 0 || !elf_file_init(&file, fd))
		return;
	binary->debug_file = file_identity_of(fd);
	if (binary->debug_file)
		read_debug_info(binary, &file, fd, limit);
}

int binary_open_debug_file(const struct binary *binary, const struct symbol_search *search)
{
	return binary->debug_file ? file_identity_open(binary->debug_file)
				  : open_it(binary, search);
}

void binary_read_symbols(struct binary *binary, const struct symbol_search *search, size_t limit)
{
	AUTO_CLOSE int fd = open_separate(binary, search, WANT_SYMBOLS);

	binary->state = fd >= 0 ? BINARY_READ : BINARY_MISSING;
	binary->was_debug_file_sought = fd < 0;
	if (fd >= 0)
		elf_read_symbols(fd, SHT_SYMTAB, limit, &binary->symbols, &binary->file.problems);
	symbol_table_sort(&binary->symbols);
}

static void read_symbols(struct binary *binary, int fd, const struct symbol_search *search,
			 size_t limit)
{
	struct symbol_table *symbols = &binary->symbols;

	if (!elf_read_symbols(fd, SHT_SYMTAB, limit, symbols, &binary->file.problems)) {
		AUTO_CLOSE int debug_fd = open_separate(binary, search, WANT_SYMBOLS);

		/* One that is not to be found is not sought a second time. */
		binary->was_debug_file_sought = debug_fd < 0;
		if (debug_fd < 0 ||
		    !elf_read_symbols(debug_fd, SHT_SYMTAB, limit, symbols, &binary->file.problems))
			elf_read_symbols(fd, SHT_DYNSYM, limit, symbols, &binary->file.problems);
	}
	name_linkage_tables(binary);
	symbol_table_sort(symbols);
	binary->bytes_in_memory += symbol_table_bytes(symbols);
}

void binary_read(struct binary *binary, const struct symbol_search *search, size_t limit,
		 code_table_finder *find_code_table)
{
	if (binary->state != BINARY_UNREAD || binary->kind != BINARY_FILE)
		return;
	AUTO_CLOSE int fd = open_it(binary, search);

	close_at(&binary->fd);
	binary->state = fd >= 0 && elf_file_init(&binary->file, fd) ? BINARY_READ : BINARY_MISSING;
	if (binary->state == BINARY_MISSING)
		return;
	binary->build_id = binary->file.build_id;
	if (call_frames_validate(&binary->file, limit, &binary->function_starts))
		binary->cfi = dwarf_getcfi_elf(binary->file.elf);
	binary->code_table_format = find_code_table(&binary->file);
	if (binary->code_table_format)
		binary->code_table = binary->code_table_format->read(&binary->file, fd, limit);
	binary->debug_link = debug_link_read(&binary->file);
	binary->bytes_in_memory += binary->file.bytes_held;
	read_debug_info(binary, &binary->file, fd, limit);
	read_symbols(binary, fd, search, limit);
	elf_cntl(binary->file.elf, ELF_C_FDDONE);
}

uint64_t binary_function_start(const struct binary *binary, uint64_t address)
{
	const address_list *starts = &binary->function_starts;
	AUTO_FREE Dwarf_Frame *frame = NULL;

	if (!binary->cfi || dwarf_cfi_addrframe(binary->cfi, address, &frame))
		return address;
	size_t count = count_starting_by(starts->items, starts->count, sizeof(uint64_t), address);

	return count ? starts->items[count - 1] : address;
}

struct unwind_rule binary_rule_at(const struct binary *binary, const struct cpu_family *family,
				  uint64_t address)
{
	const GElf_Ehdr *header = &binary->file.header;

	if (header->e_machine != family->elf_machine)
		return (struct unwind_rule){ RULE_NONE };
	struct unwind_rule rule = { RULE_NONE };

	if (binary->code_table)
		rule = binary->code_table_format->rule_at(binary->code_table, family, address);
	if (rule.kind == RULE_NONE)
		rule = unwind_rule_at(binary->cfi, family, address);
	if (rule.kind == RULE_NONE && header->e_entry &&
	    address - header->e_entry < ENTRY_STUB_SIZE)
		rule.kind = RULE_ROOT;
	return rule;
}
