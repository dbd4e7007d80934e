/* Imports a perf.data: the samples of `perf record`, or the counts of `perf stat record`. */
#include <linux/perf_event.h>

#include "import/perf_data/counts.h"
#include "import/perf_data/folder.h"
#include "import/perf_data/samples.h"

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
	struct error *error = perf_file_init(&file, input) ?: perf_folder_open_parts(&file);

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
	.folder = &perf_folder_format,
};
