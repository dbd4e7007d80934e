#include "capture/counting/recording.h"

#include "base/text.h"
#include "capture/machine/cores.h"
#include "perf/count_events.h"
#include "privacy/mask.h"
#include "store/writer.h"

struct count_recording {
	struct destination destination;
	struct writer *writer;
	struct buffer argv;
	struct buffer text;
	bool has_begun;
	int64_t end_ns;
};

struct error *count_recording_create(const char *path, char *const *argv, warning_handler *warn,
				     struct count_recording **result)
{
	struct count_recording *recording = xcalloc(1, sizeof(*recording));
	struct destination *destination = &recording->destination;
	struct error *error = path ? destination_init(destination, path, false, warn)
				   : destination_init_scratch(destination);

	if (error) {
		count_recording_destroy(recording);
		return error;
	}
	recording->writer = writer_create(destination->fd, destination->copy_fd, destination->path);
	if (argv) {
		AUTO(masker_destroy_at) struct masker *masker = masker_create();

		text_append_list(&recording->text, argv);
		mask_text(masker, TEXT_ARGV, buffer_bytes(&recording->text), &recording->argv);
	}
	*result = recording;
	return NULL;
}

void count_recording_destroy(struct count_recording *recording)
{
	if (!recording)
		return;
	writer_destroy(recording->writer);
	destination_deinit(&recording->destination);
	buffer_deinit(&recording->argv);
	buffer_deinit(&recording->text);
	free(recording);
}

struct error *count_recording_add(struct count_recording *recording,
				  const struct longpole_counts *counts)
{
	struct event event = event_of(EVENT_JOB_START, 0, TRACK_JOB);

	if (!recording->has_begun) {
		event.job_start.unix_ns = longpole_counts_start_unix_ns(counts);
		event.job_start.cores = machine_cores();
		event.text = buffer_bytes(&recording->argv);
		writer_add(recording->writer, &event);
		recording->has_begun = true;
	}
	for (size_t i = 0; count_event_at(counts, i, recording->end_ns, &recording->text, &event);
	     i++) {
		if (event.kind == EVENT_COUNT)
			event.time = recording->end_ns =
				max64(recording->end_ns, event.count.end_ns);
		writer_add(recording->writer, &event);
	}
	return writer_flush(recording->writer);
}

struct error *count_recording_finish(struct count_recording *recording, int64_t status)
{
	struct event end = event_of(EVENT_JOB_END, recording->end_ns, TRACK_JOB);

	end.job_end.status = status;
	writer_add(recording->writer, &end);
	return writer_flush(recording->writer);
}

void count_recording_discard(struct count_recording *recording)
{
	destination_discard(&recording->destination);
}

const struct destination *count_recording_destination(const struct count_recording *recording)
{
	return &recording->destination;
}
