#include "capture/sources/sources.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/seccomp.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/privacy/masking.h"
#include "capture/sources/observation.h"
#include "capture/sources/ptrace/tracer.h"

#define BYTES_AT(pointer) ((struct bytes){ (const char *)(pointer), sizeof(*(pointer)) })
#define NO_BYTES ((struct bytes){ 0 })

static void add_process_reading(void *context, const struct process_reading *process_reading,
				struct bytes argv)
{
	struct sources *sources = context;

	if (argv.size)
		masking_learn_environment(sources->masker, process_reading->pid);
	reorder_push(&sources->queue, process_reading->time_ns, SAW_PROCESS,
		     BYTES_AT(process_reading), argv);
	if (argv.size && sources->sampling)
		sampling_note_program(sources->sampling, process_reading->pid);
}

static void add_thread_reading(void *context, const struct thread_reading *process_reading)
{
	struct sources *sources = context;

	reorder_push(&sources->queue, process_reading->time_ns, SAW_THREAD,
		     BYTES_AT(process_reading), NO_BYTES);
}

static void add_perf_record(void *context, const struct perf_record *record, struct bytes bytes)
{
	struct sources *sources = context;

	if (!sources->bpf)
		reorder_push(&sources->queue, record->time_ns, SAW_PERF_RECORD, BYTES_AT(record),
			     NO_BYTES);
}

/* Without perf's samples there are no mappings either, to unwind a stack by. */
static bool takes_wait_stacks(const struct sources *sources)
{
	return sources->sampling && perf_session_has_samples(sources->perf);
}

static void add_kernel_record(void *context, struct bytes record)
{
	struct sources *sources = context;
	const struct kernel_head *head = (const void *)record.data;
	AUTO(buffer_deinit) struct buffer argv = { 0 };

	if (head->kind == KERNEL_FOUND && head->tid == ((const struct kernel_exit *)head)->pid)
		procfs_read_through_any_thread(head->tid, "cmdline", &argv);
	if (argv.size || head->kind == KERNEL_EXEC)
		masking_learn_environment(sources->masker, head->tid);
	reorder_push(&sources->queue, head->time_ns, SAW_KERNEL_RECORD, record,
		     buffer_bytes(&argv));
	/* A roll call comes before sampling starts. */
	if (takes_wait_stacks(sources) || (sources->joins_late && !sources->sampling))
		long_waits_note(&sources->long_waits, head);
}

static void add_unwind_item(void *context, const struct unwind_item *item)
{
	struct sources *sources = context;

	reorder_push(&sources->queue, item->record.time_ns, SAW_ERRAND, BYTES_AT(item), NO_BYTES);
}

static void add_trace_note(void *context, char *bytes, size_t size)
{
	struct sources *sources = context;
	const struct tracer_message *note = (const void *)bytes;

	if (size < sizeof(*note))
		return;
	if (note->kind == TRACER_SECRETS)
		masker_learn_variables(sources->masker,
				       text_after((struct bytes){ bytes, size }, sizeof(*note)));
	else
		reorder_push(&sources->queue, note->time_ns, SAW_TRACE_NOTE,
			     (struct bytes){ bytes, size }, NO_BYTES);
}

void sources_add_reaped(void *context, const struct reaped *reaped)
{
	struct sources *sources = context;

	reorder_push(&sources->queue, reaped->time_ns, SAW_REAPED, BYTES_AT(reaped), NO_BYTES);
}

static bool is_well_formed(const struct wire_message *message, size_t size)
{
	return message->size == size && message->version == WIRE_VERSION && message->pid > 0 &&
	       message->time_ns >= 0 &&
	       (message->kind != WIRE_FORK ||
		(message->fork.began_ns >= 0 && message->fork.began_ns <= message->time_ns));
}

