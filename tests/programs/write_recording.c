/*
 * Writes to standard output the recording of a made-up job.
 *
 *   write_recording             one parent starts a child for each line of input, one at a time.
 *                               The line is the latency of that fork in microseconds.
 *   write_recording SHAPE SIZE  see `shapes`, at the end.
 */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/containers/buffer.h"
#include "base/units.h"
#include "model/ssh_phase.h"
#include "store/format.h"
#include "store/writer.h"

#define PARENT 1
#define CORES 8
#define TASKS 20
#define WORKER_STACKS 4000
#define FORK_LATENCY (100 * MICROSECOND)

struct job {
	struct writer *writer; /* NULL for a command on another host, which goes to `records` */
	struct buffer records;
	int64_t recorded_until;
	int64_t now;
	track_id last_track;
	int64_t last_span;
};

static struct event event_now(const struct job *job, enum event_kind kind, track_id track)
{
	return event_of(kind, job->now, track);
}

static void add(struct job *job, struct event event)
{
	if (job->writer)
		writer_add(job->writer, &event);
	else
		record_encode(&job->records, &event, job->recorded_until);
	job->recorded_until = event.time;
}

/* Its text is a list, which has an item for each word. */
static PRINTF_LIKE(3, 4) void add_with_words(struct job *job, struct event event,
					     const char *format, ...)
{
	char words[256];
	va_list arguments;

	va_start(arguments, format);
	event.text =
		(struct bytes){ words,
				(size_t)vsnprintf(words, sizeof(words), format, arguments) + 1 };
	va_end(arguments);
	for (char *at = words; (at = strchr(at, ' '));)
		*at++ = '\0';
	add(job, event);
}

static void switch_to(struct job *job, track_id track, enum sched_state state)
{
	struct event event = event_now(job, EVENT_SCHED, track);

	event.sched.state = state;
	add(job, event);
}

static track_id start(struct job *job, enum event_kind kind, int64_t creator)
{
	struct event event = event_now(job, kind, ++job->last_track);

	event.start.creator = creator;
	event.start.kernel_id = event.track;
	event.start.seen_from_birth = is_known(creator);
	add(job, event);
	switch_to(job, event.track, SCHED_RUNNING);
	return event.track;
}

static void exec_compiler(struct job *job, track_id track, const char *flags)
{
	struct event argv = event_now(job, EVENT_ARGV, track);

	add(job, event_now(job, EVENT_EXEC, track));
	argv.argv.origin = ARGV_PROBE;
	add_with_words(job, argv, "cc1 %sfile%u.c", flags, track);
}

static track_id fork_child(struct job *job, track_id parent, int64_t latency_ns)
{
	job->now += latency_ns;
	struct event fork = event_now(job, EVENT_FORK, parent);

	fork.fork.call = FORK_CALL_FORK;
	fork.fork.latency_ns = latency_ns;
	add(job, fork);
	return start(job, EVENT_PROCESS_START, parent);
}

/* The parent waits for a millisecond more of its child's work. */
static void reap(struct job *job, track_id parent, track_id child, int64_t total_cpu_ns)
{
	switch_to(job, parent, SCHED_BLOCKED);
	job->now += MILLISECOND;
	struct event event = event_now(job, EVENT_REAP, parent);

	switch_to(job, child, SCHED_UNTRACKED);
	switch_to(job, parent, SCHED_RUNNING);
	event.reap.child = child;
	event.reap.status = 0;
	event.reap.total = (struct usage){ total_cpu_ns, 100, 0 };
	add(job, event);
}

static void write_latencies(struct job *job)
{
	for (char line[32]; fgets(line, sizeof(line), stdin);) {
		track_id child = fork_child(job, PARENT, strtoll(line, NULL, 10) * MICROSECOND);

		exec_compiler(job, child, "");
		reap(job, PARENT, child, MILLISECOND);
	}
}

static void hold_pipe(struct job *job, track_id track, bool writes)
{
	struct event event = event_now(job, EVENT_PIPE, track);

	event.pipe.inode = 1;
	event.pipe.writes = writes;
	add(job, event);
}

