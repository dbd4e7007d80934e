#include "capture/attach/attach.h"

#include <errno.h>
#include <signal.h>
#include <sys/epoll.h>

#include "base/system/rlimit.h"
#include "base/units.h"
#include "capture/attach/cgroups.h"
#include "capture/launch/stop_signals.h"
#include "capture/machine/job_events.h"
#include "capture/privacy/masking.h"
#include "capture/sampling/runtime_reader.h"
#include "capture/sampling/sampling.h"
#include "model/reorder.h"
#include "perf/thread_tracks.h"
#include "privacy/core_dump.h"

#define TICK (100 * MILLISECOND)
#define FLUSH_INTERVAL (500 * MILLISECOND)
#define STOP_WAKE_TAG (SAMPLING_WAKE_TAG + 1)

struct attachment {
	const struct attach_scope *scope;
	int epoll_fd;
	struct perf_session *session; /* NULL if there are only runtimes' stacks */
	struct error *refusal;
	struct sampling *sampling;
	struct reorder queue;
	struct thread_tracks tracks;
	struct attach_cgroups cgroups;
	struct event_queue events;
	struct masker *masker;
	struct writer *writer;
	struct error *write_failure;
	int64_t skipped_count;
	bool may_miss_threads;

	int64_t origin_ns;
	int64_t now_ns; /* all before this has been written */
	int64_t flushed_ns;
};

static void add_unwind_item(void *context, const struct unwind_item *item)
{
	struct attachment *attachment = context;

	attach_cgroups_follow(&attachment->cgroups, &item->record);
	reorder_push(&attachment->queue, item->record.time_ns, 0,
		     (struct bytes){ (const char *)item, sizeof(*item) }, (struct bytes){ 0 });
}

static void submit(void *context, int64_t time_ns, uint32_t tag, struct bytes queued)
{
	struct attachment *attachment = context;
	struct unwind_item item = *(const struct unwind_item *)queued.data;
	int64_t time =
		clamp64(time_ns, attachment->origin_ns, attachment->now_ns) - attachment->origin_ns;

	if (item.sample) {
		pid_t pid = item.record.pid;

		item.track = thread_tracks_get(&attachment->tracks, &item.record, time,
					       &attachment->events);
		attach_cgroups_emit(&attachment->cgroups, pid,
				    map_get(&attachment->tracks.track_by_tid, (uint32_t)pid), time,
				    &attachment->events);
	} else if (!item.mapping.binary) {
		thread_tracks_follow(&attachment->tracks, &item.record, time, &attachment->events);
	}
	sampling_submit(attachment->sampling, &item);
}

static void write_masked(struct attachment *attachment, struct batch batch)
{
	AUTO(buffer_deinit) struct buffer masked = { 0 };

	for (size_t i = 0; i < batch.count; i++) {
		struct event event = batch.events[i];

		masking_apply(attachment->masker, &event, &masked);
		writer_add(attachment->writer, &event);
	}
}

static void write_until(struct attachment *attachment, int64_t until_ns, bool is_last)
{
	attachment->now_ns = max64(until_ns, attachment->now_ns);
	reorder_flush(&attachment->queue, is_last ? INT64_MAX : until_ns, submit, attachment);
	write_masked(attachment, event_queue_take(&attachment->events));
	sampling_write(attachment->sampling, attachment->masker, attachment->writer,
		       attachment->now_ns, attachment->origin_ns, is_last);
}

static bool has_runtime(const struct attach_scope *scope)
{
	struct runtime_reader *reader = runtime_reader_create();
	struct runtime_stack stack;
	bool has_any = false;

	for (size_t i = 0; i < scope->pid_count && !has_any; i++) {
		runtime_reader_note_program(reader, scope->pids[i]);
		has_any = runtime_reader_read(reader, scope->pids[i], scope->pids[i], NULL, &stack);
	}
	runtime_reader_destroy(reader);
	return has_any;
}

static struct error *explain_refusal(const struct attach_scope *scope, const struct error *cause)
{
	for (size_t i = 0; i < scope->pid_count && cause->errnum == EACCES; i++)
		if (kill(scope->pids[i], 0) && errno == EPERM)
			return error_advise(
				error_create(ERROR_SYSTEM,
					     "cannot sample process %d: it is another user's",
					     scope->pids[i]),
				"Run this as that user, or as root.");
	if (cause->errnum == ESRCH)
		return error_create(ERROR_SYSTEM, "cannot sample: %s",
				    scope->cgroup_count ? "those cgroups are gone"
							: "those processes have ended");
	const char *what = "cannot sample";