static void add_message(void *context, char *bytes, size_t size)
{
	struct sources *sources = context;
	struct wire_message *message = (void *)bytes;

	if (size >= sizeof(*message))
		sender_clocks_convert_message(&sources->clocks, message);
	if (size < sizeof(*message) || !is_well_formed(message, size)) {
		sources->malformed++;
		return;
	}
	/* A sender must not park its messages in the future. */
	int64_t present_ns = clock_ns(CLOCK_MONOTONIC);

	sources->lost_by_senders += message->lost_before;
	sources->is_perf_wanted |= message->kind == WIRE_PERF_WANTED;
	if (message->kind == WIRE_SECRETS) {
		masker_learn_variables(sources->masker,
				       text_after((struct bytes){ bytes, size }, sizeof(*message)));
		return;
	}
	/* Another user could name a setuid process of the job, and have us read its memory. */
	if (sources->sampling && !sources->user)
		sampling_note_message(sources->sampling, message,
				      text_after((struct bytes){ bytes, size }, sizeof(*message)));
	if (message->kind == WIRE_FORK)
		reorder_push(&sources->queue, min64(message->fork.began_ns, present_ns),
			     SAW_FORK_BEGIN, BYTES_AT(message), NO_BYTES);
	reorder_push(&sources->queue, min64(message->time_ns, present_ns), SAW_MESSAGE,
		     (struct bytes){ bytes, size }, NO_BYTES);
}

/* What the kernel says of the sender replaces what the sender says. */
static void add_message_from(void *context, struct sender sender, char *bytes, size_t size)
{
	struct wire_message *message = (void *)bytes;

	/* In another pid namespace, the other pids that it names mean nothing here. */
	if (message->pid != sender.pid) {
		message->tid = message->tid == message->pid ? sender.pid : 0;
		if (message->kind == WIRE_FORK)
			message->fork.child = UNKNOWN;
		if (message->kind == WIRE_REAP)
			message->reap.child = UNKNOWN;
		if (message->kind == WIRE_KILL)
			message->kill.target = UNKNOWN;
	}
	message->pid = sender.pid;
	message->ppid = sender.ppid;
	add_message(context, bytes, size);
}

static void add_span_line(void *context, struct sender sender, char *text, size_t size)
{
	struct sources *sources = context;
	struct span_message message = { .sender = sender };
	struct span_line *line = &message.line;
	enum span_parse outcome =
		span_line_parse((struct bytes){ text, size }, line, &sources->span_attributes);
	int64_t present_ns = clock_ns(CLOCK_MONOTONIC);

	sources->bad_span_lines =
		add_known(sources->bad_span_lines, outcome == SPAN_MALFORMED ? 1 : line->lost);
	if (outcome == SPAN_SECRET)
		masker_learn_values(sources->masker, buffer_bytes(&sources->span_attributes));
	if (outcome != SPAN_PARSED)
		return;
	line->time_ns = sender_clocks_convert(&sources->clocks, sender, line->time_ns);
	line->time_ns = min64(known_or(line->time_ns, present_ns), present_ns);
	if (!is_known(line->cpu_ns) && (line->verb == SPAN_JOIN || line->verb == SPAN_END))
		line->cpu_ns = procfs_cpu_ns(sender.pid);
	reorder_push(&sources->queue, line->time_ns, SAW_SPAN, BYTES_AT(&message),
		     buffer_bytes(&sources->span_attributes));
}

static struct ring *create_ring(const struct sources *sources, uint64_t size)
{
	struct ring *ring = NULL;

	error_destroy(ring_create(size, &ring));
	if (ring && sources->user)
		ring_give_to(ring, user_uid(sources->user));
	return ring;
}

static struct error *start_probe(struct sources *sources)
{
	if (seccomp_is_fatal(SYS_socket))
		return error_advise(error_create(ERROR_SYSTEM, "a seccomp filter forbids sockets"),
				    "Allow Unix sockets in this process's seccomp profile.");
	struct error *error = preload_init(&sources->preload, sources->user);

