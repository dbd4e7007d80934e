#include "symbols/elf/search.h"

#include <dlfcn.h>
#include <fts.h>

#include "base/bytes.h"
#include "base/io/file.h"

struct query {
	enum wanted_file wanted;
	const char *path;
	const struct build_id *id;
};

static bool is_wanted(const struct query *query, int fd)
{
	AUTO(elf_file_deinit) struct elf_file file;
	GElf_Shdr header;

	if (!elf_file_init(&file, fd) || !build_id_matches(&file.build_id, query->id))
		return false;
	if (query->wanted == WANT_DEBUG_INFO)
		return elf_file_section(&file, ".debug_info").size;
	for (Elf_Scn *section = NULL; (section = elf_file_next_section(&file, section, &header));) {
		if (query->wanted == WANT_SYMBOLS
			    ? header.sh_type == SHT_SYMTAB
			    : header.sh_type == SHT_PROGBITS && header.sh_flags & SHF_EXECINSTR)
			return true;
	}
	return false;
}

static int kept_if_wanted(const struct query *query, int fd)
{
	if (fd >= 0 && !is_wanted(query, fd))
		close_at(&fd);
	return fd;
}

static int open_by_id(const struct query *query, const char *folder, const char *ending)
{
	AUTO_FREE char *path = xasprintf("%s/.build-id/%.2s/%s%s", folder, query->id->text,
					 query->id->text + 2, ending);

	return kept_if_wanted(query, file_open_regular(path, 0));
}

/* A file anywhere below the folder, whose name starts with that of the binary. */
static int open_by_name(const struct query *query, const char *folder)
{
	struct bytes name = text_basename(bytes_of(query->path));
	FTS *walk = fts_open((char *[]){ (char *)folder, NULL },
			     FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);
	int fd = -1;

	for (const FTSENT *entry; walk && fd < 0 && (entry = fts_read(walk));)
		if (!strncmp(entry->fts_name, name.data, name.size) || entry->fts_level <= 1)
			fd = kept_if_wanted(query, file_open_regular(entry->fts_path, 0));
	if (walk)
		fts_close(walk);
	return fd;
}

static int open_in_perf_cache(const struct query *query)
{
	AUTO_FREE char *folder = xasprintf("%s/.debug", getenv("HOME") ?: "");
	int fd = open_by_id(query, folder, "/elf");

	return fd >= 0 ? fd : open_by_id(query, folder, "/vdso");
}

/* The library is loaded on demand: it brings libcurl, which would slow every start. */
static int download(const struct query *query)
{
	const char *servers = getenv("DEBUGINFOD_URLS");
	void *library = servers && *servers ? dlopen("libdebuginfod.so.1", RTLD_LAZY) : NULL;

	if (!library)
		return -1;
	void *(*begin)(void) = dlsym(library, "debuginfod_begin");
	void (*end)(void *) = dlsym(library, "debuginfod_end");
	int (*find)(void *, const char *, int, char **) =
		dlsym(library, query->wanted == WANT_CODE ? "debuginfod_find_executable"
							  : "debuginfod_find_debuginfo");
	void *client = begin && end && find ? begin() : NULL;
	int fd = client ? find(client, query->id->text, 0, NULL) : -1;

	if (client)
		end(client);
	return kept_if_wanted(query, fd < 0 ? -1 : fd);
}

int symbol_search_open(const struct symbol_search *search, enum wanted_file wanted,
		       const char *path, const struct build_id *id)
{
	struct query query = { wanted, path, id };
	int fd = -1;

	if (strlen(id->text) < 4)
		return -1;
	for (char *const *folder = search->folders; fd < 0 && folder && *folder; folder++) {
		fd = open_by_id(&query, *folder, ".debug");
		if (fd < 0)
			fd = open_by_name(&query, *folder);
	}
	if (fd < 0)
		fd = open_by_id(&query, SYSTEM_DEBUG_FOLDER, ".debug");
	if (fd < 0 && search->looks_everywhere)
		fd = open_in_perf_cache(&query);
	return fd < 0 && search->looks_everywhere ? download(&query) : fd;
}