static void run_children(struct job *job, int64_t count, int64_t at_once)
{
	hold_pipe(job, PARENT, false);
	for (int64_t i = 0; i < count + at_once; i++) {
		if (i >= at_once)
			reap(job, PARENT, (track_id)(PARENT + 1 + i - at_once), MILLISECOND);
		if (i >= count)
			continue;
		track_id child = fork_child(job, PARENT, FORK_LATENCY + i % 97 * MICROSECOND);

		exec_compiler(job, child, "-quiet -O2 -g -Wall -I include -D NDEBUG -o out.s src/");
		hold_pipe(job, child, true);
	}
}

static void write_build(struct job *job, int64_t count)
{
	run_children(job, count, CORES);
}

static void use_file(struct job *job, track_id track, enum file_use use, int64_t file)
{
	struct event event = event_now(job, EVENT_FILE_USE, track);

	event.file_use.use = use;
	event.file_use.file = file;
	add(job, event);
}

/* In batches that fill the slots. Each step reads what two of the last batch wrote. */
static void write_steps(struct job *job, int64_t count)
{
	struct event argv = event_now(job, EVENT_ARGV, PARENT);

	argv.argv.origin = ARGV_PROBE;
	add_with_words(job, argv, "make -j%d", CORES);
	for (int64_t first = 1; first <= count; first += CORES) {
		for (int64_t number = first; number < first + CORES; number++) {
			track_id child = fork_child(job, PARENT, FORK_LATENCY);
			struct event file = event_now(job, EVENT_FILE, TRACK_JOB);
			char path[40];

			exec_compiler(job, child, "");
			file.file.number = number;
			file.text = (struct bytes){ path,
						    (size_t)sprintf(path, "/obj/file%u.o", child) };
			add(job, file);
			if (first > 1) {
				use_file(job, child, USE_READ, number - CORES);
				use_file(job, child, USE_READ, first - 1);
			}
			use_file(job, child, USE_REPLACE, number);
		}
		for (track_id left = CORES; left--;)
			reap(job, PARENT, job->last_track - left,
			     (CORES - left) * MILLISECOND + left * FORK_LATENCY);
	}
}

static void write_burst(struct job *job, int64_t count)
{
	run_children(job, count, count);
}

static void write_chain(struct job *job, int64_t depth)
{
	for (track_id parent = PARENT; parent <= depth; parent++) {
		exec_compiler(job, fork_child(job, parent, FORK_LATENCY), "");
		switch_to(job, parent, SCHED_BLOCKED);
	}
	for (track_id parent = (track_id)depth; parent >= PARENT; parent--)
		reap(job, parent, parent + 1, (depth - parent + 1) * MILLISECOND);
}

static void write_threads(struct job *job, int64_t count)
{
	track_id holder = PARENT;

	for (int64_t i = 0; i < count; i++)
		switch_to(job, start(job, EVENT_THREAD_START, PARENT), SCHED_BLOCKED);
	for (int64_t turn = 0; turn < 100 * (count + 1); turn++) {
		job->now += 50 * MICROSECOND;
		switch_to(job, holder, SCHED_BLOCKED);
		holder = holder % job->last_track + 1;
		switch_to(job, holder, SCHED_RUNNING);
	}
}

static void define_object(struct job *job, int64_t number, enum object_kind kind)
{
	struct event event = event_now(job, EVENT_OBJECT, TRACK_JOB);

	event.object.number = number;
	event.object.kind = kind;
	add_with_words(job, event, "object%" PRId64, number);
}

/* An object for each 100 calls. The calls are of four kinds, each of which gets a finding. */
static void write_calls(struct job *job, int64_t count)
{
	static const struct {
		enum call call;
		enum object_kind kind;
	} waits[] = { { CALL_READ, OBJECT_TCP },
		      { CALL_SYNC, OBJECT_FILE },
		      { CALL_FLOCK, OBJECT_FILE },
		      { CALL_WRITE, OBJECT_FIFO } };

	for (int64_t i = 0; i < count; i++) {
		int64_t object = 1 + i / 100, length_ns = 3 * MILLISECOND + i % 997;
		size_t row = (size_t)object % ARRAY_SIZE(waits);

		if (i % 100 == 0)
			define_object(job, object, waits[row].kind);
		job->now += 100 * MICROSECOND;
		switch_to(job, PARENT, SCHED_BLOCKED);
		job->now += length_ns;
		switch_to(job, PARENT, SCHED_RUNNING);
		struct event event = event_now(job, EVENT_CALLS, PARENT);

		event.calls.call = waits[row].call;
		event.calls.outcome = OUTCOME_DONE;
		event.calls.object = object;
		event.calls.count = 1;
		event.calls.total_ns = event.calls.age_ns = length_ns;
		add(job, event);
	}
}

