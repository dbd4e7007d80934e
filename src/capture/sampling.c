#include "capture/sampling.h"

#include <sched.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>

#include "base/bytes.h"
#include "base/file.h"
#include "base/units.h"
#include "capture/adoption.h"
#include "capture/mapped_files.h"
#include "capture/mask.h"
#include "capture/python_polling.h"
#include "capture/pythons.h"
#include "model/reorder.h"

/* By then a Python stack says little of where the sample fell. */
#define LONGEST_PYTHON_LAG (25 * MILLISECOND)
#define SHORTEST_SLICE (100 * MICROSECOND)
#define UPKEEP_INTERVAL (500 * MILLISECOND)

enum loss {
	LOSS_SAMPLES,
	LOSS_THROTTLES,
	LOSS_PYTHON_VERSION,
	LOSS_PYTHON_DENIED,
	LOSS_PYTHON_MISSED,
	LOSS_COUNT
};

struct sampling {
	struct sampling_options options;
	int64_t interval_ns;
	int64_t from_ns, until_ns;
	struct stack_worker *worker;
	struct mapped_files files;
	struct pythons *pythons;
	struct adoption adoption;
	struct reorder fresh; /* what one drain found */

	int timer_fd;	  /* -1 if perf takes the samples */
	int64_t timer_ns; /* 0 unless it is running */
	struct poll_governor governor;

	bool is_announced;
	int64_t next_upkeep_ns;
	int64_t dropped;
	int64_t late_for_python;
	int64_t reported[LOSS_COUNT];
};

static void pass_on(void *context, const struct perf_record *record, const struct perf_map *map)
{
	struct sampling *sampling = context;
	struct errand errand = { *record };

	if (map) {
		errand.mapping = (struct mapping){ map->start, map->start + map->size, map->offset,
						   mapped_files_open(&sampling->files, record->pid,
								     map, record->time_ns) };
		if (map->inode)
			pythons_note_mapping(sampling->pythons, record->pid);
	}
	sampling->options.handle_errand(sampling->options.context, &errand);
}

/* From Linux 6.12, a thread that asks for these gets a busy core sooner, though no more of it. */
static void ask_for_short_slices(void)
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
		syscall(SYS_sched_setattr, 0, &scheduling, 0);
	}
}

static bool has_perf_samples(const struct sampling *sampling)
{
	return sampling->options.session && sampling->options.session->samples.all.count;
}

struct sampling *sampling_create(const struct sampling_options *options)
{
	struct sampling *sampling = xcalloc(1, sizeof(*sampling));

	sampling->options = *options;
	sampling->interval_ns = SECOND / options->rate;
	sampling->until_ns = INT64_MAX;
	sampling->governor = (struct poll_governor){ sampling->interval_ns, sampling->interval_ns };
	sampling->worker = stack_worker_create();
	sampling->pythons = pythons_create();
	sampling->adoption = (struct adoption){ pass_on, sampling };
	sampling->timer_fd = -1;
	/* The job has been forked by now, and inherits neither. */
	ask_for_short_slices();
	file_raise_open_limit();
	if (has_perf_samples(sampling)) {
		rings_watch(&options->session->samples, options->epoll_fd, SAMPLING_WAKE_TAG);
		return sampling;
	}
	sampling->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	epoll_ctl(options->epoll_fd, EPOLL_CTL_ADD, sampling->timer_fd,
		  &(struct epoll_event){ .events = EPOLLIN, .data.u32 = SAMPLING_WAKE_TAG });
	return sampling;
}

void sampling_destroy(struct sampling *sampling)
{
	if (!sampling)
		return;
	stack_worker_destroy(sampling->worker);
	mapped_files_deinit(&sampling->files);
	pythons_destroy(sampling->pythons);
	adoption_deinit(&sampling->adoption);
	reorder_deinit(&sampling->fresh);
	close_at(&sampling->timer_fd);
	free(sampling);
}

void sampling_set_kernel_symbols(struct sampling *sampling, struct symbol_table table)
{
	stack_worker_set_kernel_symbols(sampling->worker, table);
}

void sampling_keep_between(struct sampling *sampling, int64_t from_ns, int64_t until_ns)
{
	sampling->from_ns = from_ns;
	sampling->until_ns = until_ns;
}

