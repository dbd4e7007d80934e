/*
 * Finds the definitions that our wrappers hide, as dlsym(RTLD_NEXT) would. dlsym itself takes a
 * lock, clears dlerror(), and before glibc 2.34 lives in a library that the job may not have
 * loaded.
 */
#include <link.h>

#include "probe/probe.h"

/* How glibc publishes its list of objects for debuggers. */
#pragma weak _r_debug
/* As it is hidden, its address takes no relocation. */
extern ElfW(Dyn) own_dynamic[] __asm__("_DYNAMIC") __attribute__((visibility("hidden")));

#define VERSION_IS_NOT_DEFAULT 0x8000

struct symbols {
	ElfW(Addr) base;
	const ElfW(Sym) * table;
	const ElfW(Half) * versions;
	const char *names;
	const uint32_t *gnu_hash;
	const uint32_t *sysv_hash;
	bool wants_old_version;
	bool wants_variable;
	size_t found_size;
};

static void *definitions[WRAPPED_CALL_COUNT];
static bool defined_by_libc[WRAPPED_CALL_COUNT];
static atomic_bool resolved;

/* The loader also leaves the address of its list in the program's DT_DEBUG. */
static const struct r_debug *debug_of_program(void)
{
	const ElfW(Phdr) *headers = (const void *)measure_auxiliary(AT_PHDR);
	const ElfW(Phdr) *dynamic = headers;

	/* The first header is PT_PHDR, which says where the headers themselves lie. */
	while (dynamic->p_type != PT_DYNAMIC)
		dynamic++;
	const ElfW(Dyn) *entry =
		(const void *)((uintptr_t)headers - headers->p_vaddr + dynamic->p_vaddr);

	while (entry->d_tag != DT_DEBUG)
		entry++;
	return (const void *)entry->d_un.d_ptr;
}

/* A library's ifunc resolver runs before we are relocated, when every import is still NULL. */
static const struct link_map *first_object(void)
{
	const struct r_debug *debug = libc_is_gnu() ? &_r_debug : _dl_debug_addr;

	return (debug ?: debug_of_program())->r_map;
}

static const struct link_map *own_object(void)
{
	const struct link_map *object = first_object();

	while (object->l_ld != own_dynamic)
		object = object->l_next;
	return object;
}

const char *probe_path(void)
{
	return own_object()->l_name;
}

static struct symbols symbols_of(const struct link_map *object)
{
	struct symbols symbols = { .base = object->l_addr };

	for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
		/* glibc turns these offsets into addresses in place, and musl does not. */
		ElfW(Addr) value = entry->d_un.d_ptr;
		const void *address = (void *)(value < symbols.base ? value + symbols.base : value);

		if (entry->d_tag == DT_SYMTAB)
			symbols.table = address;
		else if (entry->d_tag == DT_VERSYM)
			symbols.versions = address;
		else if (entry->d_tag == DT_STRTAB)
			symbols.names = address;
		else if (entry->d_tag == DT_GNU_HASH)
			symbols.gnu_hash = address;
		else if (entry->d_tag == DT_HASH)
			symbols.sysv_hash = address;
	}
	return symbols;
}

static void *address_if_named(struct symbols *symbols, uint32_t index, const char *name)
{
	const ElfW(Sym) *symbol = &symbols->table[index];
	int wanted_type = symbols->wants_variable ? STT_OBJECT : STT_FUNC;
	bool is_old = symbols->versions && symbols->versions[index] & VERSION_IS_NOT_DEFAULT;

	if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol->st_info) != wanted_type ||
	    is_old != symbols->wants_old_version ||
	    !string_equals(symbols->names + symbol->st_name, name))
		return NULL;
	symbols->found_size = symbol->st_size;
	return (void *)(symbols->base + symbol->st_value);
}

static void *look_up_by_hash(struct symbols *symbols, const char *name)
{
	const uint32_t *header = symbols->gnu_hash;
	uint32_t bucket_count = header[0], first_index = header[1], bloom_words = header[2];
	const uint32_t *buckets = (const uint32_t *)((const ElfW(Addr) *)&header[4] + bloom_words);
	const uint32_t *chain = buckets + bucket_count;
	uint32_t hash = 5381;

	for (const char *at = name; *at; at++)
		hash = hash * 33 + (unsigned char)*at;
	for (uint32_t index = buckets[hash % bucket_count]; index; index++) {
		uint32_t link = chain[index - first_index];
		void *address =
			(link | 1) == (hash | 1) ? address_if_named(symbols, index, name) : NULL;

		if (address || link & 1)
			return address;
	}
	return NULL;
}

