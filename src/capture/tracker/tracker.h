/*
 * Merges what the live sources saw into one stream of events. The sources name processes by pid
 * and overlap: the same exec may be reported by its caller, by perf, by the probe and by a scan.
 * The tracker gives each process and thread a track, and reports each fact once.
 *
 * Observations must come in time order, each after tracker_advance() to its time. Each source's
 * part is in its own track_*.c.
 */
#pragma once

#include "base/containers/keyed_vector.h"
#include "bpf/wire.h"
#include "capture/launch/job.h"
#include "capture/privacy/private_spans.h"
#include "capture/sources/listener.h"
#include "capture/sources/proc/scanner.h"
#include "capture/sources/ptrace/message.h"
#include "capture/sources/spans/line.h"
#include "model/span.h"
#include "model/strings.h"
#include "perf/record.h"
#include "privacy/mask.h"
#include "probe/wire.h"
#include "store/writer.h"

enum argv_policy {
	ARGV_MASKED,
	ARGV_FULL,
	ARGV_NONE
};

/* Where a process stands between the reports of one exec. */
enum exec_phase {
	EXEC_SETTLED,
	EXEC_PENDING,	 /* its caller gave the argv, and the kernel has yet to confirm */
	EXEC_LACKS_ARGV, /* the kernel reported it, and the probe has yet to */
};

typedef uint32_t span_number;
#define NO_SPAN 0

struct tracked_span {
	span_number parent;
	span_number task; /* itself, or the nearest above it in the same playbook */
	bool is_open;
	bool is_private; /* as are all below it */
};

struct span_message {
	struct sender sender;
	struct span_line line;
};

struct accounts {
	struct usage usage;
	int64_t runqueue_ns;
};

struct tracked_wait {
	bool is_on;
	int64_t since_ns;
	enum wait_reason reason;
};

/* A process, or a thread other than the first. */
struct tracked {
	track_id track;
	pid_t tid;
	pid_t pid;
	track_id parent_track;
	pid_t parent_pid;
	int64_t born_ns;

	bool perf_saw_birth;
	bool probe_saw_birth;
	bool tracer_saw_birth;
	bool perf_follows; /* or BPF, which then takes perf's place */
	int thread_count;  /* that perf follows */

	/* For track_bpf.c. */
	bool was_found; /* running, when we came */
	struct tracked_wait wait;
	track_id ender;			  /* the thread that ended all its others, or TRACK_JOB */
	int64_t ending_ns;		  /* when that began, or 0 */
	struct accounts thread_accounts;  /* as last read */
	struct accounts process_accounts; /* the sum of its threads' */

	/* For track_trace.c, which chains processes in the order that they were collected. */
	int64_t collected_ns;
	pid_t collected_before;

	enum exec_phase exec_phase;
	int exec_count;
	int traced_exec_count; /* what that was after the tracer's last note of an exec */
	bool has_argv;
	bool execed_since_scan;
	bool is_setuid;
	bool has_probe;

	span_number span;

	/* For secrecy.c. */
	bool is_secret;
	bool was_withheld;
	bool runs_ansible;
	bool is_controller; /* it began a playbook */
	bool was_heard;	    /* it is a controller, or a copy of one */
	bool is_unheard;

	bool has_final_usage;
	bool has_exited;
	bool is_over; /* reaped or ended; it is kept for a while, as reports can come late */
	int64_t forget_at_ns;

	/* For reaps that do not name the child. */
	int zombie_count;
	pid_t latest_zombie;
};

struct tracker {
	struct writer *writer;
	const struct descendants *descendants;
	struct masker *masker;
	enum argv_policy argv_policy;
	bool has_bpf;
	int64_t origin_ns;
	int64_t end_ns; /* later observations are held at the end of the job */
	int64_t now_ns;

	KEYED_VECTOR(struct tracked *) all; /* by tid */
	track_id last_track;
	struct buffer scratch;
	pid_list ancestors;
	struct map forker_by_child; /* pids, for each fork() that has yet to return */

	struct strings span_ids; /* a span's number is one more than its id here */
	VECTOR(struct tracked_span) spans;
	struct private_spans private_spans;

	int64_t hidden[WIRE_VISIBILITY_END]; /* programs that ran without the probe, by cause */
	int64_t untraceable;	      /* messages from processes with no known place in the job */
	int64_t unread_span_messages; /* that were lost or malformed */
	int64_t stray_span_messages;  /* about an unknown span */

	bool has_tracer;
	pid_t last_collected;
	int64_t tracer_cpu_ns;	 /* 0 unless it has seen the job to its end */
	int64_t lost_privileges; /* setuid programs that ran without theirs */
};

void tracker_init(struct tracker *tracker, struct writer *writer,
		  const struct descendants *descendants, struct masker *masker,
		  enum argv_policy argv_policy, int64_t origin_ns);
