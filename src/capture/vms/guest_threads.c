#include "capture/vms/guest_threads.h"

#include <fcntl.h>

#include "base/bytes.h"
#include "base/io/file.h"
#include "base/system/proc_stat.h"
#include "base/units.h"

static void queue(struct guest_threads *threads, const struct event *event)
{
	reorder_push(&threads->queue, event->time, 0,
		     (struct bytes){ (const char *)event, sizeof(*event) }, event->text);
}

static int64_t number_of(const struct guest_threads *threads, const struct guest_thread *thread)
{
	return thread - threads->all.items + 1;
}

/* Monitors name a thread only after it has started, so this may be done again. */
static void define(struct guest_threads *threads, struct guest_thread *thread,
		   const struct procfs_stat *stat)
{
	const struct guest *guest = thread->guest;
	/* The queue puts it before all that has not been written yet. */
	struct event event = event_of(EVENT_VM_THREAD, 0, TRACK_JOB);
	enum vm_role role = guest_thread_role(stat, &event.vm_thread.vcpu);

	if (role == thread->role && !strcmp(stat->name, thread->name))
		return;
	thread->role = role;
	memcpy(thread->name, stat->name, sizeof(thread->name));
	threads->text.size = 0;
	buffer_printf(&threads->text, "%s%c%s%c%s%c", guest->name, '\0', thread->name, '\0',
		      guest->monitor ?: "", '\0');
	event.text = buffer_bytes(&threads->text);
	event.vm_thread.number = number_of(threads, thread);
	event.vm_thread.role = role;
	event.vm_thread.pid = guest->pid;
	event.vm_thread.tid = thread->tid;
	queue(threads, &event);
}

static struct guest_thread *thread_of(struct guest_threads *threads, const struct guest *guest,
				      pid_t tid)
{
	uint32_t index = map_get(&threads->by_tid, (uint64_t)tid);
	bool is_from_start = !is_known(threads->origin_ns);
	struct procfs_stat stat = { 0 };

	if (index != NO_ID && threads->all.items[index].guest == guest)
		return &threads->all.items[index];
	index = (uint32_t)vector_push(
		&threads->all,
		(struct guest_thread){ guest, tid, .role = VM_ROLE_END, .exit_ns = UNKNOWN,
				       .may_be_running_unseen = is_from_start });
	map_put(&threads->by_tid, (uint64_t)tid, index);
	struct guest_thread *thread = &threads->all.items[index];

	procfs_read_thread_stat(guest->pid, tid, &stat);
	define(threads, thread, &stat);
	return thread;
}

void guest_threads_init(struct guest_threads *threads, const guest_list *guests,
			struct writer *writer)
{
	*threads =
		(struct guest_threads){ guests, writer, .origin_ns = UNKNOWN, .read_ns = UNKNOWN };
	vector_for_each(guest, guests) {
		AUTO(pid_list_deinit) pid_list tids = { 0 };

		map_put(&threads->guest_by_pid, (uint64_t)guest->pid,
			(uint32_t)(guest - guests->items));
		procfs_list_threads(guest->pid, &tids);
		vector_for_each(tid, &tids)
			thread_of(threads, guest, *tid);
	}
}

void guest_threads_deinit(struct guest_threads *threads)
{
	vector_deinit(&threads->all);
	map_deinit(&threads->by_tid);
	map_deinit(&threads->guest_by_pid);
	reorder_deinit(&threads->queue);
	buffer_deinit(&threads->text);
}

static void read_cpus(struct guest_threads *threads, int64_t time_ns)
{
	struct event event = event_of(EVENT_VM_CPU, time_ns, TRACK_JOB);

	if (!threads->guests->count || !file_read_at(AT_FDCWD, "/proc/stat", &threads->text))
		return;
	struct bytes text = buffer_bytes(&threads->text);

	for (struct proc_cpu cpu; proc_stat_take_cpu(&text, &cpu);) {
		event.vm_cpu.cpu = cpu.number;
		event.vm_cpu.idle_ns = cpu.idle_ns;
		if (is_known(cpu.number))
			queue(threads, &event);
	}
}

/* A kernel without CONFIG_SCHED_INFO has only whole ticks of running time, and no wait. */
static void read_accounts(const struct guest_thread *thread, const struct procfs_stat *stat,
			  struct event *reading)
{
	struct schedstat sched = procfs_read_schedstat(thread->guest->pid, thread->tid);

	reading->vm_reading.run_ns = sched.arrivals ? sched.cpu_ns : stat->own.cpu_ns;
	reading->vm_reading.wait_ns = sched.arrivals ? sched.runqueue_ns : UNKNOWN;
}

