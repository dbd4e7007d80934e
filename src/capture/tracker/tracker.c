#include "capture/tracker/tracker.h"

#include <errno.h>
#include <signal.h>

#include "base/bytes.h"
#include "base/units.h"
#include "capture/privacy/masking.h"
#include "capture/tests/watch.h"

/* How long after a process vanishes the report of its reaping may still be stamped. */
#define REPORT_ALLOWANCE (100 * MILLISECOND)

void tracker_init(struct tracker *tracker, struct writer *writer,
		  const struct descendants *descendants, struct masker *masker,
		  enum argv_policy argv_policy, int64_t origin_ns)
{
	*tracker = (struct tracker){
		.writer = writer,
		.descendants = descendants,
		.masker = masker,
		.argv_policy = argv_policy,
		.origin_ns = origin_ns,
		.end_ns = INT64_MAX,
		.now_ns = origin_ns,
	};
}

void tracker_deinit(struct tracker *tracker)
{
	vector_for_each(tracked, &tracker->all) {
		process_inputs_deinit(&(*tracked)->files.inputs);
		free(*tracked);
	}
	keyed_vector_deinit(&tracker->all);
	buffer_deinit(&tracker->scratch);
	buffer_deinit(&tracker->command);
	vector_deinit(&tracker->ancestors);
	map_deinit(&tracker->forker_by_child);
	vector_deinit(&tracker->private_spans.nodes);
	object_table_deinit(&tracker->objects);
	files_deinit(&tracker->files);
	test_watch_destroy(tracker->tests);
}

void tracker_reserve_state(struct tracker *tracker, enum capture_source source, size_t size)
{
	tracker->state_offsets[__builtin_ctz(source)] = tracker->states_size;
	tracker->states_size += (size + sizeof(int64_t) - 1) & -sizeof(int64_t);
}

void *tracker_state(const struct tracker *tracker, const struct tracked *tracked,
		    enum capture_source source)
{
	return (char *)tracked->states + tracker->state_offsets[__builtin_ctz(source)];
}

void tracker_advance(struct tracker *tracker, int64_t time_ns)
{
	tracker->now_ns = clamp64(time_ns, tracker->now_ns, tracker->end_ns);
}

struct event tracker_event(const struct tracker *tracker, enum event_kind kind,
			   const struct tracked *whom)
{
	return event_of(kind, tracker->now_ns - tracker->origin_ns, whom ? whom->track : TRACK_JOB);
}

void tracker_emit(struct tracker *tracker, const struct event *event)
{
	writer_add(tracker->writer, event);
}

void tracker_emit_bare(struct tracker *tracker, enum event_kind kind, const struct tracked *whom)
{
	struct event event = tracker_event(tracker, kind, whom);

	tracker_emit(tracker, &event);
}

void tracker_emit_masked(struct tracker *tracker, struct event *event)
{
	if (tracker->argv_policy != ARGV_FULL)
		masking_apply(tracker->masker, event, &tracker->scratch);
	tracker_emit(tracker, event);
}

struct bytes tracker_storable_argv(struct tracker *tracker, struct bytes argv,
				   enum argv_policy policy)
{
	struct bytes program;

	tracker->scratch.size = 0;
	/* A program that sets its own title puts its arguments in argv[0] too. */
	if (policy == ARGV_NONE && text_take_item(&argv, &program))
		argv = text_take_until(&program, ' ');
	if (policy == ARGV_FULL)
		buffer_append(&tracker->scratch, argv.data, argv.size);
	else
		mask_text(tracker->masker, TEXT_ARGV, argv, &tracker->scratch);
	if (argv.size && argv.data[argv.size - 1])
		buffer_append_byte(&tracker->scratch, '\0');
	return buffer_bytes(&tracker->scratch);
}

void tracker_emit_with_argv(struct tracker *tracker, struct event event, struct bytes argv,
			    enum argv_policy policy)
{
	event.text = tracker_storable_argv(tracker, argv, policy);
	tracker_emit(tracker, &event);
}

bool tracker_may_name_for(const struct tracker *tracker, const struct tracked *process)
{
	return process && tracker->argv_policy != ARGV_NONE &&
	       !private_spans_withholds_names(tracker, process);
}

struct tracked *tracker_recall(const struct tracker *tracker, pid_t tid)
{
	struct tracked **found = keyed_vector_find(&tracker->all, (uint64_t)tid);