	if (!scope->pid_count && (cause->errnum == EACCES || cause->errnum == EPERM))
		what = scope->cgroup_count ? "sampling a cgroup needs privilege"
					   : "sampling the whole host needs privilege";

	return error_advise(error_create(cause->code, "%s: %s", what, cause->message), "%s",
			    cause->remedy ?: "See `longpole doctor`.");
}

static struct error *open_session(struct attachment *attachment, const target_list *targets,
				  int64_t sample_rate)
{
	struct perf_plan plan = { { targets->items, targets->count }, false, sample_rate };

	attachment->refusal = perf_session_create(&plan, &attachment->session);
	if (!attachment->refusal && attachment->session->sampling_failure) {
		attachment->refusal = attachment->session->sampling_failure;
		attachment->session->sampling_failure = NULL;
		perf_session_destroy(attachment->session);
		attachment->session = NULL;
	}
	if (attachment->refusal && !has_runtime(attachment->scope))
		return explain_refusal(attachment->scope, attachment->refusal);
	return NULL;
}

struct error *attachment_create(const struct attach_scope *scope, int64_t sample_rate, int stop_fd,
				struct attachment **result)
{
	AUTO(attach_targets_deinit) struct attach_targets targets;

	/* It takes two descriptors for each target on each CPU. */
	rlimit_raise(RLIMIT_NOFILE);
	struct error *error = attach_targets_init(&targets, scope);

	if (error || !targets.all.count)
		return error;
	struct attachment *attachment = xcalloc(1, sizeof(*attachment));

	attachment->scope = scope;
	attachment->skipped_count = targets.skipped_count;
	attachment->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (epoll_ctl(attachment->epoll_fd, EPOLL_CTL_ADD, stop_fd,
		      &(struct epoll_event){ .events = EPOLLIN, .data.u32 = STOP_WAKE_TAG }))
		error = error_from_errno(errno, "cannot use epoll");
	error = error ?: open_session(attachment, &targets.all, sample_rate);
	if (error) {
		bool are_gone = attachment->refusal && attachment->refusal->errnum == ESRCH;

		attachment_destroy(attachment);
		if (!are_gone || !scope->skips_targets)
			return error;
		error_destroy(error);
		return NULL;
	}
	/* There is no telling whether perf had reached a new thread's creator. */
	attachment->may_miss_threads =
		attachment->session && attach_targets_have_grown(&targets, scope);
	attachment->masker = masker_create();
	if (scope->pid_count)
		core_dump_omit_memory();
	for (size_t i = 0; i < scope->pid_count; i++)
		masking_learn_environment(attachment->masker, scope->pids[i]);
	attachment->sampling = sampling_create(&(struct sampling_options){
		.rate = sample_rate,
		.session = attachment->session,
		.is_attached = true,
		.epoll_fd = attachment->epoll_fd,
		.handle_item = add_unwind_item,
		.context = attachment,
	});
	*result = attachment;
	return NULL;
}

void attachment_destroy(struct attachment *attachment)
{
	if (!attachment)
		return;
	masker_destroy(attachment->masker);
	sampling_destroy(attachment->sampling);
	perf_session_destroy(attachment->session);
	error_destroy(attachment->refusal);
	error_destroy(attachment->write_failure);
	reorder_deinit(&attachment->queue);
	thread_tracks_deinit(&attachment->tracks);
	attach_cgroups_deinit(&attachment->cgroups);
	event_queue_deinit(&attachment->events);
	close_at(&attachment->epoll_fd);
	free(attachment);
}

void attachment_set_kernel_symbols(struct attachment *attachment, struct symbol_table table)
{
	sampling_set_kernel_symbols(attachment->sampling, table);
}

void attachment_begin(struct attachment *attachment, struct writer *writer, int64_t origin_ns,
		      int64_t end_ns)
{
	const struct attach_scope *scope = attachment->scope;
	struct event start = job_start_event(origin_ns);

	attachment->writer = writer;
	attachment->origin_ns = attachment->now_ns = origin_ns;
	sampling_keep_between(attachment->sampling, origin_ns, end_ns);
	start.job_start.sources = attachment->session ? CAPTURE_PERF : CAPTURE_PROC;
	start.job_start.only_samples = 1;
	event_queue_add(&attachment->events, &start);
	event_queue_add_gap(&attachment->events, 0, GAP_TARGETS_UNSAMPLED,
			    attachment->skipped_count);
	event_queue_add_gap(&attachment->events, 0, GAP_THREADS_MISSED,
			    attachment->may_miss_threads);
	if (attachment->session) {
		rings_watch(&attachment->session->tasks, attachment->epoll_fd, SAMPLING_WAKE_TAG);
		rings_enable(&attachment->session->samples, true);
		return;
	}
	event_queue_add_gap_as(&attachment->events, 0, GAP_STACKS_UNAVAILABLE, 1,
			       "native stacks, and the children of these processes: %s. %s",
			       attachment->refusal->message, attachment->refusal->remedy ?: "");
	for (size_t i = 0; i < scope->pid_count; i++)
		sampling_note_program(attachment->sampling, scope->pids[i]);
}

