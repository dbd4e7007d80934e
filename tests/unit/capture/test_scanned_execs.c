#include <fcntl.h>

#include "capture/sources/proc/source.h"
#include "support/support.h"

#define PID 100

static void scan(struct sources *sources, bool is_new_image)
{
	const struct process_reading reading = { .pid = PID,
						 .stat.has_execed = true,
						 .is_new_image = is_new_image };

	proc_track_reading(sources, READING_PROCESS,
			   (struct bytes){ (const char *)&reading, sizeof(reading) });
}

static void test_an_exec_that_a_scan_fell_in_counts_once(void **state)
{
	AUTO_CLOSE int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
	struct writer *writer = writer_create(nowhere, -1, "nowhere");
	const struct bytes argv = { "sleep", sizeof("sleep") };
	AUTO(tracker_deinit) struct tracker tracker;
	struct sources sources = { .tracker = &tracker };

	tracker_init(&tracker, writer, &(struct descendants){ 0 }, NULL, ARGV_FULL, 0);
	proc_track_begin(&sources, NULL);
	struct tracked *process = tracker_start_process(&tracker, PID, NULL, 0, true);

	tracker_begin_exec(&tracker, process, argv, false);
	scan(&sources, false);
	tracker_argv(&tracker, process, argv, ARGV_PROBE);
	scan(&sources, true);
	assert_int_equal(process->exec_count, 1);
	assert_true(process->has_probe);

	scan(&sources, true); /* by a raw system call */
	assert_int_equal(process->exec_count, 2);
	writer_destroy(writer);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		test_an_exec_that_a_scan_fell_in_counts_once) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