	return found ? *found : NULL;
}

struct tracked *tracker_find(const struct tracker *tracker, pid_t tid)
{
	struct tracked *tracked = tracker_recall(tracker, tid);

	return tracked && !tracked->is_over ? tracked : NULL;
}

struct tracked *tracker_find_process(const struct tracker *tracker, pid_t pid)
{
	struct tracked *tracked = tracker_find(tracker, pid);

	return tracked && tracked->pid == pid ? tracked : NULL;
}

static void mark_over(struct tracker *tracker, struct tracked *tracked)
{
	tracked->is_over = true;
	tracked->forget_at_ns = tracker->now_ns + REPORT_ALLOWANCE;
}

void tracker_retire(struct tracker *tracker, struct tracked *tracked)
{
	enum event_kind kind = tracked->tid == tracked->pid ? EVENT_GONE : EVENT_THREAD_END;

	if (!tracked->is_over) {
		test_watch_note_end(tracker, tracked, UNKNOWN);
		tracker_emit_bare(tracker, kind, tracked);
	}
	mark_over(tracker, tracked);
	process_inputs_deinit(&tracked->files.inputs);
}

static struct tracked *add(struct tracker *tracker, const struct tracked *fresh)
{
	struct tracked *tracked = tracker_recall(tracker, fresh->tid);

	if (tracked) {
		tracker_retire(tracker, tracked);
		memset(tracked->states, 0, tracker->states_size);
	} else {
		tracked = xcalloc(1, sizeof(*tracked) + tracker->states_size);
		keyed_vector_add(&tracker->all, (uint64_t)fresh->tid, tracked);
	}
	*tracked = *fresh;
	tracked->track = ++tracker->last_track;
	return tracked;
}

struct tracked *tracker_start_process(struct tracker *tracker, pid_t pid,
				      const struct tracked *creator, int64_t age_ns,
				      bool seen_from_birth)
{
	const struct tracked *parent = creator ? tracker_find_process(tracker, creator->pid) : NULL;
	int64_t creator_track = creator ? creator->track : UNKNOWN;
	struct tracked *process =
		add(tracker, &(struct tracked){
				     .tid = pid,
				     .pid = pid,
				     .parent_track = parent ? parent->track : TRACK_JOB,
				     .parent_pid = parent ? parent->pid : 0,
				     .born_ns = tracker->now_ns - known_or(age_ns, 0),
				     .has_argv = seen_from_birth,
				     .has_probe = seen_from_birth && parent && parent->has_probe,
				     .span = parent ? parent->span : NO_SPAN,
			     });
	struct event event = tracker_event(tracker, EVENT_PROCESS_START, process);

	event.start.creator = creator_track;
	event.start.kernel_id = pid;
	event.start.age_ns = age_ns;
	event.start.seen_from_birth = seen_from_birth;
	if (!creator && !event.time && descendants_has_daemon(tracker->descendants, pid))
		event.start.is_daemon = true;
	tracker_emit(tracker, &event);
	private_spans_note_birth(tracker, process);
	if (seen_from_birth)
		private_spans_note_copy(tracker, process);
	return process;
}

static struct tracked *start_thread(struct tracker *tracker, pid_t tid,
				    const struct tracked *creator, int64_t age_ns)
{
	track_id creator_track = creator->track;
	struct tracked *thread = add(tracker, &(struct tracked){ .tid = tid, .pid = creator->pid });
	struct event event = tracker_event(tracker, EVENT_THREAD_START, thread);

	event.start.creator = creator_track;
	event.start.kernel_id = tid;
	event.start.age_ns = age_ns;
	tracker_emit(tracker, &event);
	return thread;
}

struct tracked *tracker_start_thread(struct tracker *tracker, pid_t tid,
				     const struct tracked *creator)
{
	return start_thread(tracker, tid, creator, UNKNOWN);
}

struct tracked *tracker_find_or_start_thread(struct tracker *tracker, pid_t tid,
					     const struct tracked *creator, int64_t age_ns)
{
	const struct tracked *process = tracker_find_process(tracker, creator->pid);
	struct tracked *thread = tracker_recall(tracker, tid);

	if (thread && thread->pid == creator->pid)
		return thread->is_over ? NULL : thread;
	if (tid <= 0 || !process || process->thread_count || process->has_exited ||
	    (thread && !thread->is_over))
		return NULL;
	return start_thread(tracker, tid, creator, age_ns);
}