static void write_argv(struct job *job, int64_t size)
{
	AUTO(buffer_deinit) struct buffer words = { 0 };
	struct event argv = event_now(job, EVENT_ARGV, PARENT);

	buffer_append(&words, "ld", sizeof("ld"));
	while ((int64_t)words.size < size)
		buffer_printf(&words, "lib/%zu.o%c", words.size, '\0');
	argv.text = buffer_bytes(&words);
	add(job, argv);
	for (int i = 0; i < 10; i++)
		reap(job, PARENT, fork_child(job, PARENT, FORK_LATENCY), MILLISECOND);
}

static void write_spans(struct job *job, int64_t depth)
{
	for (int64_t i = 0; i < 2 * depth; i++) {
		struct event event =
			event_now(job, i < depth ? EVENT_SPAN_BEGIN : EVENT_SPAN_END, PARENT);
		struct event join = event_now(job, EVENT_SPAN_JOIN, PARENT);

		event.span.number = i < depth ? i + 1 : 2 * depth - i;
		event.span.parent = event.span.number - 1;
		add_with_words(job, event, "name=step%" PRId64, event.span.number);
		join.membership.span = i < depth ? event.span.number : event.span.parent;
		add(job, join);
		reap(job, PARENT, fork_child(job, PARENT, FORK_LATENCY), MILLISECOND);
	}
}

/* Frame 1 is a thread's name, and the others are functions. */
static void define_frames(struct job *job, int64_t count)
{
	struct event sampled = event_now(job, EVENT_SAMPLED, TRACK_JOB);
	struct event frame = event_now(job, EVENT_FRAME, TRACK_JOB);

	sampled.sampled.number = sampled.sampled.is_clock = 1;
	sampled.sampled.interval_ns = MILLISECOND;
	sampled.text = bytes_of("cpu-clock");
	add(job, sampled);
	for (frame.frame.number = 1; frame.frame.number <= count; frame.frame.number++) {
		frame.frame.kind = frame.frame.number == 1 ? FRAME_THREAD : FRAME_NATIVE;
		add_with_words(job, frame, "function_%" PRId64, frame.frame.number);
	}
}

static void define_stack(struct job *job, int64_t number, int64_t caller, int64_t frame)
{
	struct event event = event_now(job, EVENT_STACK, TRACK_JOB);

	event.stack.number = number;
	event.stack.caller = caller;
	event.stack.frame = frame;
	add(job, event);
}

/* Its time is uneven, as a real one's is, or the file would pack so well as to be refused. */
static void take_sample(struct job *job, track_id track, int64_t stack)
{
	job->now += MILLISECOND + stack % 1000;
	struct event event = event_now(job, EVENT_SAMPLE, track);

	event.sample.sampled = event.sample.is_complete = 1;
	event.sample.stack = stack;
	event.sample.period = MILLISECOND;
	add(job, event);
}

/* A process for each 500 samples, a stack for each 10 and a function for each 100. */
static void write_samples(struct job *job, int64_t count)
{
	int64_t stacks = count / 10 + 2, functions = count / 100 + 2;
	unsigned short seed[3] = { 1 };

	define_frames(job, 1 + functions);
	for (int64_t stack = 1; stack <= stacks; stack++)
		define_stack(job, stack, stack / 2, stack == 1 ? 1 : 2 + stack % functions);
	for (int64_t left = count; left > 0; left -= 500) {
		track_id child = fork_child(job, PARENT, FORK_LATENCY);

		exec_compiler(job, child, "");
		switch_to(job, PARENT, SCHED_BLOCKED);
		for (int64_t i = 0; i < min64(left, 500); i++)
			take_sample(job, child, 2 + nrand48(seed) % (stacks - 1));
		reap(job, PARENT, child, (min64(left, 500) + 1) * MILLISECOND);
	}
}

