#include "import/trace_event/clang_files.h"

#include <errno.h>
#include <fts.h>

#include "base/bytes.h"
#include "import/importer.h"
#include "import/trace_event/clang.h"

void clang_files_deinit(struct clang_files *files)
{
	vector_for_each(file, &files->all)
		free(file->path);
	vector_deinit(&files->all);
}

static bool starts_as_trace(const char *path)
{
	struct bytes start;
	struct input *input = importer_peek(path, &start);
	bool is_one = clang_trace_may_start(start);

	input_destroy(input);
	return is_one;
}

bool clang_file_is_expected(const char *path)
{
	AUTO_FREE char *object = xasprintf("%.*s.o", BYTES(clang_unit_name(bytes_of(path))));

	return !access(object, F_OK) || starts_as_trace(path);
}

static FTS *walk_from(const char *path)
{
	return fts_open((char *const[]){ (char *)path, NULL },
			FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);
}

/* The next JSON file, or folder that cannot be listed; or the path itself, if it is no folder. */
static const FTSENT *next_candidate(FTS *walk)
{
	for (FTSENT *entry; walk && (entry = fts_read(walk));) {
		struct bytes name = bytes_of(entry->fts_name);

		/* There CMake only asks the compiler what it is. */
		if (entry->fts_info == FTS_D && entry->fts_level &&
		    text_starts_with(name, "CompilerId"))
			fts_set(walk, entry, FTS_SKIP);
		if (entry->fts_info == FTS_D || entry->fts_info == FTS_DP)
			continue;
		if (!entry->fts_level || entry->fts_info == FTS_DNR ||
		    text_starts_with(text_after(name, clang_unit_name(name).size), ".json"))
			return entry;
	}
	if (walk)
		fts_close(walk);
	return NULL;
}

bool clang_files_exist_at(const char *path)
{
	FTS *walk = walk_from(path);

	for (const FTSENT *entry; (entry = next_candidate(walk));) {
		if (starts_as_trace(entry->fts_path)) {
			fts_close(walk);
			return true;
		}
	}
	return false;
}

static int by_path(const void *left, const void *right)
{
	return strcmp(((const struct clang_file *)left)->path,
		      ((const struct clang_file *)right)->path);
}

/* The size of the folders that all the paths start with. */
static size_t shared_prefix_size(char *const *paths, size_t count)
{
	size_t size = strlen(paths[0]);

	/* One folder is all prefix, so that two builds have the same names for their units. */
	if (count == 1)
		return size + !text_ends_with(bytes_of(paths[0]), "/");
	for (size_t i = 1; i < count; i++)
		while (strncmp(paths[0], paths[i], size) != 0)
			size--;
	while (size && paths[0][size - 1] != '/')
		size--;
	return size;
}

struct error *clang_files_list(struct clang_files *files, char *const *paths, size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		if (access(paths[i], F_OK))
			return error_from_errno(errno, "cannot open %s", paths[i]);
		FTS *walk = walk_from(paths[i]);

		for (const FTSENT *entry; (entry = next_candidate(walk));)
			vector_push(&files->all, (struct clang_file){ xstrdup(entry->fts_path),
								      !entry->fts_level,
								      entry->fts_info == FTS_DNR });
	}
	vector_sort(&files->all, by_path);
	vector_for_each(file, &files->all) {
		if (kept && !by_path(file, &files->all.items[kept - 1]))
			free(file->path);
		else
			files->all.items[kept++] = *file;
	}
	files->all.count = kept;
	files->prefix_size = shared_prefix_size(paths, count);
	return NULL;
}
