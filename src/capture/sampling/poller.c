#include "capture/sampling/poller.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>

#include "base/containers/map.h"
#include "base/system/seccomp.h"
#include "base/units.h"
#include "capture/machine/fields.h"

enum {
	MAX_POLLED_THREADS = 64, /* of one process, in one poll */
	MAX_CREDIT = 8,		 /* intervals */
	MAX_KEPT_FILES = 256,	 /* each holds a page of the kernel's */
	READ_SIZE = 4096,
};

enum {
	GOVERNOR_WINDOW = 64,	 /* samples */
	READS_PER_INTERVAL = 20, /* about 1.5% of a core at the default rate */
	MAX_THINNING = 4,
};

/* Another process's CPU clock moves only at ticks and switches, so it may stand while that runs. */
#define IDLE_AFTER_NS (100 * MILLISECOND)
#define SHORTEST_SLICE (100 * MICROSECOND)

/* What the scheduler has done with a thread so far. */
struct sched_counts {
	bool is_runnable;
	int64_t cpu_ns;
	int64_t arrivals; /* on a core; 0 if the kernel does not count them */
	int64_t sleeps, preemptions;
};

struct polled_thread {
	pid_t tid;
	int schedstat_fd, status_fd; /* -1 unless kept open */
	/* As of the last poll. */
	char name[16];
	struct sched_counts sched_counts;
	bool was_at_work;
	int64_t drift; /* arrivals less departures, when it was last asleep */
};

void poller_deinit(struct poller *poller)
{
	buffer_deinit(&poller->text);
	vector_deinit(&poller->tids);
}

static void close_files(struct poller *poller, struct polled_thread *thread)
{
	poller->kept_files -= (thread->schedstat_fd >= 0) + (thread->status_fd >= 0);
	close_at(&thread->schedstat_fd);
	close_at(&thread->status_fd);
}

void poller_forget(struct poller *poller, struct polled_process *process)
{
	vector_for_each(thread, &process->threads)
		close_files(poller, thread);
	vector_deinit(&process->threads);
}

enum poll_state poller_add_credit(struct polled_process *process, int64_t interval_ns)
{
	bool is_first = !process->was_read;
	int64_t cpu_ns = procfs_cpu_ns(process->pid);

	if (!is_known(cpu_ns))
		return POLL_GONE;
	/* Half an interval to start with, so that a short life is rounded to the nearest. */
	int64_t earned_ns = is_first ? min64(cpu_ns, interval_ns) + interval_ns / 2
				     : max64(cpu_ns - process->cpu_ns, 0);

	process->was_read = true;
	process->credit_ns = min64(process->credit_ns, MAX_CREDIT * interval_ns) + earned_ns;
	process->idle_ns = earned_ns ? 0 : process->idle_ns + interval_ns;
	process->cpu_ns = cpu_ns;
	if (process->idle_ns > IDLE_AFTER_NS)
		return POLL_IDLE;
	return process->credit_ns >= interval_ns ? POLL_DUE : POLL_SAVING;
}

/* Finding a file in /proc costs more than reading it, so `fd` stays open if there is room. */
static bool read_file(struct poller *poller, pid_t pid, pid_t tid, const char *name, int *fd)
{
	struct buffer *text = &poller->text;

	if (*fd < 0 && poller->kept_files < MAX_KEPT_FILES) {
		char path[64];

		snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", pid, tid, name);
		*fd = open(path, O_RDONLY | O_CLOEXEC);
		poller->kept_files += *fd >= 0;
	}
	poller->reads++;
	text->size = 0;
	ssize_t got = *fd < 0 ? -1 : pread(*fd, buffer_reserve(text, READ_SIZE), READ_SIZE, 0);

	/* A long list of groups may fill it. A descriptor also fails once its tid is reused. */
	if (got < 0 || got == READ_SIZE)
		return procfs_read(pid, tid, name, text);
	text->size = (size_t)got;
	buffer_string(text);
	return true;
}

/* From the first line of a status, where a newline or a backslash is escaped. */
static void take_name(struct polled_thread *thread, const char *status)
{
	const char *tab = strchr(status, '\t');
	size_t size = 0;

	memset(thread->name, 0, sizeof(thread->name));
	for (const char *at = tab ? tab + 1 : "";
	     *at && *at != '\n' && size < sizeof(thread->name) - 1; at++) {
		bool is_escaped = at[0] == '\\' && (at[1] == 'n' || at[1] == '\\');

		at += is_escaped;
		thread->name[size++] = (char)(is_escaped && *at == 'n' ? '\n' : *at);
	}
}

/*
 * Whether it is on a core, or was taken off one in mid-work. State R also covers a thread that has
 * woken and waits for a core, whose stack would charge CPU to the line where it slept.
 */
