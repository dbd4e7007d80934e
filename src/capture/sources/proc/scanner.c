#include "capture/sources/proc/scanner.h"

#include <string.h>

#include "base/containers/map.h"
#include "base/proc_stat.h"
#include "base/units.h"

struct watched {
	struct process_reading last;
	int reading_count;
	bool needs_argv;
	struct map runqueue_by_thread; /* microseconds, of which only differences matter */
};

struct scanner {
	const struct descendants *descendants;
	bool all_threads;
	struct scan_handlers handlers;
	VECTOR(struct watched) watched;
	struct map is_watched;
	pid_list threads;
	pid_list children;
	struct buffer text;
};

struct scanner *scanner_create(const struct descendants *descendants, bool all_threads,
			       struct scan_handlers handlers)
{
	struct scanner *scanner = xcalloc(1, sizeof(*scanner));

	scanner->descendants = descendants;
	scanner->all_threads = all_threads;
	scanner->handlers = handlers;
	return scanner;
}

void scanner_destroy(struct scanner *scanner)
{
	if (!scanner)
		return;
	vector_for_each(watched, &scanner->watched)
		map_deinit(&watched->runqueue_by_thread);
	vector_deinit(&scanner->watched);
	map_deinit(&scanner->is_watched);
	vector_deinit(&scanner->threads);
	vector_deinit(&scanner->children);
	buffer_deinit(&scanner->text);
	free(scanner);
}

/* The kernel forgets a thread's figure when it ends, so we add up what each has gained. */
static void add_runqueue(struct scanner *scanner, struct watched *watched)
{
	struct map now = { 0 };
	char *at;

	vector_for_each(tid, &scanner->threads) {
		if (!procfs_read(watched->last.pid, *tid, "schedstat", &scanner->text) ||
		    !strtoll(scanner->text.data, &at, 10))
			continue;
		uint32_t waited = (uint32_t)(strtoll(at, NULL, 10) / MICROSECOND);
		uint32_t before = map_get(&watched->runqueue_by_thread, (uint64_t)*tid);
		uint32_t gained = before == NO_ID ? waited : waited - before;

		watched->last.runqueue_ns =
			add_known(watched->last.runqueue_ns, gained * MICROSECOND);
		map_put(&now, (uint64_t)*tid, waited);
	}
	map_deinit(&watched->runqueue_by_thread);
	watched->runqueue_by_thread = now;
}

static void inspect_threads(struct scanner *scanner, const struct process_reading *process)
{
	vector_for_each(tid, &scanner->threads) {
		struct thread_reading reading = { process->time_ns, process->pid, *tid, { 0 } };

		procfs_list_children(process->pid, *tid, &scanner->children);
		if (*tid == process->pid) {
			reading.blocked = blocked_inspect(process->pid, *tid, process->stat.state);
		} else if (scanner->all_threads) {
			reading.time_ns = clock_ns(CLOCK_MONOTONIC);
			reading.blocked = blocked_inspect(process->pid, *tid, 0);
		}
		if (reading.blocked.reason != WAIT_UNKNOWN)
			scanner->handlers.thread(scanner->handlers.context, &reading);
	}
}

/* False if the process is gone, or its pid has passed to another. */
static bool refresh(struct scanner *scanner, struct watched *watched, int64_t cpu_ns)
{
	struct process_reading *reading = &watched->last;
	struct procfs_stat before = reading->stat, *stat = &reading->stat;

	if (!procfs_read_stat(reading->pid, stat) ||
	    (watched->reading_count && stat->start_ticks != before.start_ticks))
		return false;
	stat->own.cpu_ns = cpu_ns;
	/* A start time is cut down to a whole tick, so the process may be up to a tick younger. */
	reading->age_ns =
		max64(0, clock_ns(CLOCK_BOOTTIME) - proc_ticks_to_ns(stat->start_ticks + 1));
	reading->peak_rss_bytes = procfs_peak_rss(reading->pid);
	reading->is_new_image =
		watched->reading_count && !stat->is_exiting &&
		(stat->has_execed != before.has_execed ||
		 (stat->image && before.image ? stat->image != before.image
					      : strcmp(stat->name, before.name) != 0));
	watched->needs_argv |= reading->is_new_image;
	/* Dated before the probe's own report of it, an exit or an exec would count twice. */
	if (stat->is_exiting || stat->has_execed != before.has_execed || reading->is_new_image)
		reading->time_ns = clock_ns(CLOCK_MONOTONIC);

	scanner->threads.count = 0;
	if (stat->thread_count > 1)
		procfs_list_threads(reading->pid, &scanner->threads);
	else
		vector_push(&scanner->threads, reading->pid);
	add_runqueue(scanner, watched);
	inspect_threads(scanner, reading);
	return true;
}

static struct bytes read_argv_if_due(struct scanner *scanner, struct watched *watched)
{
	const struct process_reading *reading = &watched->last;

	/* A young child that still has its parent's argv is most likely about to exec. */
	if (!watched->needs_argv || (!reading->stat.has_execed && !watched->reading_count) ||
	    !procfs_read(reading->pid, 0, "cmdline", &scanner->text) || !scanner->text.size)
		return (struct bytes){ 0 };
	watched->needs_argv = false;
	return buffer_bytes(&scanner->text);
}

static bool visit(struct scanner *scanner, struct watched *watched)
{
	struct process_reading *reading = &watched->last;

	reading->time_ns = clock_ns(CLOCK_MONOTONIC);
	int64_t cpu_ns = procfs_cpu_ns(reading->pid);

	if (!is_known(cpu_ns))
		return false;
	/* The clock of a process that is running now may be a whole tick behind. */
	reading->is_idle = watched->reading_count && cpu_ns == reading->stat.own.cpu_ns &&
			   reading->stat.state != 'R';
	reading->is_new_image = false;
	if (!reading->is_idle && !refresh(scanner, watched, cpu_ns))
		return false;
	scanner->handlers.process(scanner->handlers.context, reading,
				  read_argv_if_due(scanner, watched));
	watched->reading_count++;
	return true;
}

static void watch_new_children(struct scanner *scanner)
{
	vector_for_each(child, &scanner->children) {
		if (map_get(&scanner->is_watched, (uint64_t)*child) != NO_ID ||
		    descendants_excludes(scanner->descendants, *child))
			continue;
		map_put(&scanner->is_watched, (uint64_t)*child, 1);
		vector_push(&scanner->watched,
			    (struct watched){
				    .last = { .pid = *child, .runqueue_ns = UNKNOWN },
				    .needs_argv = true,
			    });
	}
	scanner->children.count = 0;
}

void scanner_scan(struct scanner *scanner)
{
	pid_t recorder = scanner->descendants->recorder;
	size_t kept = 0;

	procfs_list_children(recorder, recorder, &scanner->children);
	watch_new_children(scanner);
	for (size_t i = 0; i < scanner->watched.count; i++) {
		struct watched watched = scanner->watched.items[i];

		if (visit(scanner, &watched)) {
			scanner->watched.items[kept++] = watched;
		} else {
			map_remove(&scanner->is_watched, (uint64_t)watched.last.pid);
			map_deinit(&watched.runqueue_by_thread);
		}
		watch_new_children(scanner);
	}
	scanner->watched.count = kept;
}