	if (error)
		return error;
	/* Either way in is enough: the ring is faster, and the socket serves more senders. */
	sources->ring = create_ring(sources, WIRE_RING_SIZE);
	sources->overflow = sources->ring ? create_ring(sources, WIRE_OVERFLOW_SIZE) : NULL;
	error = listener_create(PROTOCOL_WIRE, sources->descendants, sources->epoll_fd,
				&sources->listener);
	if (error && !sources->ring)
		return error_advise(error, "Allow System V shared memory or Unix sockets.");
	error_destroy(error);
	return NULL;
}

static struct error *start_proc(struct sources *sources, int wanted)
{
	struct scan_handlers handlers = { sources, add_process_reading, add_thread_reading };
	struct error *error = procfs_check_is_ours();

	if (error)
		return error;
	if (access("/proc/thread-self/children", R_OK))
		return error_advise(error_create(ERROR_UNSUPPORTED, "/proc does not list children"),
				    "Use a kernel built with CONFIG_PROC_CHILDREN.");
	if (prctl(PR_SET_CHILD_SUBREAPER, 1))
		return error_advise(error_from_errno(errno, "cannot become a subreaper"),
				    "Allow prctl in this process's seccomp profile.");
	sources->scanner = scanner_create(sources->descendants, wanted & CAPTURE_PERF, handlers);
	return NULL;
}

static void note_outcome(struct sources *sources, enum capture_source source, struct error *error)
{
	sources->failures[__builtin_ctz(source)] = error;
	if (!error)
		sources->working |= (int)source;
}

void sources_init(struct sources *sources, int wanted, const struct descendants *descendants,
		  const struct user *user)
{
	*sources = (struct sources){ .epoll_fd = epoll_create1(EPOLL_CLOEXEC),
				     .descendants = descendants,
				     .user = user,
				     .masker = masker_create() };
	sender_clocks_init(&sources->clocks);
	sources->span_failure = listener_create(PROTOCOL_SPANS, descendants, sources->epoll_fd,
						&sources->span_listener);
	if (wanted & CAPTURE_PROBE)
		note_outcome(sources, CAPTURE_PROBE, start_probe(sources));
	if (wanted & CAPTURE_PROC)
		note_outcome(sources, CAPTURE_PROC, start_proc(sources, wanted));
}

void sources_deinit(struct sources *sources)
{
	for (int i = 0; i < CAPTURE_SOURCE_COUNT; i++)
		error_destroy(sources->failures[i]);
	sampling_destroy(sources->sampling);
	perf_session_destroy(sources->perf);
	bpf_session_destroy(sources->bpf);
	long_waits_deinit(&sources->long_waits);
	scanner_destroy(sources->scanner);
	listener_destroy(sources->listener);
	listener_destroy(sources->span_listener);
	error_destroy(sources->span_failure);
	buffer_deinit(&sources->span_attributes);
	ring_destroy(sources->ring);
	ring_destroy(sources->overflow);
	sender_clocks_deinit(&sources->clocks);
	ring_destroy(sources->trace_ring);
	preload_deinit(&sources->preload);
	masker_destroy(sources->masker);
	reorder_deinit(&sources->queue);
	close_at(&sources->epoll_fd);
}

void sources_start_ptrace(struct sources *sources, struct job *job)
{
	note_outcome(sources, CAPTURE_PTRACE, tracer_start(job, &sources->trace_ring));
}

void sources_start_bpf(struct sources *sources, pid_t pid)
{
	struct bpf_plan plan = { pid, sources->epoll_fd, add_kernel_record, sources };

	sources->joins_late = !pid;
	note_outcome(sources, CAPTURE_BPF, bpf_session_create(&plan, &sources->bpf));
}