static bool is_kept(const struct sampling *sampling, const struct perf_record *sample)
{
	return sample->time_ns >= sampling->from_ns && sample->time_ns < sampling->until_ns;
}

/* NULL if it has to be dropped. */
static struct carried_sample *carry(struct sampling *sampling, const struct taken_sample *sample)
{
	struct carried_sample *carried = stack_worker_carry(sampling->worker, sample);

	sampling->dropped += !carried;
	return carried;
}

static void take_sample(struct sampling *sampling, const struct errand *errand)
{
	const struct perf_record *record = &errand->record;
	struct python_stack stack;

	if (pythons_read(sampling->pythons, record->pid, record->tid, &stack)) {
		if (clock_ns(CLOCK_MONOTONIC) - record->time_ns > LONGEST_PYTHON_LAG)
			sampling->late_for_python++;
		else
			stack_worker_carry_python(sampling->worker, errand->sample, stack.frames);
		errand->sample->taken.python_is_complete = stack.is_complete;
	}
	sampling->options.handle_errand(sampling->options.context, errand);
}

void sampling_take_wait(struct sampling *sampling, const struct taken_sample *sample)
{
	struct taken_sample whole = *sample;
	struct perf_record record = { clock_ns(CLOCK_MONOTONIC), PERF_SAMPLE, -1, sample->pid,
				      sample->tid };
	struct python_stack stack;

	if (sampling->options.adopts)
		adoption_prepare_for(&sampling->adoption, &record);
	if (pythons_read(sampling->pythons, sample->pid, sample->tid, &stack)) {
		whole.python_frames = stack.frames;
		whole.python_is_complete = stack.is_complete;
	}
	record.time_ns = clock_ns(CLOCK_MONOTONIC);
	struct errand errand = { record, .sample = carry(sampling, &whole), .is_wait = true };

	if (errand.sample)
		sampling->options.handle_errand(sampling->options.context, &errand);
}

/* A sample is queued as an errand, which starts with its record. Any other has its bytes next. */
static void handle_fresh(void *context, int64_t time_ns, uint32_t tag, struct bytes queued)
{
	struct sampling *sampling = context;
	const struct perf_record *record = (const void *)queued.data;
	struct bytes bytes = text_after(queued, sizeof(*record));
	bool is_process = record->pid == record->tid;
	struct perf_map map;

	if (sampling->options.adopts)
		adoption_prepare_for(&sampling->adoption, record);
	if (record->kind == PERF_FORK && is_process)
		pythons_note_fork(sampling->pythons, record->parent_pid, record->pid);
	else if (is_process && (record->kind == PERF_EXEC || record->kind == PERF_EXIT))
		pythons_forget(sampling->pythons, record->pid);
	if (record->kind == PERF_SAMPLE)
		take_sample(sampling, (const void *)queued.data);
	else if (record->kind != PERF_MAP)
		pass_on(sampling, record, NULL);
	else if (perf_map_decode(bytes, &map))
		pass_on(sampling, record, &map);
}

/* Straight from the ring, since most of a record is room for a stack that is seldom that deep. */
static void add_sample(struct sampling *sampling, const struct perf_record *record,
		       struct bytes bytes)
{
	struct taken_sample sample = { record->pid, record->tid };

	if (!is_kept(sampling, record))
		return;
	if (!perf_sample_decode(bytes, &sampling->options.session->samples.layout,
				&sample.native)) {
		sampling->dropped++;
		return;
	}
	struct errand errand = { *record, .sample = carry(sampling, &sample) };

	if (errand.sample)
		reorder_push(&sampling->fresh, record->time_ns, 0,
			     (struct bytes){ (const char *)&errand, sizeof(errand) },
			     (struct bytes){ 0 });
}

static void add_record(void *context, const struct perf_record *record, struct bytes bytes)
{
	struct sampling *sampling = context;

	if (record->kind < PERF_LOST && sampling->options.handle_task_record)
		sampling->options.handle_task_record(sampling->options.context, record, bytes);
	if (!perf_record_is_for_profile(record) || !has_perf_samples(sampling))
		return;
	if (record->kind == PERF_SAMPLE)
		add_sample(sampling, record, bytes);
	else
		reorder_push(&sampling->fresh, record->time_ns, 0,
			     (struct bytes){ (const char *)record, sizeof(*record) }, bytes);
}

