#include "perf/session.h"

#include <errno.h>
#include <sys/resource.h>

#include "base/units.h"
#include "counters/refusal.h"
#include "perf/count_events.h"
#include "symbols/unwind/cpu_family.h"

/* The largest is what any user may lock for each CPU; the totals bound the recorder's memory. */
#define TASK_RING_LARGEST (512 * KIB)
#define TASK_RING_AMPLE (128 * KIB)
#define TASK_RING_SMALLEST (16 * KIB)
#define TASK_RINGS_TOTAL (8 * MIB)
#define SWITCH_RING_SMALLEST (256 * KIB)
#define SAMPLE_RING_LARGEST (2 * MIB)
#define SAMPLE_RING_AMPLE (512 * KIB) /* the least that takes the largest copies of stacks */
#define SAMPLE_RING_SMALLEST (256 * KIB)
#define SAMPLE_RINGS_TOTAL (16 * MIB)

/* A record is at most 64 KiB. The kernel copies only the stack that there is. */
#define LARGEST_STACK_COPY (62 * KIB)
#define FEWEST_SAMPLES_IN_RING 8

static struct error *explain(int failure, const struct perf_plan *plan)
{
	const struct perf_target *first = plan->targets.items;
	struct longpole_error cause;

	if (failure == RINGS_NO_ROOM)
		return error_advise(error_from_errno(EPERM, "cannot lock memory for perf's rings"),
				    "Raise `ulimit -l`, or kernel.perf_event_mlock_kb.");
	refusal_explain(failure,
			first->is_cgroup || first->id < 0 ? PARANOID_CPUS : PARANOID_OWN_PROCESSES,
			&cause);
	struct error *error = error_from_library(failure, &cause, NULL);

	error->errnum = failure;
	return error;
}

static int64_t ring_size(int64_t largest, int64_t smallest, int64_t total)
{
	int64_t size = largest, cpu_count = rings_cpu_count();

	while (size > smallest && size * cpu_count > total)
		size /= 2;
	return size;
}

/* It counts nothing, and gives forks and exits. */
static const struct perf_event_attr task_event = {
	.type = PERF_TYPE_SOFTWARE,
	.config = PERF_COUNT_SW_DUMMY,
	.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
	.sample_id_all = 1,
	.exclude_kernel = 1,
	.exclude_hv = 1,
	.task = 1,
};

/* One event for all of these, and no more: the kernel clones each one at every fork. */
static int follow_tasks(struct perf_session *session, const struct perf_plan *plan, int64_t size)
{
	struct perf_event_attr attr = task_event;

	attr.disabled = attr.enable_on_exec = plan->is_job;
	attr.comm = attr.comm_exec = 1;
	attr.mmap = attr.mmap2 = plan->rate > 0;
	attr.context_switch = plan->is_job && !plan->omits_switches;
	attr.watermark = 1;
	attr.wakeup_watermark = (uint32_t)(size / 4);
	rings_deinit(&session->tasks);
	return rings_init(&session->tasks, attr, plan->targets, (size_t)size);
}

static int open_sampling(struct perf_session *session, const struct perf_plan *plan, int64_t size)
{
	const struct cpu_family *family = cpu_family_own();
	struct perf_event_attr attr = {
		.type = session->is_clock ? PERF_TYPE_SOFTWARE : PERF_TYPE_HARDWARE,
		.config = session->is_clock ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_HW_CPU_CYCLES,
		.sample_period = (uint64_t)(session->is_clock ? SECOND / plan->rate : plan->rate),
		.freq = !session->is_clock,
		/* The user's call chain reaches a stack that was switched from, as no copy does. */
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN,
		.disabled = 1,
		.enable_on_exec = plan->is_job && !session->is_filtered,
		.exclude_kernel = session->is_user_only,
		.exclude_callchain_kernel = session->is_user_only,
		.exclude_hv = 1,
		.exclude_idle = session->is_clock,
		/* A runtime's stack has to be read while it is still the one that was sampled. */
		.wakeup_events = 1,
	};

	if (family) {
		attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr.sample_regs_user = cpu_family_perf_mask(family);
		attr.sample_stack_user =
			(uint32_t)min64(size / FEWEST_SAMPLES_IN_RING, LARGEST_STACK_COPY);
	}
	if (session->is_filtered)
		return rings_init_filtered(&session->samples, attr, plan->filter_fd, (size_t)size);
	/*
	 * Otherwise the kernel swaps the events of a parent and its child at a switch, and the part
	 * of a period that the parent had used dies with the child. Linux 6.12, commit 7e8b255650fc
	 * ("perf: Support PERF_SAMPLE_READ with inherit").
	 */
	attr.sample_type |= PERF_SAMPLE_READ;
	return rings_init(&session->samples, attr, plan->targets, (size_t)size);
}

/* Tries cycles and then the clock; each with the kernel, and then without. */
static int choose_sampling(struct perf_session *session, const struct perf_plan *plan, int64_t size)
{
	for (;;) {
		int failure = open_sampling(session, plan, size);

		if (failure <= 0)
			return failure;
		if (failure == EACCES && !session->is_user_only)
			session->is_user_only = true;
		else if (!session->is_clock)
			session->is_clock = true;
		else
			return failure;
	}
}