void sources_start_perf(struct sources *sources, const pid_t *threads, size_t count,
			int64_t sample_rate)
{
	AUTO_FREE struct perf_target *targets = xcalloc(count, sizeof(*targets));

	for (size_t i = 0; i < count; i++)
		targets[i].id = threads[i];
	struct perf_plan plan = {
		.targets = { targets, count },
		.is_job = !sources->joins_late,
		.rate = sample_rate,
		.omits_switches = sources->bpf,
		.filter_fd = sources->bpf ? bpf_session_sample_filter(sources->bpf) : 0,
	};

	note_outcome(sources, CAPTURE_PERF, perf_session_create(&plan, &sources->perf));
	if (sources->perf)
		rings_watch(&sources->perf->tasks, sources->epoll_fd, 0);
}

void sources_start_sampling(struct sources *sources, int64_t sample_rate)
{
	sources->sampling = sampling_create(&(struct sampling_options){
		.rate = sample_rate,
		.session = sources->perf,
		.is_attached = sources->joins_late,
		.descendants = sources->descendants,
		.epoll_fd = sources->epoll_fd,
		.handle_item = add_unwind_item,
		.handle_task_record = add_perf_record,
		.context = sources,
	});
}

void sources_post_notice(struct sources *sources, const struct job_state *job)
{
	bool would_lead = job->group == job->supervisor;

	sources->notice = (struct wire_notice){
		.overflow_id = sources->overflow ? ring_id(sources->overflow) : WIRE_NO_RING,
		.would_be_leader = would_lead ? job->pid : 0,
		.group = job->group,
		.is_memory_borrowed = sources->perf && sources->perf->has_borrowed_memory,
	};
	if (sources->ring)
		ring_post(sources->ring, sources->notice);
}

struct error *sources_explain_failure(const struct sources *sources, int needed)
{
	for (int i = 0; i < CAPTURE_SOURCE_COUNT; i++) {
		const struct error *failure = sources->failures[i];

		if (failure && needed & 1 << i)
			return error_advise(error_create(failure->code,
							 "cannot capture with %s: %s",
							 capture_source_name(i), failure->message),
					    "%s", failure->remedy ?: "See `longpole doctor`.");
	}
	return NULL;
}

void sources_drain_samples(struct sources *sources)
{
	if (sources->ring && sampling_is_polling(sources->sampling))
		ring_drain(sources->ring, false, add_message, sources);
	if (sources->sampling)
		sampling_drain(sources->sampling);
	else if (sources->perf)
		rings_drain(&sources->perf->tasks, add_perf_record, sources);
}

void sources_drain_urgent(struct sources *sources)
{
	sources_drain_samples(sources);
	if (sources->bpf)
		bpf_session_drain(sources->bpf);
	if (sources->listener)
		listener_drain(sources->listener, add_message_from, sources);
	if (sources->span_listener)
		sources->spans_are_behind =
			!listener_drain(sources->span_listener, add_span_line, sources);
}

/* The job's own profiler comes first. */
static void yield_perf(struct sources *sources)
{
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	sources_drain_samples(sources);
	perf_session_stop(sources->perf);
	if (!sources->bpf)
		reorder_push(&sources->queue, now_ns, SAW_PERF_END, NO_BYTES, NO_BYTES);
	sources->has_yielded_perf = true;
	sources->notice.is_memory_borrowed = false;
	if (sources->ring)
		ring_post(sources->ring, sources->notice);
}

void sources_drain(struct sources *sources, bool is_last)
{
	sources_drain_urgent(sources);
	if (takes_wait_stacks(sources) && !is_last)
		long_waits_sample(&sources->long_waits, sources->sampling);
	if (sources->ring)
		ring_drain(sources->ring, is_last, add_message, sources);
	if (sources->overflow)
		ring_drain(sources->overflow, is_last, add_message, sources);
	if (sources->is_perf_wanted && sources->perf && sources->perf->has_borrowed_memory)
		yield_perf(sources);
	if (sources->trace_ring)
		ring_drain(sources->trace_ring, is_last, add_trace_note, sources);
}

void sources_scan(struct sources *sources)
{
	if (sources->scanner)
		scanner_scan(sources->scanner);
}