static void write_stack(struct job *job, int64_t depth)
{
	define_frames(job, depth);
	for (int64_t stack = 1; stack <= depth; stack++)
		define_stack(job, stack, stack - 1, stack);
	for (int i = 0; i < 100; i++)
		take_sample(job, PARENT, depth);
}

static void read_resources(struct job *job, track_id track)
{
	struct event event = event_now(job, EVENT_RESOURCES, track);

	event.resources.rss_bytes = MIB;
	add(job, event);
}

/* What a host sends back: a shell, with two children if it runs the module. */
static struct buffer remote_records(bool runs_module)
{
	struct job job = { 0 };

	add(&job, event_now(&job, EVENT_JOB_START, TRACK_JOB));
	exec_compiler(&job, start(&job, EVENT_PROCESS_START, UNKNOWN), "");
	read_resources(&job, PARENT);
	for (int i = 0; runs_module && i < 2; i++) {
		track_id child = fork_child(&job, PARENT, FORK_LATENCY);

		exec_compiler(&job, child, "");
		read_resources(&job, child);
		reap(&job, PARENT, child, MILLISECOND);
	}
	job.now += MILLISECOND;
	add(&job, event_now(&job, EVENT_EXIT, PARENT));
	add(&job, event_now(&job, EVENT_JOB_END, TRACK_JOB));
	return job.records;
}

static void enter_phase(struct job *job, track_id worker, enum ssh_phase phase,
			enum ssh_activity activity)
{
	struct event event = event_now(job, EVENT_SSH_PHASE, worker);

	event.ssh_phase.span = job->last_span;
	event.ssh_phase.phase = phase;
	event.ssh_phase.activity = activity;
	event.ssh_phase.flags = SSH_HAS_MASTER | (phase == SSH_EXECUTE ? 0 : SSH_FOR_MODULE);
	add(job, event);
}

static void call_host(struct job *job, track_id worker, int64_t host, enum ssh_phase phase)
{
	AUTO(buffer_deinit)
	struct buffer records = remote_records(phase == SSH_EXECUTE), text = { 0 };
	int64_t start_ns = job->now;

	enter_phase(job, worker, phase, SSH_ROUND_TRIP);
	track_id ssh = fork_child(job, worker, FORK_LATENCY);

	exec_compiler(job, ssh, "");
	switch_to(job, worker, SCHED_BLOCKED);
	switch_to(job, ssh, SCHED_BLOCKED);
	job->now += 10 * MILLISECOND + lrand48() % MILLISECOND;
	switch_to(job, ssh, SCHED_RUNNING);
	reap(job, worker, ssh, MILLISECOND);
	struct event command = event_now(job, EVENT_REMOTE_COMMAND, worker);

	buffer_printf(&text, "host%" PRId64 "%c", host, '\0');
	buffer_append(&text, records.data, records.size);
	command.remote_command.span = job->last_span;
	command.remote_command.call_ns = job->now - start_ns;
	command.text = buffer_bytes(&text);
	add(job, command);
	enter_phase(job, worker, SSH_PREPARE, SSH_LOCAL_WORK);
}

/* It is the next span, and its event still needs its attributes. */
static struct event begin_span(struct job *job, int64_t parent)
{
	struct event event = event_now(job, EVENT_SPAN_BEGIN, PARENT);

	event.span.number = ++job->last_span;
	event.span.parent = parent;
	return event;
}

static void end_span(struct job *job, int64_t number)
{
	struct event event = event_now(job, EVENT_SPAN_END, PARENT);

	event.span.number = number;
	add(job, event);
}