static void *look_up(struct symbols *symbols, const char *name)
{
	void *address = NULL;

	if (!symbols->table || !symbols->names)
		return NULL;
	if (symbols->gnu_hash)
		return look_up_by_hash(symbols, name);
	/* Objects without a GNU hash are rare enough to search from end to end. */
	for (uint32_t i = 0; symbols->sysv_hash && i < symbols->sysv_hash[1] && !address; i++)
		address = address_if_named(symbols, i, name);
	return address;
}

/* All at once, so that forked children inherit the answers. Racing threads store equal values. */
static void resolve_all(void)
{
#define AS_STRING(name) #name,
	static const char names[][16] = { WRAPPED_CALLS(AS_STRING) };
	bool is_libc = false;

	/* Stopping at libc keeps us off objects that dlclose() could be removing. */
	for (const struct link_map *object = own_object()->l_next; object && !is_libc;
	     object = object->l_next) {
		struct symbols symbols = symbols_of(object);

		is_libc = look_up(&symbols, "__libc_start_main") &&
			  look_up(&symbols, "__errno_location");
		for (int call = 0; call < WRAPPED_CALL_COUNT; call++) {
			void *address = definitions[call] ? NULL : look_up(&symbols, names[call]);

			if (address) {
				defined_by_libc[call] = is_libc;
				definitions[call] = address;
			}
		}
	}
	atomic_store_explicit(&resolved, true, memory_order_release);
}

void *next_definition(enum wrapped_call call)
{
	if (!atomic_load_explicit(&resolved, memory_order_acquire))
		resolve_all();
	return definitions[call];
}

/* None of the calls that we wrap has more than one old version. */
void *next_old_definition(const char *name)
{
	void *address = NULL;

	for (const struct link_map *object = own_object()->l_next; object && !address;
	     object = object->l_next) {
		struct symbols symbols = symbols_of(object);
		void *current = look_up(&symbols, name);

		symbols.wants_old_version = true;
		address = look_up(&symbols, name) ?: current;
	}
	return address;
}

static long missing_function(void)
{
	errno = ENOSYS;
	return -1;
}

/* This goes past libc only for what libc lacks, as one before 2.34 lacks sem_wait(). */
static void *find_after_us(const char *name)
{
	void *address = NULL;

	for (const struct link_map *object = own_object()->l_next; object && !address;
	     object = object->l_next) {
		struct symbols symbols = symbols_of(object);

		address = look_up(&symbols, name);
		symbols.wants_old_version = true;
		address = address ?: look_up(&symbols, name);
	}
	return address;
}

void *next_find(void **found, const char *name)
{
	void *address = find_after_us(name);
	char plain[32];

	/* musl has no open64(), and but for ours its loader would have given the caller open(). */
	if (!address && string_find(name, string_length(name), "64")) {
		string_put(plain, name)[-2] = '\0';
		address = find_after_us(plain);
	}
	return *found = address ?: (void *)missing_function;
}

static struct symbol loaded_symbol(const char *name, bool is_variable)
{
	for (const struct link_map *object = first_object(); object; object = object->l_next) {
		struct symbols symbols = symbols_of(object);

		symbols.wants_variable = is_variable;
		void *address = look_up(&symbols, name);

		if (address)
			return (struct symbol){ address, symbols.found_size };
		/* Whatever follows the loader may be in the middle of a dlclose(). */
		if (libc_is_gnu() && object->l_addr == _r_debug.r_ldbase)
			break;
	}
	return (struct symbol){ 0 };
}

void *loaded_function(const char *name)
{
	return loaded_symbol(name, false).address;
}

struct symbol loaded_variable(const char *name)
{
	return loaded_symbol(name, true);
}

bool next_is_libc(enum wrapped_call call)
{
	return next_definition(call) && defined_by_libc[call];
}