/* False if it is told to stop. */
static bool sample_until(struct attachment *attachment, int64_t until_ns)
{
	for (int64_t now_ns; (now_ns = clock_ns(CLOCK_MONOTONIC)) < until_ns;) {
		int64_t wake_ns =
			clamp64(sampling_next_drain(attachment->sampling), now_ns, until_ns);
		struct epoll_event ready[64];
		int count = epoll_wait(attachment->epoll_fd, ready, ARRAY_SIZE(ready),
				       (int)((wake_ns - now_ns) / MILLISECOND) + 1);

		sampling_drain(attachment->sampling);
		for (int i = 0; i < count; i++)
			if (ready[i].data.u32 == STOP_WAKE_TAG)
				return false;
	}
	return true;
}

static void flush(struct attachment *attachment)
{
	struct event tick =
		event_of(EVENT_TICK, attachment->now_ns - attachment->origin_ns, TRACK_JOB);

	writer_add(attachment->writer, &tick);
	attachment->write_failure = writer_flush(attachment->writer);
}

bool attachment_follow(struct attachment *attachment, int64_t until_ns)
{
	for (int64_t now_ns;
	     !attachment->write_failure && (now_ns = clock_ns(CLOCK_MONOTONIC)) < until_ns;) {
		if (!sample_until(attachment, min64(now_ns + TICK, until_ns)))
			return false;
		if (now_ns < attachment->origin_ns)
			continue;
		/* All that is older than this tick has been drained by now. */
		write_until(attachment, now_ns, false);
		if (now_ns - attachment->flushed_ns >= FLUSH_INTERVAL) {
			flush(attachment);
			attachment->flushed_ns = now_ns;
		}
	}
	return !attachment->write_failure;
}

struct error *attachment_finish(struct attachment *attachment, int64_t end_ns)
{
	const struct perf_session *session = attachment->session;
	struct error *error = attachment->write_failure;

	if (session)
		rings_enable(&session->samples, false);
	sampling_drain(attachment->sampling);
	write_until(attachment, end_ns, true);
	event_queue_add_gap(&attachment->events, end_ns - attachment->origin_ns, GAP_PERF_LOST,
			    session ? rings_lost(&session->tasks) : 0);
	writer_add_batch(attachment->writer, event_queue_take(&attachment->events));
	attachment->write_failure = NULL;
	return error;
}

static bool has_targets_left(const struct attachment *attachment)
{
	return attachment->session ? !rings_have_hung_up(&attachment->session->tasks)
				   : sampling_is_polling(attachment->sampling);
}

static struct error *record_to(struct attachment *attachment, struct writer *writer,
			       int64_t duration_ns)
{
	int64_t origin_ns = clock_ns(CLOCK_MONOTONIC), now_ns = origin_ns;
	int64_t end_ns = add_known(origin_ns, duration_ns);

	attachment_begin(attachment, writer, origin_ns, end_ns);
	for (bool goes_on = true; goes_on && now_ns < end_ns && has_targets_left(attachment);) {
		goes_on = attachment_follow(attachment, min64(now_ns + TICK, end_ns));
		now_ns = clock_ns(CLOCK_MONOTONIC);
	}
	struct error *error = attachment_finish(attachment, now_ns);
	struct event end = job_end_event(now_ns - origin_ns);

	writer_add(writer, &end);
	return error ?: writer_flush(writer);
}

struct error *attach_record(const struct attach_options *options, struct destination *destination)
{
	AUTO_CLOSE int signal_fd = stop_signals_listen();
	struct attachment *attachment = NULL;

	*destination = (struct destination){ .fd = -1, .copy_fd = -1 };
	struct error *error =
		attachment_create(&options->scope, options->sample_rate, signal_fd, &attachment);

	if (!attachment)
		return error;
	/* This comes last, so that a failure to start leaves the old recording in place. */
	error = destination_init(destination, options->output_path, false, options->warn);
	if (!error) {
		struct writer *writer =
			writer_create(destination->fd, destination->copy_fd, destination->path);

		error = record_to(attachment, writer, options->duration_ns);
		writer_destroy(writer);
	}
	attachment_destroy(attachment);
	return error;
}
