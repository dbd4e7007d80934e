/*
 * Merges what the live sources saw into one stream of events. The sources name processes by pid
 * and overlap: the same exec may be reported by its caller, by perf, by the probe and by a scan.
 * The tracker gives each process and thread a track, and reports each fact once.
 *
 * Observations must come in time order, each after tracker_advance() to its time. The tracker
 * holds what the sources share. What one of them alone needs is in tracker_state().
 */
#pragma once

#include "base/containers/keyed_vector.h"
#include "capture/files/files.h"
#include "capture/launch/job.h"
#include "capture/privacy/private_spans.h"
#include "capture/tracker/objects.h"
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

/* A process, or a thread other than the first. */
struct tracked {
	track_id track;
	pid_t tid;
	pid_t pid;
	track_id parent_track;
	pid_t parent_pid;
	span_number span; /* that it is in; a child starts in its parent's */
	struct process_privacy privacy;
	struct process_files files;

	uint8_t birth_seen_by; /* a set of enum capture_source, in which BPF counts as perf */
	bool is_followed;      /* by perf or BPF, so its switches are known */
	int thread_count;      /* that they follow */
	int64_t born_ns;

	enum exec_phase exec_phase;
	int exec_count;
	bool has_argv;
	bool is_setuid;
	bool has_probe;

	bool has_final_usage;
	bool has_exited;
	bool is_over; /* reaped or ended; it is kept for a while, as reports can come late */
	int64_t forget_at_ns;
	int64_t ending_ns; /* when one of its threads began to end all the others, or 0 */
	track_id ender;	   /* that thread, or TRACK_JOB */

	/* For reaps that do not name the child. */
	int zombie_count;
	pid_t latest_zombie;

	int64_t states[]; /* the sources' own */
};

struct tracker {
	struct writer *writer;
	const struct descendants *descendants;
	struct masker *masker;
	enum argv_policy argv_policy;
	int sources; /* that work: a set of enum capture_source */
	int64_t origin_ns;
	int64_t end_ns; /* later observations are held at the end of the job */
	int64_t now_ns;
	pid_t root;	       /* that we started, or 0 */
	struct buffer command; /* its argv then */

	KEYED_VECTOR(struct tracked *) all; /* by tid */
	track_id last_track;
	size_t state_offsets[CAPTURE_SOURCE_COUNT]; /* in bytes, into `states` */
	size_t states_size;
	struct map forker_by_child; /* pids, for each fork() that has yet to return */
	struct private_spans private_spans;
	struct object_table objects;
	struct files files;
	struct test_watch *tests; /* NULL if they are not watched */
	/* Unless NULL, called for a process that has exited, just before its reap is written. */
	void (*before_reap)(struct tracker *tracker, struct tracked *process);

	struct buffer scratch;
	pid_list ancestors;
};

void tracker_init(struct tracker *tracker, struct writer *writer,
		  const struct descendants *descendants, struct masker *masker,
		  enum argv_policy argv_policy, int64_t origin_ns);
void tracker_deinit(struct tracker *tracker);

void tracker_advance(struct tracker *tracker, int64_t time_ns);
/* Looks for processes that vanished unreported. With `is_last`, all reports are known to be in. */
void tracker_sweep(struct tracker *tracker, bool is_last);

void tracker_start_root(struct tracker *tracker, pid_t pid, struct bytes argv, bool is_setuid);
/* A child that the recorder itself reaped. */
void tracker_own_reap(struct tracker *tracker, const struct reaped *reaped);

/* The rest is for the sources. */

/* Gives a source `size` zeroed bytes in each process and thread. Call it before there are any. */
void tracker_reserve_state(struct tracker *tracker, enum capture_source source, size_t size);
void *tracker_state(const struct tracker *tracker, const struct tracked *tracked,
		    enum capture_source source);

/* An event at the present time, for `whom` or for the job if that is NULL. */
struct event tracker_event(const struct tracker *tracker, enum event_kind kind,
			   const struct tracked *whom);
