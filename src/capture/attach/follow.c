#include "capture/attach/follow.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

#include "base/containers/map.h"
#include "base/system/rlimit.h"
#include "base/system/seccomp.h"
#include "base/units.h"
#include "capture/attach/family.h"
#include "capture/launch/stop_signals.h"
#include "capture/machine/job_events.h"
#include "capture/pipeline.h"
#include "capture/sources/bpf/source.h"
#include "capture/sources/perf/source.h"
#include "capture/sources/proc/source.h"
#include "capture/sources/samples.h"

/* The kernel tells of a process's exit just before that process leaves the CPU. */
#define EXIT_DELAY (5 * MILLISECOND)
#define MOST_CATCH_UPS 16

static struct error *explain_failure(int errnum, pid_t pid)
{
	return errnum == ESRCH ? attach_explain_missing(pid)
			       : error_from_errno(errnum, "cannot follow process %d", pid);
}

/* The first goes alone, so that it gets the first track. A cgroup's others may have ended. */
static struct error *add_roots(struct bpf_session *bpf, const pid_list *pids, bool are_named,
			       pid_list *threads)
{
	for (size_t i = 0; i < pids->count; i++) {
		int failure = bpf_session_add_root(bpf, pids->items[i]);

		if (failure && (are_named || !i))
			return explain_failure(failure, pids->items[i]);
		if (i && i + 1 < pids->count)
			continue;
		struct error *error = bpf_session_iterate_tasks(bpf, threads);

		if (error)
			return error;
		if (!threads->count)
			return error_create(
				ERROR_SYSTEM,
				"cannot follow process %d: it has ended, or is the kernel's",
				pids->items[0]);
	}
	return NULL;
}

/* Drops those that are in `is_seen`, and puts the rest there. */
static void keep_unseen(pid_list *threads, struct map *is_seen)
{
	size_t kept = 0;

	vector_for_each(tid, threads) {
		if (map_get(is_seen, (uint64_t)*tid) == NO_ID)
			threads->items[kept++] = *tid;
		map_put(is_seen, (uint64_t)*tid, true);
	}
	threads->count = kept;
}

/* A thread born before perf reached its creator inherits no events, and so passes none on. */
static struct error *catch_up(struct sources *sources, pid_list *threads, struct map *is_seen)
{
	for (int round = 0; threads->count; round++) {
		threads->count = 0;
		struct error *error = bpf_session_iterate_tasks(sources->bpf->session, threads);

		if (error)
			return error;
		keep_unseen(threads, is_seen);
		if (round == MOST_CATCH_UPS)
			break;
		vector_for_each(tid, threads)
			sources->bpf->unsampled_threads +=
				!perf_session_add_thread(sources->perf->session, *tid);
	}
	sources->bpf->unsampled_threads += (int64_t)threads->count;
	return NULL;
}

static struct error *start_stacks(struct sources *sources, pid_list *threads, int64_t sample_rate)
{
	AUTO(map_deinit) struct map is_seen = { 0 };

	keep_unseen(threads, &is_seen);
	perf_source_start(sources, threads->items, threads->count, sample_rate);
	struct error *error = sources->perf ? catch_up(sources, threads, &is_seen) : NULL;

	if (sources->perf)
		rings_enable(&sources->perf->session->samples, true);
	samples_source_start(sources, sample_rate);
	return error;
}

static struct error *join_with_bpf(struct sources *sources, const struct attach_options *options,
				   const pid_list *pids, int64_t *origin_ns)
{
	AUTO(pid_list_deinit) pid_list threads = { 0 };
	struct error *error =
		add_roots(sources->bpf->session, pids, options->scope.pid_count, &threads);

	/* The tracker puts all that was told before this at the start. */
	*origin_ns = clock_ns(CLOCK_MONOTONIC);
	return error ?: start_stacks(sources, &threads, options->sample_rate);
}

static struct error *join_with_scans(struct sources *sources, const struct attach_options *options,
				     const pid_list *pids, const struct family *family)
{
	struct procfs_stat stat;

	/* A cgroup's others may have ended. */
	for (size_t i = 0; i < (options->scope.pid_count ? pids->count : 1); i++)
		if (!procfs_read_stat(pids->items[i], &stat) || stat.is_exiting)
			return attach_explain_missing(pids->items[i]);
	if (!sources->proc)
		return sources_explain_failure(sources, CAPTURE_PROC);
	perf_source_start(sources, family->threads.items, family->threads.count,
			  options->sample_rate);
	if (sources->perf)
		rings_enable(&sources->perf->session->samples, true);
	samples_source_start(sources, options->sample_rate);
	return NULL;
}

