#include "capture/sampling/runtime_reader.h"

#include <errno.h>
#include <time.h>

#include "base/bytes.h"
#include "base/containers/keyed_vector.h"
#include "capture/sampling/poller.h"
#include "perf/profiler.h"
#include "symbols/proc.h"

enum {
	MAX_EARLY_LOOKS = 64, /* then a process is taken to have no runtime after all */
	MAX_KNOWN_THREADS = 4096,
	MAX_UNPOLLED_TEXT = 80,
};

enum status {
	NOT_LOOKED_AT,
	NO_RUNTIME,
	UNKNOWN_VERSION,
	DENIED,
	READABLE,
};

/* What is kept for one runtime. */
struct shared {
	const struct runtime *runtime;
	void *cache;
	struct runtime_losses losses;
};

struct thread {
	pid_t ns_tid;
	void *state;
};

struct process {
	pid_t pid;
	enum status status;
	int early_looks;
	bool was_noted;	       /* by itself, and not only as a child */
	bool is_counted;       /* as a loss */
	struct shared *shared; /* of its runtime, if the status says that it has one */
	struct runtime_version version;
	/* If it is readable. */
	void *state;
	uint64_t serial;
	KEYED_VECTOR(struct thread) threads; /* by tid */
	struct polled_process polled;
};

struct runtime_reader {
	VECTOR(struct shared) runtimes;
	KEYED_VECTOR(struct process) processes; /* by pid */
	uint64_t last_serial;
	struct buffer text, frames;
	struct poller poller;
	const struct cpu_family *family;
	int64_t unpolled; /* processes */
	struct buffer unpolled_programs;
};

static bool has_thread(pid_t pid, pid_t ns_tid)
{
	if (proc_ns_tid(pid, pid) == pid)
		return proc_ns_tid(pid, ns_tid) == ns_tid;
	pid_list tids = { 0 };
	bool is_found = false;

	procfs_list_threads(pid, &tids);
	vector_for_each(tid, &tids)
		is_found = is_found || proc_ns_tid(pid, *tid) == ns_tid;
	vector_deinit(&tids);
	return is_found;
}

struct runtime_reader *runtime_reader_create(void)
{
	struct runtime_reader *reader = xcalloc(1, sizeof(*reader));

	reader->family = cpu_family_own();
	for (size_t i = 0; runtimes[i]; i++)
		vector_push(&reader->runtimes,
			    (struct shared){ runtimes[i], xcalloc(1, runtimes[i]->cache_size) });
	return reader;
}

void runtime_reader_destroy(struct runtime_reader *reader)
{
	if (!reader)
		return;
	while (reader->processes.count)
		runtime_reader_forget(reader, reader->processes.items[0].pid);
	keyed_vector_deinit(&reader->processes);
	vector_for_each(shared, &reader->runtimes) {
		if (shared->runtime->cache_deinit)
			shared->runtime->cache_deinit(shared->cache);
		free(shared->cache);
	}
	vector_deinit(&reader->runtimes);
	buffer_deinit(&reader->text);
	buffer_deinit(&reader->frames);
	buffer_deinit(&reader->unpolled_programs);
	poller_deinit(&reader->poller);
	free(reader);
}

/* NULL for NULL. */
static struct shared *shared_of(const struct runtime_reader *reader, const struct runtime *runtime)
{
	vector_for_each(shared, &reader->runtimes)
		if (shared->runtime == runtime)
			return shared;
	return NULL;
}

static void forget_threads(struct process *process)
{
	vector_for_each(thread, &process->threads)
		free(thread->state);
	keyed_vector_deinit(&process->threads);
}

/* Starts the process afresh, with zeroed state for that runtime. */
static void set_runtime(struct runtime_reader *reader, struct process *process,
			struct shared *shared)
{
	forget_threads(process);
	free(process->state);
	process->shared = shared;
	process->state = xcalloc(1, shared->runtime->process_size);
	process->serial = ++reader->last_serial;
	process->version = (struct runtime_version){ 0 };
}

