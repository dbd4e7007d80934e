#include "capture/sources/proc/threads.h"

#include "base/clock.h"
#include "base/units.h"
#include "capture/machine/fields.h"
#include "capture/sources/peers/source.h"
#include "capture/sources/samples.h"

void watched_threads_deinit(struct watched_threads *threads)
{
	keyed_vector_deinit(&threads->all);
}

/* A start time is cut down to a whole tick, so the thread may be up to a tick younger. */
static int64_t age_of(const struct process_reading *process, const struct watched_thread *thread)
{
	int64_t age_ns = process->age_ns;
	struct procfs_stat stat;

	if (thread->tid != process->pid)
		age_ns = procfs_read_thread_stat(process->pid, thread->tid, &stat)
				 ? clock_ns(CLOCK_BOOTTIME) - proc_ticks_to_ns(stat.start_ticks + 1)
				 : 0;
	return max64(age_ns, thread->sched.cpu_ns + thread->sched.runqueue_ns);
}

/* perf tells of the switches of only those processes that it saw start. */
static bool has_switches(const struct sources *sources, const struct process_reading *process)
{
	return sources_see_switches(sources) && (sources->bpf || !process->was_found);
}

/*
 * Without switch records, a process's threads share one time, so that their activities line up.
 * With them, the time has to fall inside the very wait that is found.
 */
static int64_t time_of_reading(const struct sources *sources, const struct process_reading *process)
{
	return has_switches(sources, process) ? clock_ns(CLOCK_MONOTONIC) : process->time_ns;
}

/*
 * Runtimes name a thread for its work, but only after its birth, and a pool may rename it. So the
 * name of a busy thread is read each time that its CPU time has doubled.
 */
static void read_name(struct watched_thread *thread, struct thread_reading *reading)
{
	struct procfs_stat stat;

	if (thread->sched.cpu_ns < max64(2 * thread->named_cpu_ns, 2 * MILLISECOND) ||
	    !procfs_read_thread_stat(reading->pid, reading->tid, &stat))
		return;
	thread->named_cpu_ns = thread->sched.cpu_ns;
	memcpy(reading->name, stat.name, sizeof(reading->name));
}

static void scan_thread(struct watched_threads *threads, struct sources *sources,
			const struct process_reading *process, pid_t tid)
{
	AUTO(buffer_deinit) struct buffer object_name = { 0 };
	struct watched_thread now = { tid, .sched = procfs_read_schedstat(process->pid, tid) };
	bool is_new = !keyed_vector_find(&threads->all, (uint64_t)tid);

	if (is_new)
		keyed_vector_add(&threads->all, (uint64_t)tid, (struct watched_thread){ tid });
	struct watched_thread *last = keyed_vector_find(&threads->all, (uint64_t)tid);

	now.listed_ns = last->listed_ns = process->time_ns;
	/* A lone thread may have fallen asleep in the last scan, after its CPU time was read. */
	if (threads->has_had_several && last->is_asleep && now.sched.arrivals &&
	    now.sched.arrivals == last->sched.arrivals)
		return;
	struct thread_reading reading = {
		.time_ns = time_of_reading(sources, process),
		.pid = process->pid,
		.tid = tid,
		.has_siblings = threads->has_had_several,
		.age_ns = is_new ? age_of(process, &now) : process->time_ns - threads->scanned_ns,
		.cpu_ns = now.sched.arrivals ? now.sched.cpu_ns : UNKNOWN,
		.runqueue_ns = now.sched.arrivals ? now.sched.runqueue_ns : UNKNOWN,
		.gain = { UNKNOWN, UNKNOWN },
		.blocked = blocked_inspect(peers_inspector(sources), process->pid, tid,
					   tid == process->pid ? process->stat.state : 0,
					   &object_name),
	};

	if (now.sched.arrivals && last->sched.arrivals) {
		reading.gain.arrivals = fields_gain(now.sched.arrivals, last->sched.arrivals);
		reading.gain.busy_ns = fields_gain(now.sched.cpu_ns + now.sched.runqueue_ns,
						   last->sched.cpu_ns + last->sched.runqueue_ns);
	}
	/* The kernel forgets a thread's figure when it ends, so we add up what each has gained. */
	if (now.sched.arrivals)
		threads->runqueue_ns =
			add_known(threads->runqueue_ns,
				  max64(now.sched.runqueue_ns - last->sched.runqueue_ns, 0));
	now.is_asleep = reading.blocked.reason != WAIT_UNKNOWN &&
			reading.blocked.reason != WAIT_STOPPED && process->stat.state != 'T';
	now.named_cpu_ns = last->named_cpu_ns;
	if (reading.has_siblings && !has_switches(sources, process))
		read_name(&now, &reading);
	*last = now;
	threads->access = threads->access ?: reading.blocked.access;
	reading.waited_ns =
		peers_note_scan(sources, &reading, buffer_bytes(&object_name), now.sched.arrivals);
	samples_note_wait(sources, process->pid, tid, reading.blocked.reason);
	if (reading.has_siblings || reading.blocked.reason != WAIT_UNKNOWN)
		sources_push(sources, LIVE_PROC, READING_THREAD, reading.time_ns,
			     BYTES_AT(&reading), buffer_bytes(&object_name));
}

static void forget_unlisted(struct watched_threads *threads, struct sources *sources,
			    const struct process_reading *process)
{
	for (size_t i = threads->all.count; i--;) {
		struct thread_reading end = { process->time_ns, process->pid,
					      threads->all.items[i].tid };

		if (threads->all.items[i].listed_ns == process->time_ns)
			continue;
		sources_push(sources, LIVE_PROC, READING_THREAD_END, clock_ns(CLOCK_MONOTONIC),
			     BYTES_AT(&end), NO_BYTES);
		keyed_vector_remove(&threads->all, (uint64_t)end.tid);
	}
}

void watched_threads_scan(struct watched_threads *threads, struct sources *sources,
			  const struct process_reading *process, pid_list *children)
{
	AUTO(pid_list_deinit) pid_list tids = { 0 };

	if (process->stat.thread_count > 1)
		procfs_list_threads(process->pid, &tids);
	else
		vector_push(&tids, process->pid);
	threads->has_had_several |= tids.count > 1;
	vector_for_each(tid, &tids) {
		procfs_list_children(process->pid, *tid, children);
		scan_thread(threads, sources, process, *tid);
	}
	forget_unlisted(threads, sources, process);
}
