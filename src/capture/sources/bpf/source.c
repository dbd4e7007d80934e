#include "capture/sources/bpf/source.h"

#include "capture/privacy/masking.h"
#include "capture/sources/perf/source.h"

bool bpf_takes_wait_stacks(const struct sources *sources)
{
	return sources->bpf && sources->sampling && sources->perf &&
	       perf_session_has_samples(sources->perf->session);
}

static void add_record(void *context, struct bytes record)
{
	struct sources *sources = context;
	const struct kernel_head *head = (const void *)record.data;
	AUTO(buffer_deinit) struct buffer argv = { 0 };

	if (head->kind == KERNEL_FOUND && head->tid == ((const struct kernel_exit *)head)->pid)
		procfs_read_through_any_thread(head->tid, "cmdline", &argv);
	if (argv.size || head->kind == KERNEL_EXEC)
		masking_learn_environment(sources->masker, head->tid);
	sources_push(sources, LIVE_BPF, 0, head->time_ns, record, buffer_bytes(&argv));
	/* Tasks are first iterated before sampling starts. */
	if (bpf_takes_wait_stacks(sources) || (sources->joins_late && !sources->sampling))
		long_waits_note(&sources->bpf->long_waits, head);
}

static void begin(struct sources *sources, struct event_queue *gaps)
{
	int errnum = 0;
	enum bpf_part part = bpf_session_refusal(sources->bpf->session, &errnum);

	bpf_track_begin(sources->tracker);
	if (part <= BPF_PART_LOOPBACK)
		event_queue_add_gap_as(gaps, 0, GAP_WAKERS_UNAVAILABLE, 1,
				       "who ended %s: the kernel refused a BPF program: %s",
				       part == BPF_PART_WAKERS ? "each wait"
							       : "waits on local TCP and UDP",
				       strerror(errnum));
	event_queue_add_gap_as(
		gaps, 0, GAP_TARGETS_UNSAMPLED, sources->bpf->unsampled_threads,
		"the stacks of threads, and of their descendants, that perf could not "
		"follow: they were too brief, or descriptors ran out");
}

static void drain(struct sources *sources)
{
	bpf_session_drain(sources->bpf->session);
}

static void tick(struct sources *sources, bool is_last)
{
	if (bpf_takes_wait_stacks(sources) && !is_last)
		long_waits_sample(&sources->bpf->long_waits, sources->sampling);
}

static void count_losses(const struct sources *sources, int64_t *totals, bool is_last)
{
	totals[GAP_BPF_LOST] += bpf_session_lost(sources->bpf->session);
}

static void destroy(struct sources *sources)
{
	bpf_session_destroy(sources->bpf->session);
	long_waits_deinit(&sources->bpf->long_waits);
	name_cache_deinit(&sources->bpf->names);
	free(sources->bpf);
}

void bpf_source_start(struct sources *sources, pid_t pid)
{
	static const struct live_source live = { .begin = begin,
						 .drain = drain,
						 .tick = tick,
						 .track = bpf_track_record,
						 .count_losses = count_losses,
						 .destroy = destroy };
	struct kernel_file_settings files = bpf_file_settings();
	/* What a job that is running already has written is not known, so no reader could be tied.
	 */
	struct bpf_plan plan = {
		pid,	 sources->epoll_fd,   add_record,
		sources, pid ? &files : NULL, !pid || sources_have_daemons(sources)
	};
	struct bpf_session *session = NULL;

	sources->joins_late = !pid;
	if (!sources_note_start(sources, CAPTURE_BPF, bpf_session_create(&plan, &session)))
		return;
	sources->live[LIVE_BPF] = &live;
	sources->bpf = xcalloc(1, sizeof(*sources->bpf));
	sources->bpf->session = session;
	if (bpf_session_refusal(session, &(int){ 0 }) > BPF_PART_FILES)
		sources->file_sources |= CAPTURE_BPF;
}
