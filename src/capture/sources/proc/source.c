#include "capture/sources/proc/source.h"

#include <errno.h>
#include <sys/prctl.h>

#include "base/bytes.h"
#include "base/containers/map.h"
#include "base/system/proc_stat.h"
#include "base/units.h"
#include "capture/privacy/masking.h"
#include "capture/sampling/sampling.h"
#include "capture/sources/peers/source.h"
#include "capture/sources/proc/resources.h"
#include "capture/sources/proc/threads.h"

struct watched {
	struct process_reading last;
	int reading_count;
	bool needs_argv;
	struct watched_threads threads;
	struct watched_resources resources;
};

struct proc_source {
	struct sources *sources;
	VECTOR(struct watched) watched;
	struct map is_watched;
	bool has_scanned;
	pid_list children;
	struct buffer text;
	struct limits limits;
	int64_t counts[ACCESS_END]; /* of processes whose waits we may not see in full */
	int64_t restricted_in_daemons;
};

void proc_source_push_event(struct sources *sources, pid_t pid, int64_t time_ns, struct event event)
{
	struct event_reading reading = { pid, event };

	sources_push(sources, LIVE_PROC, READING_EVENT, time_ns, BYTES_AT(&reading), event.text);
}

/* Where BPF has joined a job, scans add only what its threads wait on. */
static bool reports_process(const struct sources *sources, const struct process_reading *reading)
{
	return !sources->bpf || (!sources->joins_late && !reading->was_found);
}

static void count_access(struct proc_source *proc, const struct watched *watched)
{
	if (watched->last.is_of_daemon && watched->threads.access == ACCESS_RESTRICTED)
		proc->restricted_in_daemons++;
	else
		proc->counts[watched->threads.access]++;
}

/* False if the process is gone, or its pid has passed to another. */
static bool refresh(struct proc_source *proc, struct watched *watched, int64_t cpu_ns)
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
	reading->is_new_image =
		watched->reading_count && !stat->is_exiting &&
		(stat->has_execed != before.has_execed ||
		 (stat->image && before.image ? stat->image != before.image
					      : strcmp(stat->name, before.name) != 0));
	watched->needs_argv |= reading->is_new_image;
	/* Dated before the probe's own report of it, an exit or an exec would count twice. */
	if (stat->is_exiting || stat->has_execed != before.has_execed || reading->is_new_image)
		reading->time_ns = clock_ns(CLOCK_MONOTONIC);

	if (!watched->reading_count && reports_process(proc->sources, reading))
		sources_push(proc->sources, LIVE_PROC, READING_NEW_PROCESS, reading->time_ns,
			     BYTES_AT(reading), NO_BYTES);
	enum access before_scan = watched->threads.access;

	watched_threads_scan(&watched->threads, proc->sources, reading, &proc->children);
	if (watched->threads.access != before_scan)
		count_access(proc, watched);
	reading->runqueue_ns = watched->threads.runqueue_ns;
	if (reports_process(proc->sources, reading))
		watched_resources_scan(&watched->resources, proc->sources, &proc->limits, reading);
	return true;
}

static struct bytes read_argv_if_due(struct proc_source *proc, struct watched *watched)
{
	const struct process_reading *reading = &watched->last;

	/* A young child that still has its parent's argv is most likely about to exec. */
	if (!watched->needs_argv ||
	    (!reading->stat.has_execed && !watched->reading_count && !reading->was_found) ||
	    !procfs_read(reading->pid, 0, "cmdline", &proc->text) || !proc->text.size)
		return (struct bytes){ 0 };
	watched->needs_argv = false;
	return buffer_bytes(&proc->text);
}

/* For a program that has no probe to say where it runs. */
static void push_directory(struct sources *sources, const struct process_reading *reading)
{
	char storage[PATH_MAX];
	struct event event = { .kind = EVENT_CWD,
			       .text = procfs_link(reading->pid, "cwd", storage) };

	if (text_starts_with(event.text, "/"))
		proc_source_push_event(sources, reading->pid, reading->time_ns, event);
}

static bool visit(struct proc_source *proc, struct watched *watched)
{
	struct sources *sources = proc->sources;
	struct process_reading *reading = &watched->last;

	reading->time_ns = clock_ns(CLOCK_MONOTONIC);
	int64_t cpu_ns = procfs_cpu_ns(reading->pid);

	if (!is_known(cpu_ns))
		return false;
	/* The clock of a process that is running now may be a whole tick behind. */
	reading->is_idle = watched->reading_count && cpu_ns == reading->stat.own.cpu_ns &&
			   reading->stat.state != 'R';
	reading->is_new_image = false;
	if (!reading->is_idle && !refresh(proc, watched, cpu_ns))
		return false;
	struct bytes argv = read_argv_if_due(proc, watched);

	if (argv.size)
		masking_learn_environment(sources->masker, reading->pid);
	if (reports_process(sources, reading))
		sources_push(sources, LIVE_PROC, READING_PROCESS, reading->time_ns,
			     BYTES_AT(reading), argv);
	if (argv.size && reports_process(sources, reading))
		push_directory(sources, reading);
	if (argv.size && sources->sampling && user_can_inspect(sources->user, reading->pid))
		sampling_note_program(sources->sampling, reading->pid);
	watched->threads.scanned_ns = reading->time_ns;
	watched->reading_count++;
	return true;
}

