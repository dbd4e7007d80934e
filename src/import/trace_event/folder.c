/* Tells the folders that are one trace: a build with clang's time traces, and tsc's. */
#include <dirent.h>
#include <fnmatch.h>

#include "base/containers/vector.h"
#include "base/io/folder.h"
#include "import/trace_event/clang_build.h"
#include "import/trace_event/clang_files.h"
#include "import/trace_event/trace_event.h"

static bool has_file(const char *folder, const char *name)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);

	return !access(path, F_OK);
}

/* With --build, it writes a trace for each project, and a legend. */
static bool is_tsc_folder(const char *path)
{
	return has_file(path, "legend.json") ||
	       (has_file(path, "trace.json") && has_file(path, "types.json"));
}

static int is_tsc_trace(const struct dirent *entry)
{
	return !fnmatch("trace*.json", entry->d_name, 0);
}

static struct error *open_tsc_folder(const char *folder, const struct open_options *options,
				     struct source **result)
{
	AUTO_FREE struct dirent **entries = NULL;
	size_t count = (size_t)max64(scandir(folder, &entries, is_tsc_trace, versionsort), 0);
	AUTO_FREE char **paths = xcalloc(count, sizeof(*paths));

	for (size_t i = 0; i < count; i++) {
		paths[i] = xasprintf("%s/%s", folder, entries[i]->d_name);
		free(entries[i]);
	}
	struct error *error =
		count ? trace_open_parts(paths, count, options, result)
		      : error_create(ERROR_FORMAT, "%s has tsc's legend.json, but no trace",
				     folder);

	for (size_t i = 0; i < count; i++)
		free(paths[i]);
	return error;
}

static bool is_build_folder(const char *path)
{
	return folder_exists(path) && clang_files_exist_at(path);
}

static bool is_folder(const char *path)
{
	return is_tsc_folder(path) || is_build_folder(path);
}

static struct error *open_folder(const char *path, const struct open_options *options,
				 struct source **result)
{
	if (is_tsc_folder(path))
		return open_tsc_folder(path, options, result);
	return is_build_folder(path) ? clang_build_open((char *const *)&path, 1, options, result)
				     : NULL;
}

static struct error *open_several(char *const *paths, size_t count,
				  const struct open_options *options, struct source **result)
{
	for (size_t i = 0; i < count; i++)
		if (clang_files_exist_at(paths[i]))
			return clang_build_open(paths, count, options, result);
	return NULL;
}

const struct folder_format trace_folder_format = {
	.name = "a compiler's traces",
	.is_run = true,
	.yields_to_recordings = true,
	.is_folder = is_folder,
	.open = open_folder,
	.open_several = open_several,
};
