#include "counters/targets/targets.h"

#include <errno.h>
#include <fcntl.h>

/* Left free for the files that we read later, and for the caller. */
#define SPARE_DESCRIPTORS 8

static int check_process(pid_t pid, struct longpole_error *error)
{
	if (pid <= 0)
		return fail(error, EINVAL, "%d is not a pid", pid);
	int64_t process = kernel_file_value("Tgid", "/proc/%d/status", pid);

	if (is_known(process) && process != pid)
		return advise(error, fail(error, EINVAL, "%d is a thread, not a process", pid),
			      "Its process is %d.", (pid_t)process);
	return 0;
}

static int list_processes(struct targets *targets, const struct longpole_request *request,
			  struct longpole_error *error)
{
	enum target_kind kind =
		request->options & LONGPOLE_CHILDREN ? TARGET_CHILD : TARGET_PROCESS;

	for (size_t i = 0; i < request->pid_count; i++) {
		int result = check_process(request->pids[i], error);
		bool is_new = true;

		if (result)
			return result;
		for (size_t k = 0; k < targets->count; k++)
			is_new &= targets->items[k].pid != request->pids[i];
		if (is_new)
			targets->items[targets->count++] =
				(struct target){ &targets->context, kind, request->pids[i],
						 .exit_fd = -1 };
	}
	return 0;
}

static int list(struct targets *targets, const struct longpole_request *request,
		struct longpole_counts *notes, struct longpole_error *error)
{
	struct target_context *context = &targets->context;
	int result = request->cgroup_count
			     ? cgroup_mounts_init(&context->mounts, MOUNT_TABLE, error)
			     : 0;

	for (size_t i = 0; i < request->cgroup_count && !result; i++) {
		result = cgroups_find(&context->mounts, request->cgroups[i], &targets->cgroups,
				      error);
		if (result == ENOENT && request->options & LONGPOLE_SKIP_TARGETS)
			result = counts_note(notes, "targets_missing",
					     "targets such as %s, which do not exist",
					     request->cgroups[i]);
	}
	if (result)
		return result;
	targets->items =
		calloc(request->pid_count + targets->cgroups.count + 1, sizeof(struct target));
	if (!targets->items)
		return fail_for_memory(error);
	for (size_t i = 0; i < targets->cgroups.count; i++)
		targets->items[targets->count++] =
			(struct target){ context, TARGET_CGROUP,
					 .cgroup = &targets->cgroups.items[i], .exit_fd = -1 };
	if (request->whole_host)
		targets->items[targets->count++] =
			(struct target){ context, TARGET_HOST, .exit_fd = -1 };
	return list_processes(targets, request, error);
}

static int64_t sites_of(const struct target *target)
{
	if (!target->pid)
		return cpu_set_count(&target->context->online);
	return 1 + max64(kernel_file_value("Threads", "/proc/%d/status", target->pid), 1);
}

static int fail_for_descriptors(const struct targets *targets, int errnum,
				struct longpole_error *error)
{
	int64_t sites = 0;
	struct rlimit limit;

	for (size_t i = 0; i < targets->count; i++)
		sites += sites_of(&targets->items[i]);
	long long needed = sites * (int64_t)targets->context.events.count + 64;

	getrlimit(RLIMIT_NOFILE, &limit);
	fail(error, errnum,
	     "too few descriptors: each event needs one for each %s, about %lld in all, and the "
	     "limit is %llu",
	     targets->items->pid ? "thread" : "target and CPU", needed,
	     (unsigned long long)limit.rlim_cur);
	return advise(error, errnum,
		      "Run `ulimit -n %lld`, as root if need be, or count fewer events or targets.",
		      needed);
}

static bool is_lack_of_descriptors(int errnum)
{
	return errnum == EMFILE || errnum == ENFILE;
}

/* Returns 0 if the others can go on without it. */
static int skip_or_fail(const struct targets *targets, const struct target *target, int errnum,
			bool may_skip, struct longpole_counts *notes, struct longpole_error *error)
{
	bool lacks_descriptors = is_lack_of_descriptors(errnum);
	bool is_missing = errnum == ESRCH || errnum == ENOENT;

	if (lacks_descriptors && may_skip)
		return counts_note(
			notes, "targets_skipped",
			"targets for which there were too few descriptors. Raise `ulimit -n`.");
	if (lacks_descriptors)
		return fail_for_descriptors(targets, errnum, error);
	/* A cgroup that was there a moment ago has merely ended early. */
	if (is_missing && (may_skip || target->cgroup))
		return counts_note(notes, "targets_missing",
				   "targets that were gone before counting began");
	if (is_missing)
		return advise(error, fail(error, ESRCH, "there is no process %d", target->pid),
			      "Give the pid of one that is running, as `pgrep NAME` prints it.");
	return fail_from_errno(error, errnum, "cannot count %s",
			       target->cgroup ? target->cgroup->label : "the target");
}

/* When descriptors run out, it is better that some targets have all theirs than all have some. */
static bool open_together(struct targets *targets)
{
	bool is_enough = true;

	target_open_each(targets->items, targets->count);
	for (size_t i = 0; i < targets->count; i++)
		is_enough &= !is_lack_of_descriptors(targets->items[i].failure);
	if (!is_enough)
		target_close_each(targets->items, targets->count);
	return is_enough;
}

static int open_all(struct targets *targets, bool may_skip, struct longpole_counts *notes,
		    struct longpole_error *error)
{
	int spares[SPARE_DESCRIPTORS], result = 0, lack = 0;
	size_t kept = 0;

	for (int i = 0; i < SPARE_DESCRIPTORS; i++)
		spares[i] = open("/", O_PATH | O_CLOEXEC);
	bool are_open = targets->cgroups.count && open_together(targets);

	for (size_t i = 0; i < targets->count && !result; i++) {
		struct target *target = &targets->items[i];

		if (!are_open && !lack)
			target_open_each(target, 1);
		int errnum = lack ?: target->failure;

		lack = is_lack_of_descriptors(errnum) ? errnum : 0;
		if (errnum) {
			target_close(target);
			result = skip_or_fail(targets, target, errnum, may_skip, notes, error);
		}
	}
	for (int i = 0; i < SPARE_DESCRIPTORS; i++)
		close_at(&spares[i]);
	for (size_t i = 0; i < targets->count; i++)
		if (targets->items[i].counters.items)
			targets->items[kept++] = targets->items[i];
	targets->count = kept;
	return result == ENOMEM ? fail_for_memory(error) : result;
}

int targets_init(struct targets *targets, const struct longpole_request *request,
		 struct longpole_counts *notes, struct longpole_error *error)
{
	struct kernel_file file;

	*targets = (struct targets){ 0 };
	if (!request->pid_count) {
		struct bytes online = kernel_file_read(&file, "/sys/devices/system/cpu/online");

		if (!online.data)
			return fail_from_errno(error, errno,
					       "cannot read /sys/devices/system/cpu/online");
		targets->context.online = cpu_set_from(online);
	}
	int result = event_list_init(&targets->context.events, request->events, PMU_DEVICES, error);

	result = result ?: list(targets, request, notes, error);
	return result ?: open_all(targets, request->options & LONGPOLE_SKIP_TARGETS, notes, error);
}

void targets_deinit(struct targets *targets)
{
	target_close_each(targets->items, targets->count);
	free(targets->items);
	cgroup_list_deinit(&targets->cgroups);
	cgroup_mounts_deinit(&targets->context.mounts);
	event_list_deinit(&targets->context.events);
}