static void take_python_sample(void *context, pid_t pid, pid_t tid,
			       const struct python_stack *stack)
{
	struct sampling *sampling = context;
	struct errand errand = { { clock_ns(CLOCK_MONOTONIC), PERF_NAME, -1, pid, tid } };

	if (!is_kept(sampling, &errand.record))
		return;
	snprintf(errand.record.name, sizeof(errand.record.name), "%s", stack->thread_name);
	pass_on(sampling, &errand.record, NULL);
	errand.record.kind = PERF_SAMPLE;
	errand.sample = carry(sampling,
			      &(struct taken_sample){ pid,
						      tid,
						      { .period = sampling->governor.interval_ns },
						      .python_frames = stack->frames,
						      .python_is_complete = stack->is_complete,
						      .is_python_only = true });
	if (errand.sample)
		sampling->options.handle_errand(sampling->options.context, &errand);
}

static void set_timer(struct sampling *sampling)
{
	int64_t period_ns = pythons_any(sampling->pythons) ? sampling->governor.interval_ns : 0;
	struct timespec period = { period_ns / SECOND, period_ns % SECOND };

	if (period_ns != sampling->timer_ns)
		timerfd_settime(sampling->timer_fd, 0, &(struct itimerspec){ period, period },
				NULL);
	sampling->timer_ns = period_ns;
}

static void poll_pythons(struct sampling *sampling)
{
	struct python_poll_cost cost = pythons_poll(
		sampling->pythons, sampling->governor.interval_ns, take_python_sample, sampling);

	/* Whoever chooses another rate has weighed its cost. */
	if (sampling->options.rate == DEFAULT_SAMPLE_RATE)
		poll_governor_charge(&sampling->governor, cost.reads, cost.samples);
	set_timer(sampling);
}

void sampling_drain(struct sampling *sampling)
{
	struct perf_session *session = sampling->options.session;
	uint64_t expirations;

	/* In this order, every mapping that a sample depends on is in hand. */
	if (session) {
		rings_drain(&session->samples, add_record, sampling);
		rings_drain(&session->tasks, add_record, sampling);
	}
	reorder_release(&sampling->fresh, INT64_MAX, handle_fresh, sampling);
	sampling->fresh.released_until = 0;
	if (sampling->timer_ns && read(sampling->timer_fd, &expirations, sizeof(expirations)) > 0)
		poll_pythons(sampling);
}

void sampling_note_program(struct sampling *sampling, pid_t pid)
{
	if (sampling->timer_fd < 0)
		return;
	pythons_note_program(sampling->pythons, pid);
	set_timer(sampling);
}

/* Whoever can write to the ring can name any process, and must not have us read its memory. */
static bool is_in_job(const struct sampling *sampling, pid_t pid)
{
	pid_list line = { 0 };
	enum kinship kinship = family_trace(sampling->options.family, pid, &line);

	vector_deinit(&line);
	return kinship == KIN_DESCENDANT;
}

void sampling_hear(struct sampling *sampling, const struct wire_message *message, struct bytes text)
{
	if (sampling->timer_fd < 0)
		return;
	if (message->kind == WIRE_FORK && message->fork.call == WIRE_CALL_FORK &&
	    message->fork.child > 0 && is_in_job(sampling, (pid_t)message->fork.child))
		pythons_note_fork(sampling->pythons, message->pid, (pid_t)message->fork.child);
	if (message->kind == WIRE_START || message->kind == WIRE_EXIT)
		pythons_forget(sampling->pythons, message->pid);
	if (message->kind != WIRE_START)
		return;
	text_take_until(&text, '\0'); /* the directory */
	/* Any other that embeds Python is found by a scan, if it lives that long. */
	if (text_contains(text_basename(text_take_until(&text, '\0')), "python") &&
	    is_in_job(sampling, message->pid))
		sampling_note_program(sampling, message->pid);
}

bool sampling_is_polling(const struct sampling *sampling)
{
	return sampling && sampling->timer_ns;
}

void sampling_submit(struct sampling *sampling, const struct errand *errand)
{
	stack_worker_add(sampling->worker, errand);
}

