/* Turns what the probe saw of pytest's tests into spans. */
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "capture/sources/probe/source.h"
#include "capture/sources/spans/source.h"

/* Once a job has had so many tests, the brief ones are only counted. */
#define MOST_BRIEF_TESTS 50000
#define BRIEF_NS (10 * MILLISECOND)
/* That have ended, and whose starts are still in the queue. */
#define MOST_AWAITED 100000
#define LONGEST_NAME 1024
/* Closer readings of the CPU time would add nothing to the timeline. */
#define READING_INTERVAL MILLISECOND

/* A message in the course of a test. */
struct test_report {
	struct sources *sources;
	struct tracked *process;
	struct test_state *test;
	int64_t cpu_ns;
};

static uint64_t key_of(const struct wire_message *message)
{
	return wire_mix(wire_mix(0, message->pid), message->test.began_ns);
}

void probe_note_test(struct probe_source *probe, const struct wire_message *message)
{
	probe->test_count += message->test.phase == WIRE_TEST_SETUP;
	if (message->test.phase == WIRE_TEST_OVER && message->test.age_ns < BRIEF_NS &&
	    probe->test_count > MOST_BRIEF_TESTS && probe->brief_tests.count < MOST_AWAITED)
		map_put(&probe->brief_tests, key_of(message), 0);
}

/* About the span of one phase, where that of the call is the test's own. */
static void say(const struct test_report *report, enum span_verb verb, enum wire_test_phase phase,
		struct bytes attributes)
{
	struct span_line line = { verb, .time_ns = report->sources->tracker->now_ns,
				  .ago_ns = UNKNOWN, .cpu_ns = report->cpu_ns };

	/* No id of the job's own has a tab. */
	snprintf(line.id, sizeof(line.id), "\t%" PRIx64, report->test->number * 4 + phase);
	spans_source_apply(report->sources, report->process, &line, attributes);
}

#define LIST(text) ((struct bytes){ text, sizeof(text) })

static void open_span(const struct test_report *report, enum wire_test_phase phase,
		      struct bytes attributes)
{
	say(report, SPAN_BEGIN, phase, attributes);
	say(report, SPAN_JOIN, phase, NO_BYTES);
}

static void leave_phase(const struct test_report *report)
{
	if (report->test->phase != WIRE_TEST_CALL)
		say(report, SPAN_END, report->test->phase, NO_BYTES);
}

static void end_test(const struct test_report *report, struct bytes attributes)
{
	leave_phase(report);
	say(report, SPAN_END, WIRE_TEST_CALL, attributes);
	report->test->phase = WIRE_TEST_OVER;
}

/* It is masked before it is cut, since the masker would not know the half of a secret. */
static void append_attributes(struct tracker *tracker, struct bytes id, struct buffer *out)
{
	AUTO(buffer_deinit) struct buffer name = { 0 };

	if (tracker->argv_policy == ARGV_FULL)
		buffer_append(&name, id.data, id.size);
	else
		mask_text(tracker->masker, TEXT_TEST_ID, id, &name);
	struct bytes kept = { buffer_string(&name),
			      (size_t)min64((int64_t)name.size, LONGEST_NAME) };

	while (kept.size && (kept.data[kept.size] & 0xc0) == 0x80) /* inside a character */
		kept.size--;
	const char *file_end = memmem(kept.data, kept.size, "::", 2);

	buffer_printf(out, "name=%.*s%s%c", BYTES(kept), kept.size < name.size ? "…" : "", '\0');
	if (file_end)
		buffer_printf(out, "path=%.*s%c", (int)(file_end - kept.data), kept.data, '\0');
}

static void begin_test(const struct test_report *report, const struct wire_message *message,
		       struct bytes id)
{
	AUTO(buffer_deinit) struct buffer attributes = { 0 };
	struct probe_source *probe = report->sources->probe;
	struct tracker *tracker = report->sources->tracker;

	if (report->test->phase != WIRE_TEST_OVER)
		end_test(report, NO_BYTES);
	if (map_get(&probe->brief_tests, key_of(message)) != NO_ID) {
		probe->dropped_tests++;
		return;
	}
	report->test->phase = WIRE_TEST_SETUP;
	report->test->began_ns = message->test.began_ns;
	report->test->number = ++probe->last_test_number;
	buffer_printf(&attributes, "kind=test%c", '\0');
	if (id.size && tracker_may_name_for(tracker, report->process))
		append_attributes(tracker, id, &attributes);
	open_span(report, WIRE_TEST_CALL, buffer_bytes(&attributes));
	open_span(report, WIRE_TEST_SETUP, LIST("kind=phase\0name=setup"));
}

static void go_on(const struct test_report *report, int64_t phase)
{
	if (phase == WIRE_TEST_OVER || phase == WIRE_TEST_FAILED) {
		end_test(report, phase == WIRE_TEST_FAILED ? LIST("status=failed") : NO_BYTES);
		return;
	}
	if (phase <= report->test->phase || phase > WIRE_TEST_TEARDOWN)
		return;
	leave_phase(report);
	if (phase == WIRE_TEST_TEARDOWN && report->test->phase == WIRE_TEST_SETUP)
		say(report, SPAN_SET, WIRE_TEST_CALL, LIST("called=0"));
	if (phase == WIRE_TEST_TEARDOWN)
		open_span(report, WIRE_TEST_TEARDOWN, LIST("kind=phase\0name=teardown"));
	report->test->phase = (enum wire_test_phase)phase;
}

bool probe_track_test(struct sources *sources, struct tracked *process,
		      const struct wire_message *message, struct bytes text)
{
	struct tracker *tracker = sources->tracker;
	struct probe_state *state = tracker_state(tracker, process, CAPTURE_PROBE);
	struct test_state *test = &state->test;
	const struct test_report report = { sources, process, test,
					    max64(message->cpu_ns, UNKNOWN) };

	if (!sources->spans)
		return false;
	if (message->test.phase == WIRE_TEST_SETUP)
		begin_test(&report, message, text_take_until(&text, '\0'));
	else if (test->phase != WIRE_TEST_OVER && test->began_ns == message->test.began_ns)
		go_on(&report, message->test.phase);
	if (message->test.phase == WIRE_TEST_OVER)
		map_remove(&sources->probe->brief_tests, key_of(message));
	if (tracker->now_ns - test->read_ns < READING_INTERVAL)
		return false;
	test->read_ns = tracker->now_ns;
	return true;
}