static void run_task(struct job *job, int64_t play, int task, int64_t host)
{
	static const enum ssh_phase calls[] = { SSH_PREPARE, SSH_PREPARE, SSH_TRANSFER,
						SSH_PREPARE, SSH_EXECUTE, SSH_CLEAN_UP };

	add_with_words(job, begin_span(job, play),
		       "kind=task name=task%d path=site.yml:%d host=host%" PRId64
		       " module=command connection=ssh pipelining=0",
		       task, task, host);
	track_id worker = fork_child(job, PARENT, FORK_LATENCY);
	struct event join = event_now(job, EVENT_SPAN_JOIN, worker);

	join.membership.span = job->last_span;
	add(job, join);
	switch_to(job, PARENT, SCHED_BLOCKED);
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		take_sample(job, worker, 2 + lrand48() % (WORKER_STACKS - 1));
		call_host(job, worker, host, calls[i]);
	}
	reap(job, PARENT, worker, 20 * MILLISECOND);
	end_span(job, job->last_span);
}

/* With one fork, and no pipelining. Each batch of hosts has a play of its own. */
static void run_playbook(struct job *job, int64_t hosts, int64_t batch)
{
	define_frames(job, WORKER_STACKS);
	for (int64_t stack = 1; stack <= WORKER_STACKS; stack++)
		define_stack(job, stack, stack / 2, stack);
	add_with_words(job, begin_span(job, 0), "kind=playbook name=site.yml");
	for (int64_t first = 0; first < hosts; first += batch) {
		add_with_words(job, begin_span(job, 1),
			       "kind=play name=all strategy=linear forks=1%s",
			       batch < hosts ? " serial=1" : "");
		int64_t play = job->last_span;

		for (int task = 1; task <= TASKS; task++)
			for (int64_t host = first; host < first + batch; host++)
				run_task(job, play, task, host);
		end_span(job, play);
	}
	end_span(job, 1);
}

static void write_playbook(struct job *job, int64_t hosts)
{
	run_playbook(job, hosts, hosts);
}

static void write_serial(struct job *job, int64_t hosts)
{
	run_playbook(job, hosts, 1);
}

static const struct shape {
	const char *name;
	void (*write)(struct job *job, int64_t size);
} shapes[] = {
	{ "build", write_build },     /* children, eight at a time, that write to one pipe */
	{ "burst", write_burst },     /* the same, all at once */
	{ "steps", write_steps },     /* of a make, which pass files to each other */
	{ "chain", write_chain },     /* descendants, each the child of the last */
	{ "threads", write_threads }, /* which run in turn, a hundred times round */
	{ "calls", write_calls },     /* in each of which the one thread waits */
	{ "argv", write_argv },	      /* its bytes; ten children inherit it */
	{ "spans", write_spans },     /* each inside the last, with a child on the way in and out */
	{ "samples", write_samples }, /* of many stacks */
	{ "stack", write_stack },     /* the depth of the only one */
	{ "playbook", write_playbook }, /* hosts, each of which sends back what its tasks ran */
	{ "serial", write_serial },	/* the same, under `serial: 1` */
};

static const struct shape *shape_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++)
		if (!strcmp(shapes[i].name, name))
			return &shapes[i];
	return NULL;
}

int main(int argc, char **argv)
{
	const struct shape *shape = argc == 3 ? shape_named(argv[1]) : NULL;

	if (argc > 1 && !shape) {
		fputs("usage: write_recording [SHAPE SIZE]\n", stderr);
		return 2;
	}
	struct job job = { writer_create(STDOUT_FILENO, -1, "standard output") };
	struct event job_start = event_now(&job, EVENT_JOB_START, TRACK_JOB);

	/* Without this, the findings for parallelism would have nothing to do. */
	job_start.job_start.cores = CORES;
	job_start.job_start.file_sources =
		shape && shape->write == write_steps ? CAPTURE_PROBE : UNKNOWN;
	if (shape && (shape->write == write_playbook || shape->write == write_serial))
		job_start.job_start.sources = CAPTURE_PROBE | CAPTURE_PERF | CAPTURE_REMOTE;
	add(&job, job_start);
	exec_compiler(&job, start(&job, EVENT_PROCESS_START, UNKNOWN), "");
	if (shape)
		shape->write(&job, strtoll(argv[2], NULL, 10));
	else
		write_latencies(&job);
	add(&job, event_now(&job, EVENT_JOB_END, TRACK_JOB));

	struct error *error = writer_flush(job.writer);
	int code = error != NULL;

	error_destroy(error);
	writer_destroy(job.writer);
	return code;
}
