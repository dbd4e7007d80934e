#include "capture/sampling/scanned_waits.h"

#include <errno.h>
#include <signal.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/containers/keyed_vector.h"
#include "capture/sources/proc/procfs.h"
#include "capture/sources/proc/syscalls.h"

/* A stack takes up to 0.5 ms with its mappings, so this rate costs up to 0.25% of a core. */
#define TIME_PER_STACK (200 * MILLISECOND)
/* So many may be taken ahead of that rate. Short waits get only the first few. */
#define MOST_AHEAD 48
#define MOST_AHEAD_IF_SHORT 16
/* A pool of threads that go idle together must not hold up the recorder. The rest come later. */
#define MOST_AT_ONCE 16
/* The pause before a thread's next short wait is tried grows by this much each time. */
#define BACKOFF_STEP (25 * MILLISECOND)
#define LONGEST_BACKOFF (2 * SECOND)
/* Where `as` or `sleep` stood is of no use unless the job has hung, and a build has thousands. */
#define LONG_WAIT_OF_SYSTEM_PROGRAM SECOND
#define SWEEP_INTERVAL (2 * SECOND)

struct waiter {
	pid_t pid;
	pid_t tid;
	bool is_pending; /* its latest wait has yet to be tried */
	bool has_stack;
	bool is_of_system;
	int64_t sightings;
	int64_t found_ns;
	int64_t tried_ns;
	int64_t backoff_ns;
};

/* Those that are most likely to be on the critical path come first. */
enum priority {
	LONG_OF_FIRST_THREAD,
	LONG_OF_OTHER_THREAD,
	SHORT_BUT_REPEATED,
	NOT_DUE,
};

struct scanned_waits {
	KEYED_VECTOR(struct waiter) waiters; /* by tid */
	int64_t spent_until_ns; /* the stacks so far have used up the allowance until then */
	int64_t next_sweep_ns;
	bool is_thorough;
	struct buffer text;
};

struct scanned_waits *scanned_waits_create(bool is_thorough)
{
	struct scanned_waits *waits = xcalloc(1, sizeof(*waits));

	waits->is_thorough = is_thorough;
	return waits;
}

void scanned_waits_destroy(struct scanned_waits *waits)
{
	if (!waits)
		return;
	keyed_vector_deinit(&waits->waiters);
	buffer_deinit(&waits->text);
	free(waits);
}

/* It came with the distribution, and runs no script whose frames we can read. */
static bool runs_system_program(pid_t pid)
{
	char storage[PATH_MAX];
	struct bytes program = procfs_link(pid, "exe", storage);

	return (text_starts_with(program, "/usr/bin/") || text_starts_with(program, "/usr/lib")) &&
	       !runtime_of_program(text_basename(program), text_contains);
}

void scanned_waits_note(struct scanned_waits *waits, pid_t pid, pid_t tid, enum wait_reason reason)
{
	bool is_wanted = reason != WAIT_UNKNOWN && wait_is_worth_a_stack(reason);

	if (is_wanted && !keyed_vector_find(&waits->waiters, (uint64_t)tid))
		keyed_vector_add(&waits->waiters, (uint64_t)tid, (struct waiter){ .tid = tid });
	struct waiter *waiter = keyed_vector_find(&waits->waiters, (uint64_t)tid);

	if (!waiter)
		return;
	waiter->pid = pid;
	waiter->is_pending = is_wanted;
	waiter->is_of_system = is_wanted && !waits->is_thorough && runs_system_program(pid);
	waiter->sightings += is_wanted;
	waiter->found_ns = clock_ns(CLOCK_MONOTONIC);
}

/* It changes whenever the thread comes on to a core. Without schedstat, its place has to do. */
static uint64_t read_progress(struct scanned_waits *waits, const struct waiter *waiter)
{
	struct schedstat sched = procfs_read_schedstat(waiter->pid, waiter->tid);

	if (sched.arrivals)
		return (uint64_t)sched.arrivals + (uint64_t)sched.cpu_ns;
	if (!procfs_read(waiter->pid, waiter->tid, "syscall", &waits->text))
		return 0;
	return text_hash(buffer_bytes(&waits->text));
}