void tracker_emit(struct tracker *tracker, const struct event *event);
/* For events whose text the job chose. It is masked, unless the policy is to keep all. */
void tracker_emit_masked(struct tracker *tracker, struct event *event);
/* For events that have no fields. */
void tracker_emit_bare(struct tracker *tracker, enum event_kind kind, const struct tracked *whom);
/* What a policy leaves of an argv. It lies in `scratch`. */
struct bytes tracker_storable_argv(struct tracker *tracker, struct bytes argv,
				   enum argv_policy policy);
/* For events whose text is an argv, which the policy may change. */
void tracker_emit_with_argv(struct tracker *tracker, struct event event, struct bytes argv,
			    enum argv_policy policy);

/* Whether the names of a process's threads, of their objects and of their peers may be stored. */
bool tracker_may_name_for(const struct tracker *tracker, const struct tracked *process);

/* Gives one that is over, too. */
struct tracked *tracker_recall(const struct tracker *tracker, pid_t tid);
struct tracked *tracker_find(const struct tracker *tracker, pid_t tid);
struct tracked *tracker_find_process(const struct tracker *tracker, pid_t pid);

struct tracked *tracker_parent_of(const struct tracker *tracker, const struct tracked *process);
/* False if a new process with these pids is no part of the job. `parent` is NULL for an orphan. */
bool tracker_find_parent(struct tracker *tracker, pid_t pid, pid_t ppid, struct tracked **parent);
/* Starts tracking it if need be. NULL unless it or its parent is known to be of the job. */
struct tracked *tracker_find_sender(struct tracker *tracker, pid_t pid, pid_t ppid);

/* `creator` is a thread or a process, or NULL if unknown. A former holder of the id is retired. */
struct tracked *tracker_start_process(struct tracker *tracker, pid_t pid,
				      const struct tracked *creator, int64_t age_ns,
				      bool seen_from_birth);
struct tracked *tracker_start_thread(struct tracker *tracker, pid_t tid,
				     const struct tracked *creator);
/*
 * Starts tracking a thread that only the probe or a scan can tell of. NULL if perf or BPF would
 * have, or if its process is ending. `creator` may be the process itself.
 */
struct tracked *tracker_find_or_start_thread(struct tracker *tracker, pid_t tid,
					     const struct tracked *creator, int64_t age_ns);
/* Writes the end of a thread, or that a process is gone, unless it is over already. */
void tracker_retire(struct tracker *tracker, struct tracked *tracked);

void tracker_exec(struct tracker *tracker, struct tracked *process, struct bytes name,
		  enum exec_phase phase);
void tracker_argv(struct tracker *tracker, struct tracked *process, struct bytes argv,
		  enum argv_origin origin);
/* An exec as its caller reports it, before the fact. */
void tracker_begin_exec(struct tracker *tracker, struct tracked *process, struct bytes argv,
			bool is_setuid);
/* After the argv, which decides whether it may be kept. */
void tracker_directory(struct tracker *tracker, const struct tracked *process, struct bytes path);
/* Without switch records, these readings of its CPU are all that tells work from waiting. */
void tracker_checkpoint(struct tracker *tracker, const struct tracked *process, int64_t cpu_ns);
/* The same for one thread of several. Its run-queue time may be UNKNOWN, and its name empty. */
void tracker_thread_usage(struct tracker *tracker, const struct tracked *thread, int64_t cpu_ns,
			  int64_t runqueue_ns, struct bytes name);
void tracker_pipe(struct tracker *tracker, const struct tracked *process, int64_t inode,
		  bool writes);
void tracker_pipes(struct tracker *tracker, const struct tracked *process, struct wire_pipes pipes);
/* `target` may be NULL. `signal` is UNKNOWN for any that asks a process to end. */
void tracker_kill(struct tracker *tracker, const struct tracked *sender,
		  const struct tracked *target, int64_t signal);
void tracker_exit(struct tracker *tracker, struct tracked *process, int64_t status);
/* `reaper` is a thread or a process, or NULL for the recorder. */
void tracker_reap(struct tracker *tracker, const struct tracked *reaper, struct tracked *child,
		  int64_t status, struct usage total, int64_t max_rss_bytes);
