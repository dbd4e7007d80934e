/* Tells ACRN's files and folders from others. The files in a folder are named after their CPUs. */
#include <dirent.h>
#include <libgen.h>
#include <sys/stat.h>

#include "base/bytes.h"
#include "import/acrn/acrn.h"
#include "import/acrn/record.h"
#include "import/importer.h"

static bool is_upstream_kind(struct acrn_record record)
{
	switch (acrn_id(record)) {
	case ACRN_SWITCH:
		return acrn_shape(record) == ACRN_TEXT;
	case ACRN_TIMER_ARMED:
	case ACRN_TIMER_FIRED:
	case ACRN_EXIT:
	case ACRN_ENTRY:
	case ACRN_INTERRUPT:
		return acrn_shape(record) == ACRN_TWO_WORDS;
	default:
		return false;
	}
}

/* A guess, since there is no header. It allows for some damage, and for a user's own records. */
static bool acrn_recognises(struct bytes start)
{
	struct cursor cursor = cursor_over(start);
	int sound = 0, unsound = 0, upstream = 0, rising = 0;
	int64_t last_tsc = 0;

	while (cursor.left >= ACRN_RECORD_SIZE) {
		struct acrn_record record = acrn_take_record(&cursor);

		if (!acrn_record_is_sound(record)) {
			unsound += !acrn_record_is_zero(record);
			continue;
		}
		sound++;
		upstream += is_upstream_kind(record);
		rising += record.tsc >= last_tsc;
		last_tsc = record.tsc;
	}
	return upstream && sound > unsound && 2 * rising >= sound;
}

/* UNKNOWN unless the name is such as "3", "3.gz" or "3.zst". */
static int64_t cpu_named(const char *name)
{
	struct bytes suffix = bytes_of(name);
	int64_t cpu = text_to_number(text_take_until(&suffix, '.'));

	return cpu < ACRN_CPU_LIMIT && (!suffix.size || text_is_one_of(suffix, "gz zst")) ? cpu
											  : UNKNOWN;
}

static int by_cpu(const void *left, const void *right)
{
	const struct acrn_file *a = left, *b = right;

	return compare64(a->cpu, b->cpu) ?: strcmp(a->path, b->path);
}

acrn_file_list acrn_list_folder(const char *path)
{
	acrn_file_list files = { 0 };
	DIR *folder = opendir(path);
	size_t kept = 0;

	if (!folder)
		return files;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		int64_t cpu = cpu_named(entry->d_name);

		if (is_known(cpu) && entry->d_type != DT_DIR)
			vector_push(&files, (struct acrn_file){
						    xasprintf("%s/%s", path, entry->d_name), cpu });
	}
	closedir(folder);
	vector_sort(&files, by_cpu);
	/* A compressed copy may lie beside its original. */
	vector_for_each(file, &files) {
		if (kept && files.items[kept - 1].cpu == file->cpu)
			free(file->path);
		else
			files.items[kept++] = *file;
	}
	files.count = kept;
	return files;
}

void acrn_file_list_deinit(acrn_file_list *files)
{
	vector_for_each(file, files)
		free(file->path);
	vector_deinit(files);
}

/* Whether one of its files that are named after CPUs holds a trace, or all are empty. */
static bool acrn_is_folder(const char *path)
{
	AUTO(acrn_file_list_deinit) acrn_file_list files = acrn_list_folder(path);
	bool has_trace = false, has_other = false;

	vector_for_each(file, &files) {
		struct bytes start;
		struct input *input = importer_peek(file->path, &start);

		has_trace |= acrn_recognises(start);
		has_other |= start.size > 0;
		input_destroy(input);
	}
	return has_trace || (files.count && !has_other);
}

static bool acrn_is_in_folder(const char *path)
{
	AUTO_FREE char *copy = xstrdup(path);

	return is_known(cpu_named(text_basename(bytes_of(path)).data)) &&
	       acrn_is_folder(dirname(copy));
}

/* An empty file has no first bytes to show what it is, any more than a folder does. */
static struct error *open_by_path(const char *path, const struct open_options *options,
				  struct source **result)
{
	struct stat status;

	if (stat(path, &status))
		return NULL;
	if (S_ISREG(status.st_mode)
		    ? !status.st_size && (options->allows_empty || acrn_is_in_folder(path))
		    : acrn_is_folder(path))
		*result = acrn_create_from_path(path);
	return NULL;
}

static const struct folder_format folder_format = {
	.name = "ACRN traces",
	.is_folder = acrn_is_folder,
	.is_in_folder = acrn_is_in_folder,
	.open = open_by_path,
};

const struct importer acrn_importer = {
	.name = "an ACRN trace",
	.recognises = acrn_recognises,
	.create = acrn_create,
	.folder = &folder_format,
};
