/*
 * Imports a perf.data: the samples of `perf record`, or the counts of `perf stat record`.
 *
 * `perf record --threads` and `--kcore` write a folder, whose file `data` is a perf.data. With
 * --threads, the records of each CPU are beside it in data.0, data.1 and so on, with no header.
 * Any of them may have been compressed since, and have ".gz" or ".zst" after its name.
 */
#include "import/perf_data/perf_data.h"

#include <dirent.h>
#include <errno.h>
#include <linux/perf_event.h>

#include "base/bytes.h"
#include "base/io/folder.h"
#include "base/system/rlimit.h"
#include "import/detect.h"

#define HEADER_NAME "data"

static struct bytes without_compression_suffix(struct bytes name)
{
	return text_without_suffix(text_without_suffix(name, ".gz"), ".zst");
}

/* UNKNOWN unless it is the name of a numbered file. */
static int64_t number_named(struct bytes name)
{
	name = without_compression_suffix(name);
	return text_equals(text_take_until(&name, '.'), HEADER_NAME) ? text_to_number(name)
								     : UNKNOWN;
}

static char *folder_of(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? xasprintf("%.*s", (int)(slash - path), path) : xstrdup(".");
}

static bool holds_perf_data(const char *path)
{
	struct bytes start;
	struct input *input = importer_peek(path, &start);
	bool is_one = perf_file_recognises(start);

	input_destroy(input);
	return is_one;
}

static int is_part(const struct dirent *entry)
{
	return is_known(number_named(bytes_of(entry->d_name)));
}

/* A folder of runs may have one that is called "data" too, but has none of these beside it. */
static bool is_perfs_other_file(const struct dirent *entry)
{
	return is_part(entry) || !strcmp(entry->d_name, "kcore_dir");
}

/* The path of its `data`, which the caller frees; NULL if `path` is no such folder. */
static char *perf_folder_header(const char *path)
{
	static const char *const suffixes[] = { "", ".gz", ".zst" };
	struct bytes folder = text_without_suffix(bytes_of(path), "/");

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		char *header = xasprintf("%.*s/" HEADER_NAME "%s", BYTES(folder), suffixes[i]);

		if (holds_perf_data(header) && folder_has(path, is_perfs_other_file))
			return header;
		free(header);
	}
	return NULL;
}

static bool perf_is_folder(const char *path)
{
	AUTO_FREE char *header = perf_folder_header(path);

	return header;
}

static bool perf_is_in_folder(const char *path)
{
	AUTO_FREE char *folder = folder_of(path);

	return is_known(number_named(text_basename(bytes_of(path)))) && perf_is_folder(folder);
}

static struct error *open_folder(const char *path, const struct open_options *options,
				 struct source **result)
{
	AUTO_FREE char *header = perf_folder_header(path);
	struct open_options of_header = *options;

	of_header.name = header;
	return header ? source_open_path(header, &of_header, result) : NULL;
}

static const struct folder_format folder_format = {
	.name = "perf's records",
	.is_run = true,
	.is_folder = perf_is_folder,
	.is_in_folder = perf_is_in_folder,
	.open = open_folder,
};

/* `next` is the last part's number plus one. A compressed copy may lie beside its original. */
static struct error *open_part(struct perf_file *file, const char *folder, const char *name,
			       int64_t *next)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
	int64_t number = number_named(bytes_of(name));
	struct input *input = NULL;

	if (number < *next)
		return NULL;
	struct error *error = input_open_regular(path, &input);

	if (!error)
		vector_push(&file->parts, perf_stream_over(input));
	file->missing_parts += number - *next;
	*next = add_known(number, 1);
	return error;
}

/* Opens the numbered files, if the header says there are some. Its input's name is its path. */
static struct error *open_parts(struct perf_file *file)
{
	if (!(file->features >> FEATURE_DIR_FORMAT & 1) || file->stream.damage)
		return NULL;
	const char *path = input_name(file->stream.input);
	bool is_in_place =
		text_equals(without_compression_suffix(text_basename(bytes_of(path))), HEADER_NAME);
	AUTO_FREE char *folder = folder_of(path);
	AUTO_FREE struct dirent **entries = NULL;
	int count = is_in_place ? scandir(folder, &entries, is_part, versionsort) : 0;
	struct error *error = count < 0 ? error_from_errno(errno, "cannot list %s", folder) : NULL;
	int64_t next = 0;

	rlimit_raise(RLIMIT_NOFILE);
	for (int i = 0; i < count; i++) {
		error = error ?: open_part(file, folder, entries[i]->d_name, &next);
		free(entries[i]);
	}
	if (error || count)
		return error;
	return error_advise(
		error_create(ERROR_FORMAT,
			     "%s is only the header of what `perf record --threads` wrote: the "
			     "samples are in data.0, data.1 and so on",
			     path),
		"Name the folder that has them all.");
}

static bool takes_samples(const struct perf_file *file)
{
	vector_for_each(event, &file->events)
		if (event->layout.fixed_period &&
		    event->layout.sample_type & (PERF_SAMPLE_IP | PERF_SAMPLE_TID))
			return true;
	return false;
}

static struct error *create(struct input *input, struct source **result)
{
	struct perf_file file;
	struct error *error = perf_file_init(&file, input) ?: open_parts(&file);

	if (error) {
		perf_file_deinit(&file);
		return error;
	}
	if (!takes_samples(&file))
		return perf_counts_create(file, result);
	*result = perf_samples_create(file);
	return NULL;
}

const struct importer perf_data_importer = {
	.name = "a perf.data",
	.recognises = perf_file_recognises,
	.create = create,
	.folder = &folder_format,
};
