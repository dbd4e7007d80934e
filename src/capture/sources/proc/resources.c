#include "capture/sources/proc/resources.h"

#include "base/bytes.h"
#include "base/units.h"
#include "capture/machine/cores.h"
#include "capture/machine/fields.h"

/* A process that has been busy for less than this may be about to exec or to exit. */
#define NOTABLE_WORK (5 * MILLISECOND)
#define NOTABLE_POOL_QUEUEING (50 * MILLISECOND)

/* By default these start a thread for each CPU, which spins while it has no work. */
static const char *thread_pool_of(pid_t pid)
{
	static const struct {
		const char *file, *name;
	} pools[] = { { "/libgomp", "OpenMP" },
		      { "/libomp", "OpenMP" },
		      { "/libiomp", "OpenMP" },
		      { "openblas", "OpenBLAS" } };
	AUTO(buffer_deinit) struct buffer maps = { 0 };

	procfs_read_through_any_thread(pid, "maps", &maps);
	for (size_t i = 0; i < ARRAY_SIZE(pools); i++)
		if (text_contains(buffer_bytes(&maps), pools[i].file))
			return pools[i].name;
	return "";
}

static void scan_io(struct sources *sources, const struct process_reading *process)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	struct event event = event_of(EVENT_IO, 0, TRACK_JOB);
	/* The process's own file takes in the children that it reaps. Each of those had a fault. */
	pid_t tid = process->stat.children.minor_faults ? process->pid : 0;

	if (!procfs_read(process->pid, tid, "io", &text))
		return;
	struct bytes io = buffer_bytes(&text);

	event.io = (struct io_figures){
		fields_number(io, "syscr"),	 fields_number(io, "syscw"),
		fields_number(io, "rchar"),	 fields_number(io, "wchar"),
		fields_number(io, "read_bytes"), fields_number(io, "write_bytes"),
	};
	proc_source_push_event(sources, process->pid, process->time_ns, event);
}

/* A process may move at any time, so it is looked up whenever its work has doubled. */
static void follow_cgroups(struct watched_resources *watched, struct limits *limits,
			   const struct process_reading *process)
{
	int64_t busy_ns = add_known(process->stat.own.cpu_ns, process->runqueue_ns);

	if (busy_ns < max64(NOTABLE_WORK, 2 * watched->followed_ns))
		return;
	watched->followed_ns = busy_ns;
	limits_follow(limits, process->pid);
}

void watched_resources_scan(struct watched_resources *watched, struct sources *sources,
			    struct limits *limits, struct process_reading *process)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	const struct procfs_stat *stat = &process->stat;
	struct event event = event_of(EVENT_RESOURCES, 0, TRACK_JOB);

	procfs_read(process->pid, 0, "status", &text);
	struct bytes status = buffer_bytes(&text);

	process->peak_rss_bytes = fields_bytes(status, "VmHWM");
	event.resources = (struct resource_figures){
		.system_ns = stat->system_ns,
		.voluntary_switches = fields_number(status, "voluntary_ctxt_switches"),
		.involuntary_switches = fields_number(status, "nonvoluntary_ctxt_switches"),
		.rss_bytes = fields_bytes(status, "VmRSS"),
		.swap_bytes = fields_bytes(status, "VmSwap"),
		.thread_count = stat->thread_count,
		.allowed_cpus = machine_allowed_cpus(process->pid),
		.priority = stat->priority,
	};
	/* Between a fork and its exec, a child has its parent's memory. */
	if (!stat->has_execed && stat->own.cpu_ns < NOTABLE_WORK)
		event.resources.rss_bytes = event.resources.swap_bytes = UNKNOWN;
	bool may_inspect = user_can_inspect(sources->user, process->pid);

	if (may_inspect && !watched->knows_thread_pool && stat->thread_count > 1 &&
	    process->runqueue_ns >= NOTABLE_POOL_QUEUEING) {
		watched->knows_thread_pool = true;
		event.text = bytes_of(thread_pool_of(process->pid));
	}
	proc_source_push_event(sources, process->pid, process->time_ns, event);
	if (may_inspect && stat->system_ns > 0)
		scan_io(sources, process);
	if (!sources->remote)
		follow_cgroups(watched, limits, process);
}