static struct process *find_process(const struct runtime_reader *reader, pid_t pid)
{
	return keyed_vector_find(&reader->processes, (uint64_t)pid);
}

static struct process *find_or_add_process(struct runtime_reader *reader, pid_t pid)
{
	if (!find_process(reader, pid)) {
		struct process process = { .pid = pid, .polled.pid = pid };

		keyed_vector_add(&reader->processes, (uint64_t)pid, process);
	}
	return find_process(reader, pid);
}

void runtime_reader_note_program(struct runtime_reader *reader, pid_t pid)
{
	struct process *process = find_or_add_process(reader, pid);

	process->status = NOT_LOOKED_AT;
	process->early_looks = 0;
	process->was_noted = true;
}

bool runtime_reader_was_noted(const struct runtime_reader *reader, pid_t pid)
{
	const struct process *process = find_process(reader, pid);

	return process && process->was_noted;
}

void runtime_reader_note_mapping(struct runtime_reader *reader, pid_t pid)
{
	if (find_or_add_process(reader, pid)->status != READABLE)
		runtime_reader_note_program(reader, pid);
}

void runtime_reader_note_fork(struct runtime_reader *reader, pid_t parent, pid_t child)
{
	/* One that is known already has a reused pid, or has been seen to exec. */
	bool is_new = !find_process(reader, child);

	runtime_reader_forget(reader, child);
	struct process *process = find_or_add_process(reader, child);
	const struct process *original = find_process(reader, parent);

	if (!is_new || !original || original->status == DENIED)
		return;
	process->status = original->status;
	if (original->status != READABLE && original->status != UNKNOWN_VERSION)
		return;
	set_runtime(reader, process, original->shared);
	memcpy(process->state, original->state, original->shared->runtime->process_size);
	process->version = original->version;
}

void runtime_reader_forget(struct runtime_reader *reader, pid_t pid)
{
	struct process *process = find_process(reader, pid);

	if (!process)
		return;
	forget_threads(process);
	free(process->state);
	poller_forget(&reader->poller, &process->polled);
	keyed_vector_remove(&reader->processes, (uint64_t)pid);
}

void runtime_reader_sweep(struct runtime_reader *reader)
{
	for (size_t i = reader->processes.count; i--;) {
		pid_t pid = reader->processes.items[i].pid;
		clockid_t clock;

		if (clock_getcpuclockid(pid, &clock) == ESRCH)
			runtime_reader_forget(reader, pid);
	}
}

static bool can_be_polled(const struct process *process)
{
	return process->status == READABLE && !process->shared->runtime->needs_perf;
}

/* One that cannot be polled is of interest until it has been counted. */
static bool is_of_interest(const struct process *process)
{
	return process->status == NOT_LOOKED_AT || can_be_polled(process) ||
	       (process->status != NO_RUNTIME && !process->is_counted);
}

bool runtime_reader_has_any(const struct runtime_reader *reader)
{
	vector_for_each(process, &reader->processes)
		if (is_of_interest(process))
			return true;
	return false;
}

bool runtime_reader_has_live_stacks(const struct runtime_reader *reader)
{
	vector_for_each(process, &reader->processes)
		if (can_be_polled(process))
			return true;
	return false;
}

/* All that can be told of a process that we may not read. Such as sudo are no loss. */
static const struct runtime *guess_by_name(pid_t pid, struct buffer *text)
{
	const struct runtime *runtime = NULL;

	if (procfs_read(pid, 0, "comm", text))
		runtime = runtime_of_program(buffer_bytes(text), text_starts_with);
	if (!runtime && procfs_read(pid, 0, "cmdline", text))
		runtime = runtime_of_program(bytes_of(text->data), text_starts_with);
	return runtime;
}

static enum runtime_match recognise(struct runtime_reader *reader, struct process *process,
				    struct runtime_target *target)
{
	enum runtime_match result = RUNTIME_ABSENT;

