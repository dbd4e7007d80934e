/* The start and the end of a process. */
#include <linux/limits.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probe/probe.h"

#pragma weak on_exit

/*
 * A first look at /proc/self is a third of all that the probe costs a process, so the shortest and
 * smallest do without: for them the recorder can work out the time queued, and an inherited peak
 * cannot be far from their own.
 */
#define SHORT_PROCESS_NS 5000000
#define SMALL_PROCESS_KIB 3072
/* A report of its resources costs a process this busy a thousandth of its time. */
#define BUSY_PROCESS_NS 20000000

static char **start_argv;
/* ru_maxrss survives exec, so up to its value here it may be the peak of the program before us. */
static struct rusage at_start;

char *const *own_argv(void)
{
	return start_argv;
}

bool own_name_is(const char *wanted)
{
	const char *name = start_argv ? start_argv[0] : NULL;

	for (const char *at = name; at && *at; at++)
		name = *at == '/' ? at + 1 : name;
	return name && string_equals(name, wanted);
}

static void report_resources(const struct rusage *own, const struct wire_message *exit)
{
	struct wire_message message;

	message_init(&message, WIRE_RESOURCES);
	message.time_ns = exit->time_ns;
	message.resources.system_ns =
		own->ru_stime.tv_sec * 1000000000 + own->ru_stime.tv_usec * 1000;
	message.resources.voluntary_switches = own->ru_nvcsw;
	message.resources.involuntary_switches = own->ru_nivcsw;
	measure_io(exit->exit.children.minor_faults != 0, message.resources.io);
	message_send(&message, NULL, NULL);
}

static void report_exit(int64_t status)
{
	struct wire_message message;
	struct rusage own;

	if (!channel_is_open())
		return;
	files_finish();
	timing_flush();
	message_init(&message, WIRE_EXIT);
	if (message.cpu_ns < 0)
		message.cpu_ns = measure_cpu();
	if (measure_rusage(RUSAGE_SELF, &own).cpu_ns >= 0) {
		message.exit.minor_faults = own.ru_minflt;
		message.exit.major_faults = own.ru_majflt;
		message.exit.never_blocked = !own.ru_nvcsw && message.cpu_ns <= SHORT_PROCESS_NS;
		if (own.ru_maxrss > at_start.ru_maxrss || own.ru_maxrss <= SMALL_PROCESS_KIB)
			message.exit.peak_rss_bytes = own.ru_maxrss * 1024;
	}
	if (message.exit.never_blocked != 1)
		message.exit.runqueue_ns = measure_runqueue(message.cpu_ns);
	if (message.exit.peak_rss_bytes < 0)
		message.exit.peak_rss_bytes = measure_peak_rss();
	message.exit.status = status;
	message.exit.children = measure_rusage(RUSAGE_CHILDREN, NULL);
	message.exit.pipes = measure_pipes();
	if (message.cpu_ns >= BUSY_PROCESS_NS && own.ru_minflt)
		report_resources(&own, &message);
	message_send(&message, NULL, NULL);
}

static void report_exit_code(int code, void *unused)
{
	report_exit(W_EXITCODE(code & 0xff, 0));
}

/* Only glibc has on_exit(), which tells us the code and runs after every destructor. */
static __attribute__((destructor)) void report_exit_without_code(void)
{
	if (!on_exit)
		report_exit(-1);
}

EXPORT void _exit(int code)
{
	report_exit_code(code, NULL);
	NEXT(_exit)(code);
	__builtin_unreachable();
}

EXPORT void _Exit(int code) __attribute__((alias("wrapped__exit"), nothrow, leaf));

/* musl passes constructors nothing, but the kernel put argc and argv just below the environment. */
static char **find_argv_on_stack(void)
{
	char **slot = environ;

	if (!slot || (void *)slot < __builtin_frame_address(0)) /* setenv() has moved it */
		return NULL;
	slot--;
	for (uintptr_t count = 0; (uintptr_t)slot[-1] != count; count++)
		slot--;
	return slot;
}

static void report_start(void)
{
	struct wire_message message;
	char directory[PATH_MAX];

	message_init(&message, WIRE_START);
	message.start.pipes = measure_pipes();
	if (sys(getcwd, directory, sizeof(directory)) < 0)
		directory[0] = '\0';
	message_send(&message, directory, secrets_report_inherited() ? start_argv : NULL);
}

static __attribute__((constructor)) void start(int argc, char **argv)
{
	if (!&environ)
		return;
	channel_open(environment_get(environ, WIRE_VARIABLE));
	variables_hide();
	if (!channel_is_open())
		return;
	start_argv = libc_is_gnu() ? argv : find_argv_on_stack();
	measure_rusage(RUSAGE_SELF, &at_start);
	report_start();
	ansible_enable_callback(start_argv);
	timing_start();
	files_start(start_argv);
	if (on_exit)
		on_exit(report_exit_code, NULL);
}
