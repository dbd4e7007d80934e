#include "capture/sources/bpf/session.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

#include "base/bytes.h"
#include "base/containers/vector.h"
#include "base/system/seccomp.h"
#include "base/units.h"
#include "counters/refusal.h"

static bool is_privileged(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
	const uint64_t pair = UINT64_C(1) << CAP_BPF | UINT64_C(1) << CAP_PERFMON;

	syscall(SYS_capget, &header, sets);
	uint64_t held = (uint64_t)sets[1].effective << 32 | sets[0].effective;

	return (held & pair) == pair || held & UINT64_C(1) << CAP_SYS_ADMIN;
}

#ifdef BPF_OBJECT_PATH
#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#define RING_SMALLEST (4 * MIB)
#define RING_LARGEST (32 * MIB)
#define RING_FOR_EACH_CPU (256 * KIB)
/* A drain must end, even while many CPUs write faster than it reads. */
#define MOST_RECORDS_IN_DRAIN (RING_LARGEST / (int64_t)sizeof(struct kernel_run))
#define ITEMS_BETWEEN_DRAINS 1024

__asm__(".pushsection .rodata\n"
	".balign 8\n"
	"job_object:\n"
	".incbin \"" BPF_OBJECT_PATH "\"\n"
	"job_object_end:\n"
	".popsection");
extern const char job_object[] __attribute__((visibility("hidden")));
extern const char job_object_end[] __attribute__((visibility("hidden")));

struct bpf_session {
	int64_t clock_offset_ns; /* of our time namespace, which the kernel's stamps ignore */
	struct bpf_plan plan;
	enum bpf_part parts_end;
	int refusal;
	struct bpf_object *object;
	VECTOR(struct bpf_link *) links;
	struct bpf_link *iterate_tasks;
	struct ring_buffer *ring;
	int64_t drain_allowance;
};

static struct error *explain(int failure)
{
	/* Where perf ignores CAP_PERFMON, the two capabilities would give BPF but no stacks. */
	if (failure == EPERM)
		return error_advise(
			error_from_errno(EPERM, "cannot load BPF programs"),
			"Run as root,%s outside any user namespace or seccomp filter against bpf.",
			refusal_ignores_perfmon() ? "" : " or with CAP_BPF and CAP_PERFMON,");
	if (access("/sys/kernel/btf/vmlinux", R_OK))
		return error_advise(
			error_create(ERROR_UNSUPPORTED, "there is no /sys/kernel/btf/vmlinux"),
			"Mount /sys, and use a kernel built with CONFIG_DEBUG_INFO_BTF.");
	return error_advise(error_from_errno(failure, "the kernel refused the BPF programs"),
			    "Use Linux 5.15 or later, built with CONFIG_BPF_EVENTS.");
}

static enum bpf_part part_of(const struct bpf_program *program)
{
	static const char *const prefixes[BPF_PART_END] = { "", "wake_", "loop_", "filter_",
							    "file_" };
	enum bpf_part part = BPF_PART_END - 1;

	while (part && !text_starts_with(bytes_of(bpf_program__name(program)), prefixes[part]))
		part--;
	return part;
}

static uint32_t ring_size(void)
{
	int64_t size = RING_SMALLEST, wanted = sysconf(_SC_NPROCESSORS_ONLN) * RING_FOR_EACH_CPU;

	while (size < min64(wanted, RING_LARGEST))
		size *= 2;
	return (uint32_t)size;
}

static void unload(struct bpf_session *session)
{
	vector_for_each(link, &session->links)
		bpf_link__destroy(*link);
	vector_deinit(&session->links);
	bpf_object__close(session->object);
	session->object = NULL;
}

static int map_named(const struct bpf_session *session, const char *name)
{
	return bpf_object__find_map_fd_by_name(session->object, name);
}

/* This and the next two return 0 or an errno value. */
static int attach_part(struct bpf_session *session, enum bpf_part part)
{
	struct bpf_program *program;

	if (part == BPF_PART_FILTER) /* perf does that */
		return 0;
	if (part == BPF_PART_FILES &&
	    bpf_map_update_elem(map_named(session, "file_settings"), &(uint32_t){ 0 },
				session->plan.files, BPF_ANY))
		return errno;
	bpf_object__for_each_program(program, session->object) {
		if (!bpf_program__autoload(program) || part_of(program) != part)
			continue;
		struct bpf_link *link = bpf_program__attach(program);

		if (!link)
			return errno;
		vector_push(&session->links, link);
		if (!strcmp(bpf_program__name(program), "iterate_tasks"))
			session->iterate_tasks = link;
	}
	return 0;
}

