/*
 * What a host sends back: through the recorder into a recording, and on through the join to a
 * report. It is also put in the recording unchecked, as a forged file would have it.
 */
#include "fuzz.h"

#include <sys/mman.h>

#include "base/io/file.h"
#include "capture/sources/spans/remote.h"
#include "store/reader.h"

#define CALL_NS (300 * MILLISECOND)

/* Returns when its ssh has ended. */
static struct remote_call make_call(struct tracker *tracker, const struct tracked *worker,
				    const char *host)
{
	struct tracked *ssh =
		tracker_start_process(tracker, (pid_t)tracker->last_track + 1, worker, 0, true);

	tracker_advance(tracker, tracker->now_ns + CALL_NS);
	tracker_reap(tracker, worker, ssh, 0, USAGE_UNKNOWN, UNKNOWN);
	return (struct remote_call){ worker, input_choice(4) ? 1 : NO_SPAN, bytes_of(host),
				     tracker->now_ns, CALL_NS };
}

static void send_back(struct tracker *tracker, struct remote_call call, struct bytes input)
{
	AUTO(buffer_deinit) struct buffer file = { 0 };
	AUTO_CLOSE int fd = memfd_create("answer", 0);

	if (reader_recognises(input))
		buffer_append(&file, input.data, input.size);
	else
		frame_records(input, &file);
	REQUIRE(file_write_all(fd, buffer_bytes(&file)));
	remote_store(tracker, &call, fd);
}

static void forge(struct tracker *tracker, struct remote_call call, struct bytes input)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	struct event event = tracker_event(tracker, EVENT_REMOTE_COMMAND, call.caller);

	buffer_append(&text, call.host.data, call.host.size + 1);
	buffer_append(&text, input.data, input.size);
	event.remote_command.call_ns = call.length_ns;
	event.text = buffer_bytes(&text);
	tracker_emit(tracker, &event);
}

void fuzz_remote(struct bytes input)
{
	const char *path;
	struct writer *writer = writer_create(scratch_emptied(&path), -1, "the recording");
	AUTO(masker_destroy_at) struct masker *masker = masker_create();
	struct event start = event_of(EVENT_JOB_START, 0, TRACK_JOB);
	struct tracker tracker;

	tracker_init(&tracker, writer, &(struct descendants){ 0 }, masker,
		     (enum argv_policy)input_choice(3), 0);
	start.job_start.sources = CAPTURE_PROBE | CAPTURE_REMOTE;
	start.job_start.cores = 2;
	tracker_emit(&tracker, &start);
	vector_push(&tracker.private_spans.nodes, (struct span_node){ 0 });
	const struct tracked *worker = tracker_start_process(&tracker, 1, NULL, 0, false);

	send_back(&tracker, make_call(&tracker, worker, "db1"), input);
	forge(&tracker, make_call(&tracker, worker, "db1"), input);
	tracker_emit_bare(&tracker, EVENT_JOB_END, NULL);
	REQUIRE(!writer_flush(writer));
	tracker_deinit(&tracker);
	writer_destroy(writer);
	report_on_file(path);
}