/* False if it was not blocked, which costs next to nothing to find out. */
static bool try_waiter(struct scanned_waits *waits, struct waiter *waiter,
		       struct sampling *sampling)
{
	uint64_t progress = read_progress(waits, waiter);
	struct syscall_line line;

	if (!progress || !procfs_read(waiter->pid, waiter->tid, "syscall", &waits->text) ||
	    !syscall_line_parse(buffer_bytes(&waits->text), &line))
		return false;
	struct wait_registers registers = { { line.pc, line.sp }, 2 };
	struct wait_sample wait = sampling_read_wait(sampling, waiter->pid, waiter->tid, registers);

	if (read_progress(waits, waiter) == progress) {
		sampling_add_wait(sampling, &wait);
		waiter->has_stack = true;
	}
	waiter->tried_ns = wait.time_ns;
	waiter->backoff_ns = min64(waiter->backoff_ns + BACKOFF_STEP, LONGEST_BACKOFF);
	return true;
}

/* Whether the next scan has had its chance to find the thread in another wait. */
static bool is_long(const struct waiter *waiter, int64_t now_ns)
{
	return now_ns - waiter->found_ns >= (waiter->has_stack ? 2 : 1) * LONG_WAIT;
}

static enum priority priority_of(const struct waiter *waiter, int64_t now_ns)
{
	if (!waiter->is_pending ||
	    (waiter->is_of_system && now_ns - waiter->found_ns < LONG_WAIT_OF_SYSTEM_PROGRAM))
		return NOT_DUE;
	if (is_long(waiter, now_ns))
		return waiter->tid == waiter->pid ? LONG_OF_FIRST_THREAD : LONG_OF_OTHER_THREAD;
	return waiter->sightings > 1 && now_ns - waiter->tried_ns >= waiter->backoff_ns
		       ? SHORT_BUT_REPEATED
		       : NOT_DUE;
}

static bool can_afford(const struct scanned_waits *waits, enum priority priority, int64_t now_ns)
{
	static const int most_ahead[] = { [LONG_OF_FIRST_THREAD] = MOST_AHEAD + MOST_AT_ONCE,
					  [LONG_OF_OTHER_THREAD] = MOST_AHEAD,
					  [SHORT_BUT_REPEATED] = MOST_AHEAD_IF_SHORT };

	return (waits->is_thorough && priority != SHORT_BUT_REPEATED) ||
	       waits->spent_until_ns - now_ns < most_ahead[priority] * TIME_PER_STACK;
}

static void forget_ended(struct scanned_waits *waits, struct sampling *sampling)
{
	for (size_t i = waits->waiters.count; i--;) {
		struct waiter waiter = waits->waiters.items[i];

		if (!kill(waiter.tid, 0) || errno != ESRCH)
			continue;
		if (waiter.has_stack)
			sampling_forget_waiter(sampling, waiter.pid, waiter.tid);
		/* Its first thread may never have had a stack of its own. */
		if (waiter.has_stack && waiter.tid != waiter.pid && kill(waiter.pid, 0))
			sampling_forget_waiter(sampling, waiter.pid, waiter.pid);
		keyed_vector_remove(&waits->waiters, (uint64_t)waiter.tid);
	}
}

void scanned_waits_sample(struct scanned_waits *waits, struct sampling *sampling)
{
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	int left = MOST_AT_ONCE;

	waits->spent_until_ns = max64(waits->spent_until_ns, now_ns);
	for (enum priority priority = 0; priority < NOT_DUE; priority++) {
		vector_for_each(waiter, &waits->waiters) {
			if (!left || !can_afford(waits, priority, now_ns))
				break;
			if (priority_of(waiter, now_ns) != priority)
				continue;
			waiter->is_pending = false;
			if (!try_waiter(waits, waiter, sampling))
				continue;
			waits->spent_until_ns += TIME_PER_STACK;
			left--;
		}
	}
	if (now_ns >= waits->next_sweep_ns) {
		waits->next_sweep_ns = now_ns + SWEEP_INTERVAL;
		forget_ended(waits, sampling);
	}
}
