#include "cli/input/files.h"

#include <dirent.h>
#include <errno.h>

#include "base/bytes.h"
#include "base/io/folder.h"
#include "capture/destination/pending.h"
#include "cli/cli.h"
#include "import/detect.h"
#include "store/window_name.h"

/* Logs and reports may lie beside recordings, so only the best kind in a folder is taken. */
enum rank {
	RANK_ANY_FILE,
	RANK_RECORDING,
	RANK_WINDOW
};

void input_files_deinit(struct input_files *inputs)
{
	vector_for_each(file, &inputs->files)
		free(file->path);
	vector_deinit(&inputs->files);
}

/* FILE.old is a run that a later one replaced. */
static int may_be_input(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && !text_ends_with(bytes_of(entry->d_name), ".old");
}

static enum rank rank_of(const char *name)
{
	struct bytes stem = bytes_of(name);
	struct window_id id;

	if (text_ends_with(stem, ".gz") || text_ends_with(stem, ".zst"))
		stem.size = (size_t)(strrchr(name, '.') - name);
	AUTO_FREE char *plain = xasprintf("%.*s", BYTES(stem));

	if (window_name_parse(plain, &id))
		return RANK_WINDOW;
	return text_ends_with(stem, ".data") ? RANK_RECORDING : RANK_ANY_FILE;
}

static bool is_unfinished_window(const char *name)
{
	struct window_id id;

	return window_name_parse(name, &id) && id.state == WINDOW_UNFINISHED;
}

static bool is_folder(const char *path)
{
	return strcmp(path, "-") != 0 && folder_exists(path);
}

static struct error *add_folder(struct input_files *inputs, const char *folder)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(folder, &entries, may_be_input, versionsort);
	const char *slash = text_ends_with(bytes_of(folder), "/") ? "" : "/";
	size_t before = inputs->files.count;
	AUTO_FREE char *inner = NULL;
	const char *inner_format = NULL;
	enum rank best = RANK_ANY_FILE;

	if (count < 0)
		return error_from_errno(errno, "cannot list %s", folder);
	for (int i = 0; i < count; i++)
		best = (enum rank)max64(best, rank_of(entries[i]->d_name));
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;
		AUTO_FREE char *path = xasprintf("%s%s%s", folder, slash, name);
		const struct folder_format *format =
			is_folder(path) && rank_of(name) == best ? folder_format_of(path) : NULL;

		if (rank_of(name) == best && !is_unfinished_window(name) &&
		    (format ? format->is_run : !is_folder(path))) {
			vector_push(&inputs->files,
				    (struct merge_input){ xstrdup(path), best == RANK_WINDOW });
		} else if (format && !inner) {
			inner = xstrdup(path);
			inner_format = format->name;
		}
		free(entries[i]);
	}
	inputs->has_windows |= best == RANK_WINDOW;
	if (inputs->files.count > before)
		return NULL;
	if (best == RANK_WINDOW)
		return error_advise(
			error_create(ERROR_FORMAT, "%s has no finished window yet", folder),
			"Wait for the first to end. After a crash, start the agent again.");
	if (inner)
		return error_advise(
			error_create(ERROR_FORMAT, "%s holds folders of %s", folder, inner_format),
			"Name one of them, such as %s.", inner);
	return error_advise(error_create(ERROR_FORMAT, "the folder %s holds no runs", folder),
			    "Add one with `longpole run -o %s%s1.data -- COMMAND`.", folder, slash);
}

static bool is_recording(const struct dirent *entry)
{
	return may_be_input(entry) && rank_of(entry->d_name) != RANK_ANY_FILE;
}

static bool is_named_recording(const struct dirent *entry)
{
	return is_recording(entry) && strcmp(entry->d_name, DEFAULT_RECORDING) != 0;
}

/*
 * For a build's folder that holds recordings too. `run` leaves one wherever it is started, and that
 * is easier to name than a thousand traces. The user is told which was chosen.
 */
static bool choose_build(const struct folder_format *format, const char *folder)
{
	bool is_build = !format->sole_file && !folder_has(folder, is_named_recording);
	const char *other = is_build ? DEFAULT_RECORDING : format->sole_file;
	const char *slash = text_ends_with(bytes_of(folder), "/") ? "" : "/";
	struct error *warning = error_create(ERROR_FORMAT, "%s stands for %s, and not for %s",
					     folder, is_build ? format->name : "its recordings",
					     is_build ? "its recording" : format->name);

	cli_warn_and_destroy(
		other ? error_advise(warning, "To read that, name %s%s%s.", folder, slash, other)
		      : error_advise(warning, "To read those, name them or their subfolders."));
	return is_build;
}

static bool is_one_source(const char *folder)
{
	const struct folder_format *format = folder_format_of(folder);

	if (format && format->yields_to_recordings && folder_has(folder, is_recording))
		return choose_build(format, folder);
	return format;
}

struct error *input_files_add(struct input_files *inputs, const char *path)
{
	if (is_folder(path) && !is_one_source(path))
		return add_folder(inputs, path);
	vector_push(&inputs->files, (struct merge_input){ pending_resolve(path) ?: xstrdup(path) });
	return NULL;
}
