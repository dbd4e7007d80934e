/*
 * Finds the definitions that our wrappers hide, as dlsym(RTLD_NEXT) would. dlsym itself takes a
 * lock, clears dlerror(), and before glibc 2.34 lives in a library that the job may not have
 * loaded. Also binds the entries; see entry.h.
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
	const ElfW(Verdef) * version_names;
	const char *names;
	const uint32_t *gnu_hash;
	const uint32_t *sysv_hash;
	bool wants_old_version;
	bool wants_variable;
	const ElfW(Sym) * found;
};

/* Whose a function is, which tells whether it has libc's signature. */
enum owner {
	OWNER_NONE,
	OWNER_LIBC,
	OWNER_INTERPOSER, /* it stands in for libc's */
	OWNER_STRANGER,	  /* it only has the same name */
};

struct definition {
	void *address;
	enum owner owner;
	bool is_indirect; /* `address` is that of an ifunc's resolver */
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
const struct link_map *first_object(void)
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
		else if (entry->d_tag == DT_VERDEF)
			symbols.version_names = address;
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
	bool is_variable = ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT;
	bool is_old = symbols->versions && symbols->versions[index] & VERSION_IS_NOT_DEFAULT;

	if (symbol->st_shndx == SHN_UNDEF || is_variable != symbols->wants_variable ||
	    ELF64_ST_TYPE(symbol->st_info) == STT_TLS ||
	    ELF64_ST_BIND(symbol->st_info) == STB_LOCAL || is_old != symbols->wants_old_version ||
	    !string_equals(symbols->names + symbol->st_name, name))
		return NULL;
	symbols->found = symbol;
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

/* The version of the symbol that was found, or NULL if it has none that the loader heeds. */
static const char *version_found(const struct symbols *symbols)
{
	const ElfW(Verdef) *version = symbols->version_names;

	if (!version || !symbols->versions || !libc_is_gnu())
		return NULL;
	int index = symbols->versions[symbols->found - symbols->table] & ~VERSION_IS_NOT_DEFAULT;

	while (version->vd_ndx != index && version->vd_next)
		version = (const void *)((const char *)version + version->vd_next);
	const ElfW(Verdaux) *name = (const void *)((const char *)version + version->vd_aux);

	return version->vd_ndx == index && index > VER_NDX_GLOBAL ? symbols->names + name->vda_name
								  : NULL;
}

static bool is_libc(struct symbols symbols)
{
	symbols.wants_old_version = false;
	return look_up(&symbols, "__libc_start_main") && look_up(&symbols, "__errno_location");
}

/* Imports come before the symbols that a GNU hash covers. */
static bool imports_dlsym(const struct symbols *symbols)
{
	const uint32_t *hash = symbols->gnu_hash ?: symbols->sysv_hash;

	for (uint32_t i = 0; hash && i < hash[1]; i++) {
		const char *name = symbols->names + symbols->table[i].st_name;

		if (string_equals(name, "dlsym") || string_equals(name, "dlvsym"))
			return true;
	}
	return false;
}

/* Preloads come before libc, and no object before them has asked for them. */
static bool is_preloaded(const struct link_map *object)
{
	const char *file = object->l_name;

	for (const char *at = file; *at; at++)
		file = *at == '/' ? at + 1 : file;
	for (const struct link_map *other = object->l_prev; other; other = other->l_prev) {
		struct symbols symbols = symbols_of(other);

		if (is_libc(symbols))
			return false;
		for (const ElfW(Dyn) *entry = other->l_ld; entry && entry->d_tag != DT_NULL;
		     entry++)
			if (entry->d_tag == DT_NEEDED &&
			    (string_equals(symbols.names + entry->d_un.d_val, file) ||
			     string_equals(symbols.names + entry->d_un.d_val, object->l_name)))
				return false;
	}
	return true;
}

/* A sanitizer's runtime, or a preload that looks up what it hides, as libfaketime does. */
static bool is_interposer(const struct link_map *object, struct symbols symbols)
{
	symbols.wants_old_version = false;
	return look_up(&symbols, "__sanitizer_set_report_path") ||
	       (imports_dlsym(&symbols) && is_preloaded(object));
}

/* A function with a version of its library's own is passed over, as no caller of ours means it. */
static struct definition definition_in(const struct link_map *object, struct symbols *symbols,
				       const char *name)
{
	void *address = look_up(symbols, name);

	if (!address)
		return (struct definition){ 0 };
	const char *version = version_found(symbols);
	bool is_indirect = ELF64_ST_TYPE(symbols->found->st_info) == STT_GNU_IFUNC;

	if (version && (is_indirect || !string_after(version, "GLIBC_")))
		return (struct definition){ 0 };
	if (version || is_libc(*symbols))
		return (struct definition){ address, OWNER_LIBC };
	if (!is_indirect && is_interposer(object, *symbols))
		return (struct definition){ address, OWNER_INTERPOSER };
	return (struct definition){ address, OWNER_STRANGER, is_indirect };
}

static void **target_of(const struct entry *entry)
{
	return (void **)((uintptr_t)entry + entry->target);
}

static void *wrapper_of(const struct entry *entry)
{
	return (void *)((uintptr_t)entry + entry->wrapper);
}

#define DEFINE_PLAIN_ENTRY(name)              \
	EXPORT_ENTRY(#name, "wrapped_" #name) \
	extern const struct entry entry_of_##name __attribute__((visibility("hidden")));
PLAIN_CALLS(DEFINE_PLAIN_ENTRY)
#ifdef __x86_64__
/* It got a second version when it moved from librt into libc. */
EXPORT_VERSIONED_ENTRY("clock_nanosleep", "17", "@GLIBC_2.17", "wrapped_clock_nanosleep")
#endif

/* All at once, so that forked children inherit the answers. Racing threads store equal values. */
static void resolve_all(void)
{
#define AS_STRING(name) #name,
	static const char names[][16] = { WRAPPED_CALLS(AS_STRING) };
	enum owner owners[WRAPPED_CALL_COUNT] = { 0 };
	bool has_stranger = false, is_past_libc = false;

	/* Stopping at libc keeps us off objects that dlclose() could be removing. */
	for (const struct link_map *object = own_object()->l_next; object && !is_past_libc;
	     object = object->l_next) {
		struct symbols symbols = symbols_of(object);

		is_past_libc = is_libc(symbols);
		for (int call = 0; call < WRAPPED_CALL_COUNT; call++) {
			if (owners[call])
				continue;
			struct definition found = definition_in(object, &symbols, names[call]);

			if (found.owner == OWNER_STRANGER) {
				has_stranger = true;
			} else if (found.owner) {
				owners[call] = found.owner;
				defined_by_libc[call] = found.owner == OWNER_LIBC;
				definitions[call] = found.address;
			}
		}
	}
#define BIND_TO_WRAPPER(name) *target_of(&entry_of_##name) = wrapper_of(&entry_of_##name);
	if (!has_stranger) {
		PLAIN_CALLS(BIND_TO_WRAPPER)
	}
	atomic_store_explicit(&resolved, true, memory_order_release);
}

void *next_definition(enum wrapped_call call)
{
	if (!atomic_load_explicit(&resolved, memory_order_acquire))
		resolve_all();
	return definitions[call];
}

enum search {
	SEARCH_CURRENT,
	SEARCH_OLD,	  /* none of the calls that we wrap has more than one old version */
	SEARCH_STRANGERS, /* as well */
};

/* This goes past libc only for what libc lacks, as one before 2.34 lacks sem_wait(). */
static struct definition find_after_us(const char *name, enum search search)
{
	for (const struct link_map *object = own_object()->l_next; object;
	     object = object->l_next) {
		struct symbols symbols = symbols_of(object);

		for (int is_fallback = 0; is_fallback < 2; is_fallback++) {
			symbols.wants_old_version = is_fallback != (search == SEARCH_OLD);
			struct definition found = definition_in(object, &symbols, name);

			if (found.owner &&
			    (found.owner != OWNER_STRANGER || search == SEARCH_STRANGERS))
				return found;
		}
	}
	return (struct definition){ 0 };
}

void *next_old_definition(const char *name)
{
	return find_after_us(name, SEARCH_OLD).address;
}

static long missing_function(void)
{
	errno = ENOSYS;
	return -1;
}

void *next_find(void **found, const char *name)
{
	void *address = find_after_us(name, SEARCH_CURRENT).address;
	char plain[32];

	/* musl has no open64(), and but for ours its loader would have given the caller open(). */
	if (!address && string_find(name, string_length(name), "64")) {
		string_put(plain, name)[-2] = '\0';
		address = find_after_us(plain, SEARCH_CURRENT).address;
	}
	return *found = address ?: (void *)missing_function;
}

__asm__(".pushsection .text\n.globl entry_bind_and_jump\n.hidden "
	"entry_bind_and_jump\n" ASSEMBLY_FUNCTION("entry_bind_and_jump",
						  ENTRY_BIND_AND_JUMP) ".popsection\n");

void *entry_bind(const struct entry *entry)
{
	struct definition next = find_after_us(entry->name, SEARCH_STRANGERS);

	if (next.is_indirect)
		next.address = ((void *(*)(uint64_t))next.address)(measure_auxiliary(AT_HWCAP));
	return *target_of(entry) = next.owner == OWNER_STRANGER ? next.address : wrapper_of(entry);
}

static struct symbol loaded_symbol(const char *name, bool is_variable)
{
	for (const struct link_map *object = first_object(); object; object = object->l_next) {
		struct symbols symbols = symbols_of(object);

		symbols.wants_variable = is_variable;
		void *address = look_up(&symbols, name);

		if (address)
			return (struct symbol){ address, symbols.found->st_size };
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
