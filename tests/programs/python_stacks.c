/*
 * Starts a command and prints its Python stacks, as capture/sampling/runtime_reader.h gives them.
 *
 * python_stacks COMMAND...
 *
 * The command steers this by the lines that it prints, and gets a byte on its input as each is
 * done:
 *
 *   read COUNT   reads each thread of the command and its descendants COUNT times
 *   sleep COUNT  likewise, once all of them are asleep
 *   time COUNT   likewise, but prints only what a read took
 *   note         says that the command has loaded a library
 *   poll         starts polling
 *   watch        starts reading the main thread as fast as can be
 *
 * With $WATCH set, it watches from the moment of the exec.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/bytes.h"
#include "base/containers/map.h"
#include "base/units.h"
#include "capture/sampling/poller.h"
#include "capture/sampling/runtime_reader.h"
#include "capture/sources/proc/procfs.h"

#define INTERVAL_NS MILLISECOND

extern const struct runtime python_runtime;

struct driver {
	struct runtime_reader *reader;
	pid_t pid;
	int from_command, to_command;
	struct map noted;
	bool is_polling, is_watching;
};

static void print_stack(void *context, pid_t pid, pid_t tid, const char *thread_name,
			struct runtime_stack stack)
{
	printf("stack\t%d\t%d\t%d", pid, tid, stack.is_complete);
	for (struct runtime_frame frame; runtime_frame_take(&stack.frames, &frame);)
		printf("\t%.*s|%.*s|%u", BYTES(frame.function), BYTES(frame.file), frame.line);
	putchar('\n');
}

static void wait_until_asleep(pid_t pid, pid_t tid)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };

	/* Some calm in a row, since a thread also sleeps while it waits for the GIL. */
	for (int calm = 0; calm < 5 && procfs_read(pid, tid, "stat", &text); usleep(1000))
		calm = strstr(text.data, ") S ") ? calm + 1 : 0;
}

static void read_thread(struct driver *driver, pid_t pid, pid_t tid, int64_t count, bool is_timed)
{
	int64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	struct runtime_stack stack;

	for (int64_t i = 0; i < count; i++)
		if (runtime_reader_read(driver->reader, pid, tid, NULL, &stack) && !is_timed)
			print_stack(NULL, pid, tid, NULL, stack);
	if (is_timed)
		printf("time\t%.1f us\n",
		       ratio(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns, count * MICROSECOND));
}

static void note_child(struct driver *driver, pid_t parent, pid_t child)
{
	struct procfs_stat stat;

	if (map_get(&driver->noted, (uint64_t)child) != NO_ID)
		return;
	map_put(&driver->noted, (uint64_t)child, 0);
	runtime_reader_note_fork(driver->reader, parent, child);
	if (procfs_read_stat(child, &stat) && stat.has_execed)
		runtime_reader_note_program(driver->reader, child);
}

static void read_family(struct driver *driver, struct bytes verb, int64_t count)
{
	pid_list pids = { 0 }, tids = { 0 };

	vector_push(&pids, driver->pid);
	for (size_t i = 0; i < pids.count; i++) {
		pid_t pid = pids.items[i];
		size_t first_child = pids.count;

		tids.count = 0;
		procfs_list_threads(pid, &tids);
		vector_for_each(tid, &tids) {
			if (text_equals(verb, "sleep"))
				wait_until_asleep(pid, *tid);
			read_thread(driver, pid, *tid, count, text_equals(verb, "time"));
			procfs_list_children(pid, *tid, &pids);
		}
		for (size_t child = first_child; child < pids.count; child++)
			note_child(driver, pid, pids.items[child]);
	}
	vector_deinit(&pids);
	vector_deinit(&tids);
}

/* False once the command has closed its output. */
static bool obey(struct driver *driver)
{
	char text[64];
	ssize_t size = read(driver->from_command, text, sizeof(text));

	if (size <= 0)
		return false;
	struct bytes line = { text, (size_t)size - 1 };
	struct bytes verb = text_take_until(&line, ' ');

	if (text_equals(verb, "note"))
		runtime_reader_note_program(driver->reader, driver->pid);
	else if (text_equals(verb, "poll"))
		driver->is_polling = true;
	else if (text_equals(verb, "watch"))
		driver->is_watching = true;
	else
		read_family(driver, verb, text_to_number(line));
	return write(driver->to_command, "\n", 1) == 1;
}

static bool start(struct driver *driver, char **argv)
{
	posix_spawn_file_actions_t actions;
	int in[2], out[2];

	if (!argv[0] || pipe2(in, O_CLOEXEC) || pipe2(out, O_CLOEXEC))
		return false;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, in[0], STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, out[1], STDOUT_FILENO);
	int failure = posix_spawnp(&driver->pid, argv[0], &actions, NULL, argv, environ);

	posix_spawn_file_actions_destroy(&actions);
	close(in[0]);
	close(out[1]);
	driver->to_command = in[1];
	driver->from_command = out[0];
	return !failure;
}

int main(int argc, char **argv)
{
	struct driver driver = { .is_watching = getenv("WATCH") };
	int status;

	if (!start(&driver, argv + 1))
		return 2;
	poller_ask_for_short_slices();
	driver.reader = runtime_reader_create();
	runtime_reader_note_program(driver.reader, driver.pid);
	for (;;) {
		struct pollfd ready = { driver.from_command, POLLIN };
		struct timespec timeout = { 0,
					    driver.is_watching ? 20 * MICROSECOND : INTERVAL_NS };

		if (ppoll(&ready, 1, &timeout, NULL) > 0 && !obey(&driver))
			break;
		if (driver.is_polling)
			runtime_reader_poll(driver.reader, INTERVAL_NS, print_stack, NULL);
		if (driver.is_watching)
			read_thread(&driver, driver.pid, driver.pid, 1, false);
	}
	waitpid(driver.pid, &status, 0);
	if (driver.is_polling)
		runtime_reader_poll(driver.reader, INTERVAL_NS, print_stack, NULL);
	else
		runtime_reader_sweep(driver.reader);
	const struct runtime_losses *losses = runtime_reader_losses(driver.reader, &python_runtime);

	printf("end\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\t%d\t%s\n", losses->unknown_versions,
	       losses->denied, losses->missed, runtime_reader_has_any(driver.reader),
	       losses->last_unknown.text);
	runtime_reader_destroy(driver.reader);
	map_deinit(&driver.noted);
	return status != 0;
}