void tracker_exec(struct tracker *tracker, struct tracked *process, struct bytes name,
		  enum exec_phase phase)
{
	struct event event = tracker_event(tracker, EVENT_EXEC, process);

	event.text = name;
	tracker_emit_masked(tracker, &event);
	process->exec_phase = phase;
	process->exec_count++;
	process->has_argv = false;
	process->is_setuid = false;
	process->has_probe = false;
	private_spans_note_exec(process);
	test_watch_note_exec(tracker, process, name);
}

void tracker_argv(struct tracker *tracker, struct tracked *process, struct bytes argv,
		  enum argv_origin origin)
{
	struct event event = tracker_event(tracker, EVENT_ARGV, process);

	event.argv.origin = origin;
	process->has_argv = argv.size;
	process->has_probe |= origin == ARGV_PROBE;
	files_note_argv(process, argv);
	if (!private_spans_withholds(tracker, process, argv, origin)) {
		tracker_emit_with_argv(tracker, event, argv, tracker->argv_policy);
		test_watch_note_argv(tracker, process, argv);
		return;
	}
	/* Even the folder of a program may have been one of a task's arguments. */
	struct bytes program = text_take_until(&argv, '\0');

	tracker_emit_with_argv(tracker, event, text_basename(text_take_until(&program, ' ')),
			       ARGV_NONE);
	tracker_emit_bare(tracker, EVENT_CWD, process); /* it has no known directory now */
}

void tracker_begin_exec(struct tracker *tracker, struct tracked *process, struct bytes argv,
			bool is_setuid)
{
	tracker_exec(tracker, process, (struct bytes){ 0 }, EXEC_PENDING);
	tracker_argv(tracker, process, argv, ARGV_CALLER);
	process->is_setuid = is_setuid;
}

void tracker_directory(struct tracker *tracker, const struct tracked *process, struct bytes path)
{
	struct event event = tracker_event(tracker, EVENT_CWD, process);

	event.text = path;
	if (path.size && !process->privacy.is_private && tracker->argv_policy != ARGV_NONE)
		tracker_emit_masked(tracker, &event);
}

void tracker_checkpoint(struct tracker *tracker, const struct tracked *process, int64_t cpu_ns)
{
	struct event event = tracker_event(tracker, EVENT_USAGE, process);

	event.usage.own.cpu_ns = cpu_ns;
	if (!process->is_followed && is_known(cpu_ns))
		tracker_emit(tracker, &event);
}

void tracker_thread_usage(struct tracker *tracker, const struct tracked *thread, int64_t cpu_ns,
			  int64_t runqueue_ns, struct bytes name)
{
	struct event event = tracker_event(tracker, EVENT_THREAD_USAGE, thread);

	event.thread_usage.cpu_ns = cpu_ns;
	event.thread_usage.runqueue_ns = runqueue_ns;
	if (name.size && tracker_may_name_for(tracker, tracker_find_process(tracker, thread->pid)))
		event.text = name;
	if (!thread->is_followed && is_known(cpu_ns))
		tracker_emit_masked(tracker, &event);
}

void tracker_pipe(struct tracker *tracker, const struct tracked *process, int64_t inode,
		  bool writes)
{
	struct event event = tracker_event(tracker, EVENT_PIPE, process);

	event.pipe.inode = inode;
	event.pipe.writes = writes;
	if (is_known(inode))
		tracker_emit(tracker, &event);
}

void tracker_pipes(struct tracker *tracker, const struct tracked *process, struct wire_pipes pipes)
{
	tracker_pipe(tracker, process, pipes.input, false);
	tracker_pipe(tracker, process, pipes.output, true);
}

struct tracked *tracker_parent_of(const struct tracker *tracker, const struct tracked *process)
{
	struct tracked *parent = tracker_find_process(tracker, process->parent_pid);

	return parent && parent->track == process->parent_track ? parent : NULL;
}

void tracker_kill(struct tracker *tracker, const struct tracked *sender,
		  const struct tracked *target, int64_t signal)
{
	struct event event = tracker_event(tracker, EVENT_KILL, sender);

	if (!target || target->pid == sender->pid || target->has_exited)
		return;
	event.kill.target = target->track;
	event.kill.signal = signal > 0 && signal < NSIG ? signal : UNKNOWN;
	tracker_emit(tracker, &event);
}