static struct error *start_sources(struct sources *sources, const struct attach_options *options,
				   const pid_list *pids, const struct family *family,
				   int64_t *origin_ns)
{
	/* perf takes a descriptor for each thread on each CPU. */
	rlimit_raise(RLIMIT_NOFILE);
	bpf_source_start(sources, 0);
	proc_source_start(sources);
	return sources->bpf ? join_with_bpf(sources, options, pids, origin_ns)
			    : join_with_scans(sources, options, pids, family);
}

static void follow_until(struct pipeline *pipeline, int64_t end_ns, int root_fd, int signal_fd)
{
	struct pollfd stops[] = { { root_fd, POLLIN }, { signal_fd, POLLIN } };

	for (size_t i = 0; i < ARRAY_SIZE(stops); i++)
		epoll_ctl(pipeline->sources.epoll_fd, EPOLL_CTL_ADD, stops[i].fd,
			  &(struct epoll_event){ .events = EPOLLIN });
	while (pipeline->is_saved && clock_ns(CLOCK_MONOTONIC) < end_ns &&
	       poll(stops, ARRAY_SIZE(stops), 0) <= 0) {
		pipeline->next_tick_ns = min64(pipeline->next_tick_ns, end_ns);
		pipeline_wait(pipeline);
		pipeline_step(pipeline);
	}
	if (stops[0].revents)
		nanosleep(&(struct timespec){ .tv_nsec = EXIT_DELAY }, NULL);
}

static struct error *finish(struct pipeline *pipeline, const char *path)
{
	AUTO(pid_list_deinit) pid_list unwanted = { 0 };
	const struct bpf_source *bpf = pipeline->sources.bpf;
	struct error *error = bpf ? bpf_session_iterate_tasks(bpf->session, &unwanted) : NULL;

	pipeline->tracker.end_ns = clock_ns(CLOCK_MONOTONIC);
	pipeline_drain(pipeline);
	pipeline_end(pipeline, UNKNOWN);
	if (error || pipeline->is_saved)
		return error;
	return error_create(ERROR_SYSTEM, "%s is cut short", path);
}

static struct error *record(struct pipeline *pipeline, const struct attach_options *options,
			    const pid_list *pids, const struct family *family,
			    struct destination *destination)
{
	AUTO(buffer_deinit) struct buffer argv = { 0 };
	AUTO_CLOSE int signal_fd = stop_signals_listen();
	AUTO_CLOSE int root_fd = (int)seccomp_syscall(SYS_pidfd_open, pids->items[0], 0);
	int64_t origin_ns = UNKNOWN;
	struct error *error = start_sources(&pipeline->sources, options, pids, family, &origin_ns);

	/* This comes last, so that a failure to start leaves the old recording in place. */
	error = error ?: destination_init(destination, options->output_path, false, options->warn);
	if (error)
		return error;
	struct event start = job_start_event(origin_ns);

	procfs_read_through_any_thread(pids->items[0], "cmdline", &argv);
	start.text = buffer_bytes(&argv);
	pipeline_begin(pipeline, destination, start, ARGV_MASKED);
	if (!pipeline->sources.bpf)
		pipeline_take_baselines(pipeline, proc_source_scan);
	follow_until(pipeline, add_known(pipeline->tracker.origin_ns, options->duration_ns),
		     root_fd, signal_fd);
	return finish(pipeline, destination->path);
}

struct error *follow_record(const struct attach_options *options, struct destination *destination)
{
	struct pipeline pipeline = { .warn = options->warn };
	AUTO(descendants_deinit) struct descendants descendants;
	AUTO(pid_list_deinit) pid_list pids = { 0 };

	*destination = (struct destination){ .fd = -1, .copy_fd = -1 };
	descendants_init(&descendants);
	vector_push(&descendants.excluded, getpid()); /* we may be below the job */
	sources_init(&pipeline.sources, 0, &descendants, NULL);
	struct error *error =
		procfs_check_is_ours() ?: attach_scope_list_processes(&options->scope, &pids);
	AUTO(family_deinit) struct family family;

	family_init(&family, &pids);
	vector_for_each(root, &family.roots)
		vector_push(&descendants.roots, *root);
	error = error ?: record(&pipeline, options, &pids, &family, destination);
	sources_deinit(&pipeline.sources);
	pipeline_deinit(&pipeline);
	return error;
}
