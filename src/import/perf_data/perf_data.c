#include "import/perf_data/perf_data.h"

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

struct error *perf_data_create(struct input *input, struct source **result)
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