/* Locked memory is rationed, and shared with the user's other profilers. */
static int start_sampling(struct perf_session *session, const struct perf_plan *plan, int64_t size)
{
	/*
	 * An event that follows threads is copied at each fork, and restarts its timer at each
	 * switch, which in a virtual machine can cost more than the switch. A CPU's does neither.
	 */
	session->is_filtered = plan->filter_fd;
	int failure = choose_sampling(session, plan, size);

	if (failure > 0 && session->is_filtered) {
		session->is_filtered = session->is_clock = session->is_user_only = false;
		failure = choose_sampling(session, plan, size);
	}
	while (failure == RINGS_NO_ROOM && size > SAMPLE_RING_SMALLEST) {
		size /= 2;
		failure = open_sampling(session, plan, size);
	}
	if (failure == RINGS_NO_ROOM && session->tasks.size > TASK_RING_AMPLE)
		failure = follow_tasks(session, plan, TASK_RING_AMPLE)
				  ?: open_sampling(session, plan, size);
	return failure;
}

struct ring_sizes {
	int64_t tasks;
	int64_t samples;
};

static int open_rings(struct perf_session *session, const struct perf_plan *plan,
		      struct ring_sizes sizes)
{
	int failure = follow_tasks(session, plan, sizes.tasks);

	if (failure == RINGS_NO_ROOM)
		failure = follow_tasks(session, plan, TASK_RING_SMALLEST);
	return failure ?: plan->rate ? start_sampling(session, plan, sizes.samples) : 0;
}

static bool shrink_to_own_limit(struct ring_sizes *sizes)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_MEMLOCK, &limit);
	rlim_t share = limit.rlim_cur / (rlim_t)rings_cpu_count();

	while ((rlim_t)(sizes->tasks + sizes->samples + 2 * (int64_t)getpagesize()) > share) {
		if (sizes->samples <= SAMPLE_RING_AMPLE && sizes->tasks > TASK_RING_AMPLE)
			sizes->tasks /= 2;
		else if (sizes->samples > SAMPLE_RING_SMALLEST)
			sizes->samples /= 2;
		else
			return false;
	}
	return true;
}

/*
 * The kernel charges a ring to an allowance that all of a user's processes share, and only the
 * excess to its owner's RLIMIT_MEMLOCK. The job's own perf or io_uring needs that allowance. So
 * it is filled with other rings while ours are made, and is free again afterwards.
 */
static int open_rings_beside_allowance(struct perf_session *session, const struct perf_plan *plan,
				       struct ring_sizes sizes)
{
	struct perf_event_attr idle = task_event;
	struct perf_targets self = { &(struct perf_target){ getpid() }, 1 };
	struct rings filler;

	idle.disabled = 1;
	if (!shrink_to_own_limit(&sizes))
		return RINGS_NO_ROOM;
	int failure = rings_init(&filler, idle, self, TASK_RING_LARGEST)
			      ?: open_rings(session, plan, sizes);

	rings_deinit(&filler);
	return failure;
}

struct error *perf_session_create(const struct perf_plan *plan, struct perf_session **result)
{
	struct perf_session *session = xcalloc(1, sizeof(*session));
	struct ring_sizes sizes = {
		ring_size(TASK_RING_LARGEST, TASK_RING_SMALLEST, TASK_RINGS_TOTAL),
		plan->rate
			? ring_size(SAMPLE_RING_LARGEST, SAMPLE_RING_SMALLEST, SAMPLE_RINGS_TOTAL)
			: 0,
	};
	bool shares_with_job = plan->is_job && geteuid();
	int failure =
		shares_with_job ? open_rings_beside_allowance(session, plan, sizes) : RINGS_NO_ROOM;

	if (failure == RINGS_NO_ROOM) {
		failure = open_rings(session, plan, sizes);
		session->has_borrowed_memory = shares_with_job;
	}
	if (failure)
		session->sampling_failure = explain(failure, plan);
	if (!session->tasks.all.count) {
		perf_session_destroy(session);
		return explain(failure, plan);
	}
	*result = session;
	return NULL;
}

void perf_session_stop(struct perf_session *session)
{
	rings_deinit(&session->tasks);
	rings_deinit(&session->samples);
	session->has_borrowed_memory = false;
}

void perf_session_destroy(struct perf_session *session)
{
	if (!session)
		return;
	perf_session_stop(session);
	error_destroy(session->sampling_failure);
	free(session);
}

bool perf_session_add_thread(struct perf_session *session, pid_t tid)
{
	struct perf_target thread = { tid };

	return rings_add(&session->tasks, thread) &&
	       (session->is_filtered || rings_add(&session->samples, thread));
}

bool perf_session_add_running_thread(struct perf_session *session, pid_t tid)
{
	session->tasks.attr.disabled = session->tasks.attr.enable_on_exec = 0;
	session->samples.attr.disabled = session->samples.attr.enable_on_exec = 0;
	return perf_session_add_thread(session, tid);
}

struct error *perf_follow_switches(struct rings *rings, struct perf_targets targets)
{
	struct perf_event_attr attr = task_event;
	int64_t size = ring_size(TASK_RING_LARGEST, SWITCH_RING_SMALLEST, TASK_RINGS_TOTAL);

	attr.context_switch = 1;
	int failure = rings_init(rings, attr, targets, (size_t)size);

	if (failure == RINGS_NO_ROOM)
		failure = rings_init(rings, attr, targets, TASK_RING_SMALLEST);
	return failure ? explain(failure, &(struct perf_plan){ targets }) : NULL;
}
