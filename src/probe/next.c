/*
 * Finds the definitions that our wrappers hide, as dlsym(RTLD_NEXT) would. dlsym itself takes a
 * lock, clears dlerror(), and before glibc 2.34 lives in a library that the job may not have
 * loaded.
 */
#include <link.h>

#include "probe/probe.h"

/* The loader's list of objects, as glibc and musl each publish it for debuggers. */
#pragma weak _r_debug
extern struct r_debug *_dl_debug_addr __attribute__((weak));

#define VERSION_IS_NOT_DEFAULT 0x8000

struct symbols {
	ElfW(Addr) base;
	const ElfW(Sym) * table;
	const ElfW(Half) * versions;
	const char *names;
	const uint32_t *gnu_hash;
	const uint32_t *sysv_hash;
	bool wants_old_version;
};

static void *definitions[WRAPPED_CALL_COUNT];
static bool defined_by_libc[WRAPPED_CALL_COUNT];
static atomic_bool resolved;

bool libc_is_gnu(void)
{
	return !&_dl_debug_addr;
}

static const struct link_map *own_object(void)
{
	const struct link_map *object = (libc_is_gnu() ? &_r_debug : _dl_debug_addr)->r_map;

	while (object->l_ld != _DYNAMIC)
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

static void *address_if_named(const struct symbols *symbols, uint32_t index, const char *name)
{
	const ElfW(Sym) *symbol = &symbols->table[index];
	bool is_old = symbols->versions && symbols->versions[index] & VERSION_IS_NOT_DEFAULT;

	if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC ||
	    is_old != symbols->wants_old_version ||
	    !string_equals(symbols->names + symbol->st_name, name))
		return NULL;
	return (void *)(symbols->base + symbol->st_value);
}

static void *look_up_by_hash(const struct symbols *symbols, const char *name)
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

static void *look_up(const struct symbols *symbols, const char *name)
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

bool next_is_libc(enum wrapped_call call)
{
	return next_definition(call) && defined_by_libc[call];
}
