/* Tells ACRN's files and folders from others. */
#include <libgen.h>
#include <sys/stat.h>

#include "base/bytes.h"
#include "import/acrn/acrn.h"
#include "import/acrn/files.h"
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

	return is_known(acrn_cpu_named(text_basename(bytes_of(path)).data)) &&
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