static void announce(struct sampling *sampling, struct writer *writer, int64_t time_ns)
{
	const struct perf_session *session =
		has_perf_samples(sampling) ? sampling->options.session : NULL;
	struct event event = event_of(EVENT_SAMPLED, time_ns, TRACK_JOB);

	event.sampled.number = 1;
	event.sampled.interval_ns = sampling->interval_ns;
	event.sampled.is_clock = !session || session->is_clock;
	event.sampled.is_user_only = session && session->is_user_only;
	event.sampled.is_by_cpu = session && session->is_sifted;
	event.text = bytes_of(session ? session->event_name : "python-cpu");
	writer_add(writer, &event);
	sampling->is_announced = true;
}

static void write_losses(struct sampling *sampling, struct writer *writer, int64_t time_ns)
{
	const struct rings *rings = has_perf_samples(sampling) ? &sampling->options.session->samples
							       : &(struct rings){ 0 };
	struct python_losses python = pythons_losses(sampling->pythons);
	AUTO_FREE char *version =
		xasprintf("the Python frames of processes that run a version we cannot read%s%s",
			  python.version[0] ? ", such as " : "", python.version);
	const struct {
		const char *kind;
		int64_t count;
		const char *message;
	} losses[LOSS_COUNT] = {
		[LOSS_SAMPLES] = { "samples_lost", rings_lost(rings) + sampling->dropped,
				   "samples that came faster than they could be read; try a lower "
				   "-F" },
		[LOSS_THROTTLES] = { "samples_throttled", rings->throttles,
				     "samples in stretches when the kernel held their rate down" },
		[LOSS_PYTHON_VERSION] = { "python_version", python.unknown_versions, version },
		[LOSS_PYTHON_DENIED] = { "python_denied", python.unreadable,
					 "the Python frames of processes that we may not read" },
		[LOSS_PYTHON_MISSED] = { "python_missed", python.torn + sampling->late_for_python,
					 "the Python frames of samples whose stack had moved on" },
	};
	AUTO(event_queue_deinit) struct event_queue gaps = { 0 };

	for (int i = 0; i < LOSS_COUNT; i++) {
		event_queue_add_gap(&gaps, time_ns, losses[i].kind,
				    losses[i].count - sampling->reported[i], losses[i].message);
		sampling->reported[i] = losses[i].count;
	}
	writer_add_batch(writer, event_queue_take(&gaps));
}

/* A path may have been an argument, and is masked as that was. */
static void mask_path(struct event *event, struct buffer *masked)
{
	struct bytes rest = event->text, item;
	int path_index = event->kind != EVENT_MODULE; /* after a function, or a gap's kind */

	masked->size = 0;
	for (int i = 0; text_take_item(&rest, &item); i++) {
		item.size++;
		if (i == path_index)
			(event->kind == EVENT_GAP ? mask_prose : mask_argv)(masked, item);
		else
			buffer_append(masked, item.data, item.size);
	}
	event->text = buffer_bytes(masked);
}

void sampling_write(struct sampling *sampling, struct writer *writer, int64_t now_ns,
		    int64_t origin_ns, bool is_last)
{
	struct batch batch = stack_worker_exchange(sampling->worker, is_last);
	AUTO(buffer_deinit) struct buffer masked = { 0 };

	if (!sampling->is_announced && (has_perf_samples(sampling) || batch.count))
		announce(sampling, writer, now_ns - origin_ns);
	for (size_t i = 0; i < batch.count; i++) {
		struct event event = batch.events[i];

		/* To the microsecond, since the digits below that would not compress. */
		if (event.kind == EVENT_SAMPLE || event.kind == EVENT_WAIT_STACK)
			event.sample.age_ns = max64(now_ns - event.time, 0) & ~INT64_C(1023);
		if (event.text.size && memchr(event.text.data, '=', event.text.size))
			mask_path(&event, &masked);
		event.time = now_ns - origin_ns;
		writer_add(writer, &event);
	}
	if (now_ns < sampling->next_upkeep_ns && !is_last)
		return;
	sampling->next_upkeep_ns = now_ns + UPKEEP_INTERVAL;
	write_losses(sampling, writer, now_ns - origin_ns);
	mapped_files_sweep(&sampling->files, now_ns);
	pythons_sweep(sampling->pythons);
}