static int load(struct bpf_session *session)
{
	struct bpf_program *program;

	unload(session);
	session->object =
		bpf_object__open_mem(job_object, (size_t)(job_object_end - job_object), NULL);
	if (!session->object)
		return errno;
	bpf_map__set_max_entries(bpf_object__find_map_by_name(session->object, "records"),
				 ring_size());
	bpf_object__for_each_program(program, session->object)
		bpf_program__set_autoload(program, part_of(program) < session->parts_end);
	struct bpf_program *iterate_tasks =
		bpf_object__find_program_by_name(session->object, "iterate_tasks");

	bpf_program__set_autoload(iterate_tasks, session->plan.has_roots);
	int failure = bpf_object__load(session->object) ? errno : 0;

	/* Programs on one tracepoint run in this order, so an exec is told before its files. */
	for (enum bpf_part part = 0; part < session->parts_end && !failure; part++)
		failure = attach_part(session, part);
	return failure;
}

static int load_what_is_allowed(struct bpf_session *session)
{
	int failure;

	libbpf_set_print(NULL);
	session->parts_end = session->plan.files ? BPF_PART_END : BPF_PART_FILES;
	while ((failure = load(session))) {
		/* With no maps, it is no program that was refused. */
		if (!session->object || !--session->parts_end ||
		    !libbpf_probe_bpf_map_type(BPF_MAP_TYPE_ARRAY, NULL))
			break;
		session->refusal = failure;
	}
	return failure;
}

static struct kernel_head *copy_shifted(const void *record, size_t size, int64_t offset_ns)
{
	struct kernel_head *copy = memcpy(xcalloc(1, size), record, size);
	struct kernel_run *run = (struct kernel_run *)copy;

	copy->time_ns += offset_ns;
	if (copy->kind == KERNEL_RUN && run->wake.time_ns)
		run->wake.time_ns += offset_ns;
	return copy;
}

static int deliver_record(void *context, void *record, size_t size)
{
	struct bpf_session *session = context;
	const struct kernel_exec *exec = record;

	if (exec->head.kind == KERNEL_EXEC)
		size = sizeof(*exec) + exec->argv_size;
	AUTO_FREE struct kernel_head *shifted =
		session->clock_offset_ns ? copy_shifted(record, size, session->clock_offset_ns)
					 : NULL;

	session->plan.handler(session->plan.context, (struct bytes){ shifted ?: record, size });
	return --session->drain_allowance ? 0 : -EAGAIN;
}

static int mark(const struct bpf_session *session, struct kernel_member member)
{
	/* A pidfd means the same process to the kernel, whichever pid namespace we are in. */
	AUTO_CLOSE int process = (int)seccomp_syscall(SYS_pidfd_open, member.pid, 0);

	if (process < 0 ||
	    bpf_map_update_elem(map_named(session, "members"), &process, &member, BPF_NOEXIST))
		return errno == EEXIST ? 0 : errno;
	return 0;
}

static struct error *follow(struct bpf_session *session)
{
	pid_t pid = session->plan.pid;
	int records = map_named(session, "records");
	int failure = pid ? mark(session, (struct kernel_member){ pid, pid }) : 0;

	if (failure)
		return error_from_errno(failure, "cannot mark the job for BPF to follow");
	session->ring = ring_buffer__new(records, deliver_record, session, NULL);
	/* Edge-triggered, because a ring that is in use is never empty. */
	if (!session->ring || epoll_ctl(session->plan.epoll_fd, EPOLL_CTL_ADD, records,
					&(struct epoll_event){ .events = EPOLLIN | EPOLLET }))
		return error_from_errno(errno, "cannot read BPF's ring");
	return NULL;
}

struct error *bpf_session_create(const struct bpf_plan *plan, struct bpf_session **result)
{
	if (!is_privileged())
		return explain(EPERM);
	if (seccomp_is_fatal(SYS_bpf))
		return error_advise(error_create(ERROR_SYSTEM, "a seccomp filter forbids bpf"),
				    "Allow bpf in this process's seccomp profile.");
	struct bpf_session *session = xcalloc(1, sizeof(*session));