	vector_for_each(shared, &reader->runtimes) {
		set_runtime(reader, process, shared);
		target->cache = shared->cache;
		target->process = process->state;
		enum runtime_match match = shared->runtime->recognise(
			target, buffer_bytes(&reader->text), &process->version);

		if (match == RUNTIME_FOUND || match == RUNTIME_UNKNOWN_VERSION)
			return match;
		if (match == RUNTIME_TOO_EARLY)
			result = match;
	}
	return result;
}

static void look_at(struct runtime_reader *reader, struct process *process, pid_t tid)
{
	struct runtime_target target = { .memory.tid = tid };
	enum runtime_match match = RUNTIME_TOO_EARLY;

	if (procfs_read(process->pid, tid, "maps", &reader->text))
		match = recognise(reader, process, &target);
	else
		target.memory.is_refused = errno == EACCES || errno == EPERM;
	if (target.memory.is_refused) {
		process->shared = shared_of(reader, guess_by_name(process->pid, &reader->text));
		process->status = process->shared ? DENIED : NO_RUNTIME;
	} else if (match == RUNTIME_FOUND) {
		process->status = READABLE;
	} else if (match == RUNTIME_UNKNOWN_VERSION) {
		process->status = UNKNOWN_VERSION;
	} else if (match == RUNTIME_ABSENT || ++process->early_looks >= MAX_EARLY_LOOKS) {
		process->status = NO_RUNTIME;
	}
}

static void count_loss(struct process *process)
{
	if (process->is_counted ||
	    (process->status != DENIED && process->status != UNKNOWN_VERSION))
		return;
	struct runtime_losses *losses = &process->shared->losses;

	process->is_counted = true;
	losses->denied += process->status == DENIED;
	losses->unknown_versions += process->status == UNKNOWN_VERSION;
	if (process->status == UNKNOWN_VERSION && process->version.text[0])
		losses->last_unknown = process->version;
}

/* By its file's name, since a process may name itself after what it works on. */
static void count_unpolled(struct runtime_reader *reader, struct process *process)
{
	char storage[PATH_MAX];
	struct bytes program = text_basename(procfs_link(process->pid, "exe", storage));
	struct buffer *programs = &reader->unpolled_programs;
	AUTO_FREE char *entry =
		xasprintf("`%.*s` (%s)", BYTES(program),
			  frame_kinds[process->shared->runtime->frame_kind].language);

	if (!program.size)
		return;
	process->is_counted = true;
	reader->unpolled++;
	if (programs->size < MAX_UNPOLLED_TEXT && !text_contains(buffer_bytes(programs), entry))
		buffer_printf(programs, "%s%s", programs->size ? ", " : "", entry);
}

void runtime_reader_flush_unpolled(struct runtime_reader *reader, int64_t time,
				   struct event_queue *out)
{
	event_queue_add_gap_as(
		out, time, GAP_FRAMES_NEED_PERF, reader->unpolled,
		"the functions of %s, which need perf's samples. See `longpole doctor`.",
		buffer_string(&reader->unpolled_programs));
	reader->unpolled = 0;
}

/* NULL if it has gone. */
static struct thread *find_or_add_thread(struct process *process, pid_t tid)
{
	struct thread *known = keyed_vector_find(&process->threads, (uint64_t)tid);

	if (known)
		return known;
	struct thread thread = { proc_ns_tid(process->pid, tid) };

	if (!thread.ns_tid)
		return NULL;
	/* Nobody tells us of threads that end. */
	if (process->threads.count == MAX_KNOWN_THREADS)
		forget_threads(process);
	thread.state = xcalloc(1, process->shared->runtime->thread_size);
	keyed_vector_add(&process->threads, (uint64_t)tid, thread);
	return keyed_vector_find(&process->threads, (uint64_t)tid);
}