static void watch_new_children(struct proc_source *proc, bool is_of_daemon, bool was_found)
{
	vector_for_each(child, &proc->children) {
		if (map_get(&proc->is_watched, (uint64_t)*child) != NO_ID ||
		    descendants_excludes(proc->sources->descendants, *child))
			continue;
		map_put(&proc->is_watched, (uint64_t)*child, 1);
		vector_push(&proc->watched, (struct watched){
						    .last = { .pid = *child,
							      .is_of_daemon = is_of_daemon,
							      .was_found = was_found },
						    .needs_argv = true,
						    .threads.runqueue_ns = UNKNOWN,
					    });
	}
	proc->children.count = 0;
}

/* With those that it finds below them. */
static void visit_all(struct proc_source *proc, bool is_before_job)
{
	size_t kept = 0;

	for (size_t i = 0; i < proc->watched.count; i++) {
		struct watched watched = proc->watched.items[i];

		if (visit(proc, &watched)) {
			proc->watched.items[kept++] = watched;
		} else {
			map_remove(&proc->is_watched, (uint64_t)watched.last.pid);
			watched_threads_deinit(&watched.threads);
		}
		watch_new_children(proc, watched.last.is_of_daemon, is_before_job);
	}
	proc->watched.count = kept;
}

void proc_source_scan(struct sources *sources)
{
	struct proc_source *proc = sources->proc;

	if (!proc)
		return;
	/* A job that was running already gets no new root, and the pid of an old one may be reused.
	 */
	if (!sources->joins_late || !proc->has_scanned)
		descendants_list_roots(sources->descendants, &proc->children);
	proc->has_scanned = true;
	watch_new_children(proc, false, false);
	visit_all(proc, false);
	limits_scan(&proc->limits, sources);
}

void proc_source_scan_daemons(struct sources *sources)
{
	descendants_list_daemons(sources->descendants, &sources->proc->children);
	watch_new_children(sources->proc, true, true);
	visit_all(sources->proc, true);
}

static void begin(struct sources *sources, struct event_queue *gaps)
{
	proc_track_begin(sources, gaps);
	/* A job that was running before us has not inherited our mask and cgroups. */
	if (!sources->joins_late && !sources->remote)
		limits_begin(&sources->proc->limits);
}

static void tick(struct sources *sources, bool is_last)
{
	limits_scan_machine(&sources->proc->limits, sources, is_last);
}

static void count_losses(const struct sources *sources, int64_t *totals, bool is_last)
{
	totals[GAP_WAITS_DENIED] += sources->proc->counts[ACCESS_DENIED];
	totals[GAP_WAITS_RESTRICTED] += sources->proc->counts[ACCESS_RESTRICTED];
	totals[GAP_DAEMON_RESTRICTED] += sources->proc->restricted_in_daemons;
}

static void destroy(struct sources *sources)
{
	struct proc_source *proc = sources->proc;

	vector_for_each(watched, &proc->watched)
		watched_threads_deinit(&watched->threads);
	vector_deinit(&proc->watched);
	map_deinit(&proc->is_watched);
	vector_deinit(&proc->children);
	buffer_deinit(&proc->text);
	limits_deinit(&proc->limits);
	free(proc);
}

static struct error *check_and_become_subreaper(void)
{
	struct error *error = procfs_check_is_ours();

	if (error)
		return error;
	if (access("/proc/thread-self/children", R_OK))
		return error_advise(error_create(ERROR_UNSUPPORTED, "/proc does not list children"),
				    "Use a kernel built with CONFIG_PROC_CHILDREN.");
	if (prctl(PR_SET_CHILD_SUBREAPER, 1))
		return error_advise(error_from_errno(errno, "cannot become a subreaper"),
				    "Allow prctl in this process's seccomp profile.");
	return NULL;
}

void proc_source_start(struct sources *sources)
{
	static const struct live_source live = { .begin = begin,
						 .tick = tick,
						 .track = proc_track_reading,
						 .count_losses = count_losses,
						 .destroy = destroy };

	if (!sources_note_start(sources, CAPTURE_PROC, check_and_become_subreaper()))
		return;
	sources->live[LIVE_PROC] = &live;
	sources->proc = xcalloc(1, sizeof(*sources->proc));
	*sources->proc = (struct proc_source){ sources };
	peers_source_start(sources);
}