/* All that it has used, it has used since the reading before. */
static void add_birth(struct guest_threads *threads, struct event reading)
{
	reading.time = threads->read_ns;
	reading.vm_reading.run_ns = 0;
	reading.vm_reading.wait_ns = min64(reading.vm_reading.wait_ns, 0);
	queue(threads, &reading);
}

static void read_thread(struct guest_threads *threads, struct guest_thread *thread, int64_t time_ns)
{
	struct event reading = event_of(EVENT_VM_READING, time_ns, TRACK_JOB);
	struct procfs_stat stat;

	if (!procfs_read_thread_stat(thread->guest->pid, thread->tid, &stat))
		return;
	define(threads, thread, &stat);
	read_accounts(thread, &stat, &reading);
	reading.vm_reading.cpu = stat.last_cpu;
	reading.vm_reading.thread = number_of(threads, thread);
	reading.vm_reading.is_runnable = stat.state == 'R';
	if (!thread->reading.kind) {
		thread->first_run_ns = reading.vm_reading.run_ns;
		if (is_known(threads->read_ns))
			add_birth(threads, reading);
	}
	thread->reading = reading;
	queue(threads, &reading);
}

/*
 * A round of thousands of threads takes a while. All get the time of its start: each is then late
 * by about as much in every round, and so is read over as long as the CPUs are watched.
 */
size_t guest_threads_read(struct guest_threads *threads)
{
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	size_t alive = 0;

	if (!is_known(threads->origin_ns))
		threads->origin_ns = now_ns;
	read_cpus(threads, now_ns);
	vector_for_each(guest, threads->guests) {
		AUTO(pid_list_deinit) pid_list tids = { 0 };

		if (!guest_is_alive(guest))
			continue;
		alive++;
		procfs_list_threads(guest->pid, &tids);
		vector_for_each(tid, &tids)
			read_thread(threads, thread_of(threads, guest, *tid), now_ns);
	}
	threads->read_ns = now_ns;
	return alive;
}

void guest_threads_add_record(void *context, const struct perf_record *record, struct bytes bytes)
{
	struct guest_threads *threads = context;
	uint32_t guest = map_get(&threads->guest_by_pid, (uint64_t)record->pid);
	bool is_in = record->kind == PERF_SWITCH_IN;
	/* A thread's own event ends at its exit, before its last switch. */
	bool is_out = record->kind == PERF_SWITCH_OUT || record->kind == PERF_PREEMPTED ||
		      record->kind == PERF_EXIT;

	if (guest == NO_ID || !(is_in || is_out) || record->tid < 1 ||
	    record->time_ns < threads->origin_ns)
		return;
	struct guest_thread *thread =
		thread_of(threads, &threads->guests->items[guest], record->tid);
	struct event event = event_of(EVENT_VM_SWITCH, record->time_ns, TRACK_JOB);

	/* A whole CPU's event goes on past an exit. Much later, it is a new thread with that id. */
	if (is_known(thread->exit_ns) && record->time_ns >= thread->exit_ns &&
	    record->time_ns < thread->exit_ns + SECOND)
		return;
	if (record->kind == PERF_EXIT)
		thread->exit_ns = record->time_ns;
	thread->may_be_running_unseen = false;
	event.vm_switch.cpu = record->cpu;
	event.vm_switch.from = is_in ? 0 : number_of(threads, thread);
	event.vm_switch.to = is_in ? number_of(threads, thread) : 0;
	queue(threads, &event);
}

void guest_threads_add_running(struct guest_threads *threads)
{
	vector_for_each(thread, &threads->all) {
		struct event event = event_of(EVENT_VM_SWITCH, thread->reading.time, TRACK_JOB);

		if (!thread->may_be_running_unseen ||
		    thread->reading.vm_reading.run_ns <= thread->first_run_ns)
			continue;
		thread->may_be_running_unseen = false;
		event.vm_switch.cpu = thread->reading.vm_reading.cpu;
		event.vm_switch.to = number_of(threads, thread);
		event.vm_switch.was_running = 1;
		queue(threads, &event);
	}
}

static void write_event(void *context, int64_t time_ns, uint32_t tag, struct bytes queued)
{
	const struct guest_threads *threads = context;
	struct event event = *(const struct event *)queued.data;

	event.time = max64(time_ns - threads->origin_ns, 0);
	event.text = text_after(queued, sizeof(event));
	writer_add(threads->writer, &event);
}

void guest_threads_write(struct guest_threads *threads, int64_t until_ns)
{
	reorder_flush(&threads->queue, until_ns, write_event, threads);
}