	session->plan = *plan;
	clock_offset_of(getpid(), &session->clock_offset_ns);
	int failure = load_what_is_allowed(session);
	struct error *error = failure ? explain(failure) : follow(session);

	if (error)
		bpf_session_destroy(session);
	else
		*result = session;
	return error;
}

void bpf_session_destroy(struct bpf_session *session)
{
	if (!session)
		return;
	ring_buffer__free(session->ring);
	unload(session);
	free(session);
}

int bpf_session_add_root(struct bpf_session *session, pid_t pid)
{
	return mark(session, (struct kernel_member){ pid, pid, .is_root = true });
}

struct error *bpf_session_iterate_tasks(struct bpf_session *session, pid_list *threads)
{
	for (bool has_any_joined = true; has_any_joined;) {
		AUTO_CLOSE int iterator = bpf_iter_create(bpf_link__fd(session->iterate_tasks));
		struct kernel_task_item item;
		ssize_t size = -1;

		has_any_joined = false;
		/* The kernel gives way with EAGAIN after a long stretch with no output. */
		while (iterator >= 0 && (size = read(iterator, &item, sizeof(item))) &&
		       (size > 0 || errno == EAGAIN)) {
			if (size < 0)
				continue;
			has_any_joined |= item.has_joined;
			/* The records of a large job would not fit the ring. */
			if (vector_push(threads, item.tid) % ITEMS_BETWEEN_DRAINS == 0)
				bpf_session_drain(session);
		}
		if (size < 0)
			return error_from_errno(errno, "cannot list the threads to follow");
		bpf_session_drain(session);
	}
	return NULL;
}

enum bpf_part bpf_session_refusal(const struct bpf_session *session, int *errnum)
{
	*errnum = session->refusal;
	return session->parts_end;
}

int bpf_session_sample_filter(const struct bpf_session *session)
{
	if (session->parts_end <= BPF_PART_FILTER)
		return 0;
	return bpf_program__fd(bpf_object__find_program_by_name(session->object, "filter_sample"));
}

void bpf_session_drain(struct bpf_session *session)
{
	session->drain_allowance = MOST_RECORDS_IN_DRAIN;
	ring_buffer__consume(session->ring);
}

/* The kernel skips a program that is running already on that CPU, as when it was preempted. */
static int64_t skipped_runs(const struct bpf_program *program)
{
	struct bpf_prog_info info = { 0 };

	bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &(uint32_t){ sizeof(info) });
	return (int64_t)info.recursion_misses;
}

int64_t bpf_session_lost(const struct bpf_session *session)
{
	struct bpf_program *program;
	int64_t lost = 0;

	bpf_map_lookup_elem(map_named(session, "losses"), &(uint32_t){ 0 }, &lost);
	bpf_object__for_each_program(program, session->object)
		if (part_of(program) == BPF_PART_JOB ||
		    (part_of(program) == BPF_PART_FILES && session->parts_end > BPF_PART_FILES))
			lost += skipped_runs(program);
	return lost;
}

#else /* No session can be made, so the other functions are never given one. */

struct error *bpf_session_create(const struct bpf_plan *plan, struct bpf_session **result)
{
	struct error *error =
		error_create(ERROR_UNSUPPORTED, "this longpole was built without BPF");

	error->errnum = is_privileged() ? 0 : EPERM;
	return error_advise(error, "Install clang and libbpf-dev, and build it again.");
}

void bpf_session_destroy(struct bpf_session *session)
{
}

int bpf_session_add_root(struct bpf_session *session, pid_t pid)
{
	abort();
}

struct error *bpf_session_iterate_tasks(struct bpf_session *session, pid_list *threads)
{
	abort();
}

enum bpf_part bpf_session_refusal(const struct bpf_session *session, int *errnum)
{
	abort();
}

int bpf_session_sample_filter(const struct bpf_session *session)
{
	abort();
}

void bpf_session_drain(struct bpf_session *session)
{
	abort();
}

int64_t bpf_session_lost(const struct bpf_session *session)
{
	abort();
}
#endif
