#include "support/support.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/bytes.h"
#include "import/detect.h"
#include "store/budget.h"

#define ROOT 1
#define FLOOD 60000

struct recording {
	int fd;
	struct budget budget;
	int64_t added[EVENT_KIND_END], kept[EVENT_KIND_END];
	int64_t open_waits, dropped, root_status;
	track_id last_track;
};

static void add(struct recording *recording, enum event_kind kind, track_id track, int64_t first)
{
	struct event event = event_of(kind, 0, track);

	event.values[0] = first;
	event.values[1] = 9;
	event.values[EVENT_MAX_VALUES - 1] = INT64_MAX; /* so that few fill a share */
	writer_add(recording->budget.writer, &event);
	recording->added[kind]++;
}

static void begin(struct recording *recording)
{
	*recording = (struct recording){ memfd_create("budget", 0) };
	recording->budget.writer =
		writer_create_raw(recording->fd, "budget", budget_admit, &recording->budget);
	add(recording, EVENT_JOB_START, TRACK_JOB, 0);
	add(recording, EVENT_PROCESS_START, ROOT, UNKNOWN);
}

static void count(struct recording *recording, const struct event *event)
{
	recording->kept[event->kind]++;
	if (event->kind == EVENT_PROCESS_START)
		recording->last_track = event->track;
	assert_true(event->track <= recording->last_track);
	if (event->kind == EVENT_WAIT)
		recording->open_waits += event->wait.reason == WAIT_UNKNOWN ? -1 : 1;
	if (event->kind == EVENT_REAP)
		assert_true(event->reap.child <= recording->last_track);
	if (event->kind == EVENT_REAP && event->reap.child == ROOT)
		recording->root_status = event->reap.status;
	if (event->kind == EVENT_GAP && text_starts_with(event->text, "detail_dropped"))
		recording->dropped += event->gap.count;
}

/* Whatever came before, the end is there, and the gap counts all that is missing. */
static void end_and_read(struct recording *recording)
{
	struct source *source;
	struct batch batch;
	int64_t missing = 0;

	add(recording, EVENT_REAP, TRACK_JOB, ROOT);
	add(recording, EVENT_JOB_END, TRACK_JOB, 0);
	assert_null(writer_flush(recording->budget.writer));
	writer_destroy(recording->budget.writer);
	budget_deinit(&recording->budget);
	assert_true(lseek(recording->fd, 0, SEEK_CUR) <= 4 * MIB);
	lseek(recording->fd, 0, SEEK_SET);
	assert_null(source_open_fd(recording->fd, "budget", &source));
	do {
		assert_null(source->read(source, &batch));
		for (size_t i = 0; i < batch.count; i++)
			count(recording, &batch.events[i]);
	} while (batch.count);
	source_destroy(source);
	for (int kind = 0; kind < EVENT_KIND_END; kind++)
		missing += max64(recording->added[kind] - recording->kept[kind], 0);
	assert_true(missing > 0);
	assert_int_equal(recording->dropped, missing);
	assert_int_equal(recording->kept[EVENT_JOB_END], 1);
	assert_int_equal(recording->root_status, 9);
}

static void test_samples_leave_room_for_later_waits(void **state)
{
	struct recording recording;

	begin(&recording);
	for (int i = 0; i < FLOOD; i++)
		add(&recording, EVENT_SAMPLE, ROOT, 1);
	add(&recording, EVENT_CALLS, ROOT, 1);
	end_and_read(&recording);
	assert_in_range(recording.kept[EVENT_SAMPLE], FLOOD / 2, FLOOD - 1);
	assert_int_equal(recording.kept[EVENT_CALLS], 1);
}

static void test_a_wait_that_was_kept_gets_its_end(void **state)
{
	struct recording recording;

	begin(&recording);
	add(&recording, EVENT_WAIT, ROOT, WAIT_CHILD);
	for (int i = 0; i < 2 * FLOOD; i++)
		add(&recording, EVENT_CALLS, ROOT, 1);
	add(&recording, EVENT_WAIT, ROOT, WAIT_UNKNOWN);
	add(&recording, EVENT_WAIT, ROOT, WAIT_TIMER);
	add(&recording, EVENT_WAIT, ROOT, WAIT_UNKNOWN);
	end_and_read(&recording);
	assert_int_equal(recording.kept[EVENT_WAIT], 2);
	assert_int_equal(recording.open_waits, 0);
}

static void test_processes_outlast_all_detail(void **state)
{
	struct recording recording;

	begin(&recording);
	for (track_id child = ROOT + 1; child < FLOOD; child++) {
		add(&recording, EVENT_PROCESS_START, child, ROOT);
		add(&recording, EVENT_SAMPLE, child, 1);
		add(&recording, EVENT_CALLS, child, 1);
		add(&recording, EVENT_REAP, ROOT, child);
	}
	for (int i = 0; i < FLOOD; i++)
		add(&recording, EVENT_EXIT, ROOT, 0);
	end_and_read(&recording);
	assert_true(recording.kept[EVENT_SAMPLE] < recording.kept[EVENT_CALLS]);
	assert_true(recording.kept[EVENT_CALLS] < recording.kept[EVENT_PROCESS_START]);
	assert_int_equal(recording.kept[EVENT_REAP], recording.kept[EVENT_PROCESS_START]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_samples_leave_room_for_later_waits),
		cmocka_unit_test(test_a_wait_that_was_kept_gets_its_end),
		cmocka_unit_test(test_processes_outlast_all_detail),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