static bool is_at_work(const struct polled_thread *thread, const struct sched_counts *now)
{
	const struct sched_counts *before = &thread->sched_counts;

	if (!now->is_runnable)
		return false;
	if (!now->arrivals || now->preemptions != before->preemptions)
		return true;
	if (now->sleeps == before->sleeps)
		return thread->was_at_work || now->arrivals != before->arrivals ||
		       now->cpu_ns != before->cpu_ns;
	return now->arrivals - now->sleeps - now->preemptions > thread->drift;
}

static bool poll_thread(struct poller *poller, struct polled_process *process,
			struct polled_thread *thread)
{
	const struct buffer *text = &poller->text;
	struct sched_counts now = { 0 };

	if (read_file(poller, process->pid, thread->tid, "schedstat", &thread->schedstat_fd)) {
		struct schedstat sched = proc_schedstat_parse(buffer_bytes(text));

		now.cpu_ns = sched.cpu_ns;
		now.arrivals = sched.arrivals;
	}
	/* Coming to a core or leaving one would have moved these, so its status is as it was. */
	if (now.arrivals && now.arrivals == thread->sched_counts.arrivals &&
	    now.cpu_ns == thread->sched_counts.cpu_ns)
		return thread->was_at_work;
	if (!read_file(poller, process->pid, thread->tid, "status", &thread->status_fd)) {
		process->is_listed = false;
		return false;
	}
	/* Whichever thread starts another has run, and so comes this way. */
	if (fields_number(buffer_bytes(text), "Threads") != (int64_t)process->threads.count)
		process->is_listed = false;
	take_name(thread, text->data);
	now.is_runnable = strstr(text->data, "\nState:\tR");
	now.sleeps = known_or(fields_number(buffer_bytes(text), "voluntary_ctxt_switches"), 0);
	now.preemptions =
		known_or(fields_number(buffer_bytes(text), "nonvoluntary_ctxt_switches"), 0);
	thread->was_at_work = is_at_work(thread, &now);
	thread->sched_counts = now;
	if (!now.is_runnable)
		thread->drift = now.arrivals - now.sleeps - now.preemptions;
	return thread->was_at_work;
}

/* Those that remain keep their order and their turn, and new ones go last. */
static void list_threads(struct poller *poller, struct polled_process *process)
{
	AUTO(map_deinit) struct map unmatched = { 0 };
	size_t kept = 0, next = 0;

	poller->tids.count = 0;
	procfs_list_threads(process->pid, &poller->tids);
	vector_for_each(tid, &poller->tids)
		map_put(&unmatched, (uint64_t)*tid, 0);
	for (size_t i = 0; i < process->threads.count; i++) {
		struct polled_thread *thread = &process->threads.items[i];

		if (map_get(&unmatched, (uint64_t)thread->tid) == NO_ID) {
			close_files(poller, thread);
			continue;
		}
		map_remove(&unmatched, (uint64_t)thread->tid);
		process->threads.items[kept++] = *thread;
		next += i < process->next;
	}
	process->threads.count = kept;
	process->next = next;
	vector_for_each(tid, &poller->tids)
		if (map_get(&unmatched, (uint64_t)*tid) != NO_ID)
			vector_push(&process->threads, (struct polled_thread){ *tid, -1, -1 });
	process->is_listed = process->threads.count;
}

void poller_spend_credit(struct poller *poller, struct polled_process *process, int64_t interval_ns,
			 polled_handler *handler, void *context)
{
	bool may_list = true;

	for (size_t i = 0; i < MAX_POLLED_THREADS && process->credit_ns >= interval_ns; i++) {
		/* Even in mid-poll, or a thread that lives briefly would get less than its due. */
		if (!process->is_listed && may_list) {
			list_threads(poller, process);
			may_list = false;
		}
		if (i >= process->threads.count)
			break;
		process->next %= process->threads.count;
		struct polled_thread *thread = &process->threads.items[process->next++];

		if (!poll_thread(poller, process, thread))
			continue;
		/* A stack counts twice sooner than let credit overflow, as when polls come late. */
		int count = process->credit_ns > MAX_CREDIT * interval_ns ? 2 : 1;

		process->credit_ns -= count * interval_ns;
		handler(context, thread->tid, thread->name, count);
	}
}

void poll_governor_charge(struct poll_governor *governor, int64_t reads, int64_t samples)
{
	/* The cost of watching an idle job says nothing of what its stacks cost. */
	if (!samples)
		return;
	governor->reads += reads;
	governor->samples += samples;
	if (governor->samples < GOVERNOR_WINDOW)
		return;
	int64_t thinning = 1 + governor->reads / (governor->samples * READS_PER_INTERVAL);

	governor->interval_ns = governor->shortest_ns * min64(thinning, MAX_THINNING);
	governor->reads = governor->samples = 0;
}

void poller_ask_for_short_slices(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime_ns, deadline_ns, period_ns;
	} scheduling = { 0 };

	if (!syscall(SYS_sched_getattr, 0, &scheduling, sizeof(scheduling), 0) &&
	    scheduling.policy == SCHED_OTHER) {
		scheduling.runtime_ns = SHORTEST_SLICE;
		seccomp_syscall(SYS_sched_setattr, 0, &scheduling, 0);
	}
}