static bool read_thread(struct runtime_reader *reader, struct process *process, pid_t tid,
			const struct unwinding *sample, struct runtime_stack *stack)
{
	const struct thread *thread = find_or_add_thread(process, tid);
	struct shared *shared = process->shared;

	if (!thread)
		return false;
	struct runtime_target target = {
		.memory.tid = tid,
		.cache = shared->cache,
		.process = process->state,
		.thread = thread->state,
		.serial = process->serial,
		.ns_tid = thread->ns_tid,
		.is_main = tid == process->pid,
		.sample = sample,
		.has_thread = has_thread,
	};

	reader->frames.size = 0;
	enum runtime_reading reading = shared->runtime->read_stack(&target, &reader->frames);

	/* The sample has all that was the thread's own, so its end need not matter. */
	if (target.memory.is_gone && sample && tid != process->pid) {
		target.memory = (struct remote_memory){ process->pid };
		reader->frames.size = 0;
		reading = shared->runtime->read_stack(&target, &reader->frames);
	}
	reader->poller.reads += target.memory.pieces_read;
	stack->is_perishable = target.is_perishable || reading == RUNTIME_READ_TORN;
	if (target.memory.is_gone)
		return false;
	/* Either may follow an exec that has yet to be noted. */
	if (target.memory.is_refused || reading == RUNTIME_READ_GONE) {
		process->status = NOT_LOOKED_AT;
		return false;
	}
	shared->losses.missed += reading == RUNTIME_READ_TORN;
	if (reading != RUNTIME_READ_WHOLE && reading != RUNTIME_READ_TOO_DEEP)
		return false;
	stack->frames = buffer_bytes(&reader->frames);
	stack->is_complete = reading == RUNTIME_READ_WHOLE;
	return true;
}

bool runtime_reader_read(struct runtime_reader *reader, pid_t pid, pid_t tid,
			 const struct perf_sample *sample, struct runtime_stack *stack)
{
	struct process *process = find_or_add_process(reader, pid);

	if (process->status == NOT_LOOKED_AT)
		look_at(reader, process, tid);
	count_loss(process);
	*stack = (struct runtime_stack){ process->status == READABLE ? process->shared->runtime
								     : NULL };
	if (!stack->runtime || !stack->runtime->read_stack)
		return false;
	if (!stack->runtime->needs_perf)
		return read_thread(reader, process, tid, NULL, stack);
	if (!sample || !sample->stack.size || sample->is_32_bit || !reader->family)
		return false;
	struct unwinding start = unwinding_of_sample(sample, reader->family);

	return read_thread(reader, process, tid, &start, stack);
}

struct poll {
	struct runtime_reader *reader;
	pid_t pid;
	polled_stack_handler *handler;
	void *context;
	int64_t samples;
};

static void sample_thread(void *context, pid_t tid, const char *name, int count)
{
	struct poll *poll = context;
	struct runtime_stack stack;

	if (!runtime_reader_read(poll->reader, poll->pid, tid, NULL, &stack))
		return;
	poll->samples += count;
	while (count--)
		poll->handler(poll->context, poll->pid, tid, name, stack);
}

struct poll_cost runtime_reader_poll(struct runtime_reader *reader, int64_t interval_ns,
				     polled_stack_handler *handler, void *context)
{
	struct poll poll = { reader, .handler = handler, .context = context };
	int64_t reads_before = reader->poller.reads;

	for (size_t i = reader->processes.count; i--;) {
		struct process *process = &reader->processes.items[i];

		if (!is_of_interest(process))
			continue;
		enum poll_state state = poller_add_credit(&process->polled, interval_ns);

		if (state == POLL_GONE) {
			runtime_reader_forget(reader, process->pid);
			continue;
		}
		/* An idle one is looked at too, so that a waiting shell stops costing anything. */
		if (process->status == NOT_LOOKED_AT && state != POLL_SAVING)
			look_at(reader, process, process->pid);
		if (state != POLL_DUE)
			continue;
		count_loss(process);
		poll.pid = process->pid;
		if (can_be_polled(process))
			poller_spend_credit(&reader->poller, &process->polled, interval_ns,
					    sample_thread, &poll);
		else if (process->status == READABLE)
			count_unpolled(reader, process);
	}
	return (struct poll_cost){ reader->poller.reads - reads_before, poll.samples };
}

struct runtime_losses *runtime_reader_losses(struct runtime_reader *reader,
					     const struct runtime *runtime)
{
	return &shared_of(reader, runtime)->losses;
}