void tracker_deinit(struct tracker *tracker);

void tracker_advance(struct tracker *tracker, int64_t time_ns);
/* Looks for processes that vanished unreported. With `is_last`, all reports are known to be in. */
void tracker_sweep(struct tracker *tracker, bool is_last);

void track_root(struct tracker *tracker, pid_t pid, struct bytes argv,
		enum wire_visibility visibility, bool perf_follows);
/* A child that the recorder itself reaped. */
void track_own_reap(struct tracker *tracker, const struct reaped *reaped);
void track_perf_record(struct tracker *tracker, const struct perf_record *record);
/* perf will report no more, though the job goes on. */
void track_perf_end(struct tracker *tracker);
void track_kernel_record(struct tracker *tracker, struct bytes record);
enum wait_reason track_bpf_reason(const struct kernel_block *block);
void track_process_reading(struct tracker *tracker, const struct process_reading *process_reading,
			   struct bytes argv);
void track_thread_reading(struct tracker *tracker, const struct thread_reading *process_reading);
/* A WIRE_FORK is tracked twice: at the time when the call began, and then as a message. */
void track_fork_begin(struct tracker *tracker, const struct wire_message *message);
void track_message(struct tracker *tracker, const struct wire_message *message, struct bytes text);
void track_span_message(struct tracker *tracker, const struct span_message *message,
			struct bytes attributes);
void track_trace_note(struct tracker *tracker, const struct tracer_message *note,
		      struct bytes text);

/* The rest is for the track_*.c files and secrecy.c. */

/* An event at the present time, for `whom` or for the job if that is NULL. */
struct event tracker_event(const struct tracker *tracker, enum event_kind kind,
			   const struct tracked *whom);
void tracker_emit(struct tracker *tracker, const struct event *event);
/* For events whose text is an argv, which the policy may change. */
void tracker_emit_with_argv(struct tracker *tracker, struct event event, struct bytes argv,
			    enum argv_policy policy);

/* Gives one that is over, too. */
struct tracked *tracker_recall(const struct tracker *tracker, pid_t tid);
struct tracked *tracker_find(const struct tracker *tracker, pid_t tid);
struct tracked *tracker_find_process(const struct tracker *tracker, pid_t pid);

struct tracked *tracker_parent_of(const struct tracker *tracker, const struct tracked *process);
/* Starts tracking it if need be. NULL unless it or its parent is known to be of the job. */
struct tracked *tracker_find_sender(struct tracker *tracker, struct sender sender);
/* NULL for NO_SPAN. */
struct tracked_span *tracker_span(const struct tracker *tracker, span_number number);

/* `creator` is a thread or a process, or NULL if unknown. A former holder of the id is retired. */
struct tracked *tracker_start_process(struct tracker *tracker, pid_t pid,
				      const struct tracked *creator, int64_t age_ns,
				      bool seen_from_birth);
struct tracked *tracker_start_thread(struct tracker *tracker, pid_t tid,
				     const struct tracked *creator);
void tracker_end_thread(struct tracker *tracker, struct tracked *thread);

void tracker_exec(struct tracker *tracker, struct tracked *process, struct bytes name,
		  enum exec_phase phase);
void tracker_argv(struct tracker *tracker, struct tracked *process, struct bytes argv,
		  enum argv_origin origin);
/* An exec as its caller reports it, before the fact. */
void tracker_begin_exec(struct tracker *tracker, struct tracked *process, struct bytes argv,
			enum wire_visibility visibility);
/* After the argv, which decides whether it may be kept. */
void tracker_directory(struct tracker *tracker, const struct tracked *process, struct bytes path);
/* Without switch records, these readings of its CPU are all that tells work from waiting. */
void tracker_checkpoint(struct tracker *tracker, const struct tracked *process, int64_t cpu_ns);
void tracker_pipe(struct tracker *tracker, const struct tracked *process, int64_t inode,
		  bool writes);
/* A process can be reaped before it has left the CPU. For BPF its life then ends here. */
void track_bpf_reap(struct tracker *tracker, struct tracked *process);
/* The last process whose end the tracer had passed on to its parent by then, or NULL. */
const struct tracked *track_trace_collected_by(const struct tracker *tracker, int64_t time_ns);
/* `target` may be NULL. */
void tracker_kill(struct tracker *tracker, const struct tracked *sender,
		  const struct tracked *target);
void tracker_exit(struct tracker *tracker, struct tracked *process, int64_t status);
/* `reaper` is a thread or a process, or NULL for the recorder. */
void tracker_reap(struct tracker *tracker, const struct tracked *reaper, struct tracked *child,
		  int64_t status, struct usage total, int64_t max_rss_bytes);
