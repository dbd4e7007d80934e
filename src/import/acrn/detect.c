/* Tells ACRN's files and folders from others. */
#include <libgen.h>

#include "base/bytes.h"
#include "import/acrn/acrn.h"
#include "import/acrn/files.h"
#include "import/acrn/record.h"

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

/* It allows for some damage, and for a user's own records among the hypervisor's. */
bool acrn_recognises(struct bytes start)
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

bool acrn_is_folder(const char *path)
{
	AUTO(acrn_file_list_deinit) acrn_file_list files = acrn_list_folder(path);
	bool has_trace = false, has_other = false;

	vector_for_each(file, &files) {
		struct input *input = NULL;
		struct bytes start = { 0 };

		/* Reading the trace will report this. */
		error_destroy(acrn_file_open(file, &input)
				      ?: input_peek(input, ACRN_BYTES_TO_RECOGNISE, &start));
		start.size = (size_t)min64((int64_t)start.size, ACRN_BYTES_TO_RECOGNISE);
		has_trace |= acrn_recognises(start);
		has_other |= start.size > 0;
		input_destroy(input);
	}
	return has_trace || (files.count && !has_other);
}

bool acrn_is_in_folder(const char *path)
{
	AUTO_FREE char *copy = xstrdup(path);

	return is_known(acrn_cpu_named(text_basename(bytes_of(path)).data)) &&
	       acrn_is_folder(dirname(copy));
}