void tracker_exit(struct tracker *tracker, struct tracked *process, int64_t status)
{
	struct event event = tracker_event(tracker, EVENT_EXIT, process);
	struct tracked *parent = tracker_parent_of(tracker, process);

	files_note_exit(tracker, process);
	event.exit.status = status;
	if (process->ender) {
		event.exit.ender = process->ender;
		event.exit.age_ns = tracker->now_ns - process->ending_ns;
	}
	tracker_emit(tracker, &event);
	if (parent && !process->has_exited) {
		parent->zombie_count++;
		parent->latest_zombie = process->pid;
	}
	process->has_exited = true;
}

void tracker_reap(struct tracker *tracker, const struct tracked *reaper, struct tracked *child,
		  int64_t status, struct usage total, int64_t max_rss_bytes)
{
	struct event event = tracker_event(tracker, EVENT_REAP, reaper);
	struct tracked *parent = tracker_parent_of(tracker, child);

	/* A debugger is told of its tracee's exit, but it is the parent that reaps it. */
	if (reaper && parent && !parent->has_exited && parent->pid != reaper->pid)
		return;
	if (tracker->before_reap && child->has_exited)
		tracker->before_reap(tracker, child);
	test_watch_note_end(tracker, child, status);
	event.reap.child = child->track;
	event.reap.status = status;
	event.reap.total = total;
	event.reap.max_rss_bytes = max_rss_bytes;
	tracker_emit(tracker, &event);
	if (parent && child->has_exited && parent->zombie_count)
		parent->zombie_count--;
	mark_over(tracker, child);
}

void tracker_start_root(struct tracker *tracker, pid_t pid, struct bytes argv, bool is_setuid)
{
	struct tracked *root = tracker_start_process(tracker, pid, NULL, 0, false);
	struct event started = tracker_event(tracker, EVENT_SCHED, root);
	bool is_followed = tracker->sources & (CAPTURE_PERF | CAPTURE_BPF);

	tracker->root = pid;
	buffer_append(&tracker->command, argv.data, argv.size);
	tracker_begin_exec(tracker, root, argv, is_setuid);
	root->is_followed = is_followed;
	root->thread_count = is_followed;
	/* BPF will say when it came on to a CPU, but perf starts only at its exec. */
	started.sched.state = tracker->sources & CAPTURE_BPF ? SCHED_RUNNABLE : SCHED_RUNNING;
	if (is_followed)
		tracker_emit(tracker, &started);
}

static int64_t rest_of(int64_t total, int64_t own)
{
	return is_known(own) ? max64(total - own, 0) : UNKNOWN;
}

void tracker_own_reap(struct tracker *tracker, const struct reaped *reaped)
{
	struct tracked *child = tracker_find_process(tracker, reaped->pid);
	struct usage own = reaped->own, total = reaped->total;

	/* An orphan that no source had seen. It lived at least as long as it ran. */
	if (!child)
		child = tracker_start_process(tracker, reaped->pid, NULL, total.cpu_ns, false);
	struct event event = tracker_event(tracker, EVENT_USAGE, child);

	event.usage.own = own;
	event.usage.children = (struct usage){ rest_of(total.cpu_ns, own.cpu_ns),
					       rest_of(total.minor_faults, own.minor_faults),
					       rest_of(total.major_faults, own.major_faults) };
	event.usage.is_final = 1;
	if (is_known(own.cpu_ns) && !child->has_final_usage)
		tracker_emit(tracker, &event);
	tracker_reap(tracker, NULL, child, reaped->status, total, reaped->max_rss_bytes);
}

void tracker_sweep(struct tracker *tracker, bool is_last)
{
	/* The kernel answers for the present, which is ahead of the observations tracked so far. */
	int64_t present_ns = clock_ns(CLOCK_MONOTONIC);

	for (size_t i = tracker->all.count; i--;) {
		struct tracked *tracked = tracker->all.items[i];

		if (!tracked->forget_at_ns && kill(tracked->tid, 0) && errno == ESRCH)
			tracked->forget_at_ns = present_ns + REPORT_ALLOWANCE;
		if (!tracked->forget_at_ns || (!is_last && tracker->now_ns < tracked->forget_at_ns))
			continue;
		tracker_retire(tracker, tracked);
		keyed_vector_remove(&tracker->all, (uint64_t)tracked->tid);
		free(tracked);
	}
	files_name_outputs(tracker, is_last);
}
