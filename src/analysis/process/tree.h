/* The processes and threads of a job. A parent or creator always comes before what it made. */
#pragma once

#include "base/containers/paged_map.h"
#include "model/event.h"
#include "model/strings.h"

typedef uint32_t process_id;
typedef uint32_t thread_id;
typedef uint32_t span_id;

#define MAX_PIPES_PER_PROCESS 16

/* What a process ran from its birth or an exec until its next exec or its end. See programs.h. */
struct program {
	int64_t end_ns; /* INT64_MAX for a process's last */
	int64_t cpu_ns; /* until programs_finish(), the process's so far */
	int64_t faults; /* the process's by its end, if that was an exec and they were read */
	process_id process;
	string_id argv;
	string_id name;
	string_id label;
	uint32_t command;
	bool is_copy; /* a fork carried it on, so it is no run of its own */
};

/* Its argv, name, label and command are those of its last program. */
struct process {
	process_id parent; /* NO_ID for the root, and where it is unknown */
	thread_id first_thread;
	int64_t pid;
	string_id argv; /* this and the next two may be NO_ID */
	string_id name;
	string_id cwd;
	string_id label;
	string_id cgroup; /* NO_ID unless it was attached to */
	string_id host;	  /* NO_ID on this machine */
	uint32_t command; /* an index into the report's commands */
	uint32_t latest_pipe;
	span_id span; /* the last that it joined, or else the one that it was born in */
	span_id birth_span;
	uint32_t latest_membership; /* an index into the spans' memberships, or NO_ID */
	/* Its latest in `replaced`, or after programs_finish() its first; or NO_ID. */
	uint32_t replaced;
	thread_id killer;
	thread_id ender;
	thread_id reaper;  /* NO_ID if that was the recorder, or nobody */
	process_id daemon; /* that --also joined: itself or an ancestor; NO_ID in the job itself */

	bool seen_from_birth;
	bool has_execed;
	bool has_probe;
	bool has_final_usage;
	bool runqueue_is_partial;
	bool was_followed; /* by perf or BPF, from its birth until it exited */
	bool is_gone;
	bool chose_boot_end;
	bool is_remote_command; /* its parent is the ssh that ran it on its host */
	bool outlived_command;	/* so its end is only that of the remote command */

	int64_t start_ns;
	int64_t exit_ns; /* when it began to exit */
	int64_t reap_ns;
	int64_t end_ns; /* UNKNOWN if it outlived the recording */
	int64_t status;
	int64_t killed_ns; /* when it was first told to end, by the killer */
	int64_t ending_ns; /* when one of its threads, the ender, ended all the others */

	/* As reported. */
	int64_t on_cpu_ns;
	int64_t preempted_ns; /* with the queueing after those wake-ups that are on record */
	int64_t wake_count;
	int64_t boot_faults;
	int64_t fork_count;   /* calls of fork() itself, which copy page tables */
	int64_t fork_cost_ns; /* spent in them, on the CPU */

	/* As worked out by account(). */
	struct usage own;
	int64_t last_program_cpu_ns;
	int64_t unattributed_cpu_ns; /* of children that were not seen */
	int64_t uncertain_cpu_ns;    /* the part of its own that may have been such children's */
	int64_t runqueue_ns;
	int64_t peak_rss_bytes;
};

/* What was reported of a process, and is needed only until its accounts and its end are settled. */
struct readings {
	int64_t last_seen_ns;
	struct usage sampled;
	struct usage sampled_children;
	struct usage reaped;
	int64_t reaped_max_rss_bytes;
};

struct thread {
	process_id process;
	thread_id creator;
	string_id name; /* NO_ID except in a trace, or if a scan found it busy */
	string_id host; /* NO_ID except in a trace */
	int64_t tid;
	int64_t start_ns;
	int64_t end_ns;
	int64_t cpu_ns; /* by its last reading, if it has siblings and no switch records; or 0 */
};

struct pipe_end {
	int64_t inode;
	uint32_t earlier; /* the same process's previous pipe, or NO_ID */
	bool writes;
};

/* One that does not ask its target to end. */
struct sent_signal {
	int64_t time_ns;
	thread_id sender;
	thread_id target;
};

struct tree {
	struct strings *strings; /* borrowed */
	VECTOR(struct process) processes;
	VECTOR(struct readings) readings; /* by process, until timeline_finish() */
	struct unplaced *unplaced;	  /* by process, from then on; the timeline owns it */
	VECTOR(struct thread) threads;
	VECTOR(struct program) replaced; /* by an exec */
	VECTOR(struct pipe_end) pipes;
	VECTOR(struct sent_signal) signals;
	uint32_t tracks_in_order; /* so many of the first threads have the tracks 1, 2 and so on */
	struct paged_map thread_by_track; /* for the rest */
	process_id root;		  /* NO_ID if its start was lost */
};

void tree_init(struct tree *tree, struct strings *strings);
void tree_deinit(struct tree *tree);

/* Returns the thread that the event is about, or NO_ID. Events for unknown tracks are ignored. */
thread_id tree_add(struct tree *tree, const struct event *event);

/* NO_ID for a track that has not started. */
static inline thread_id tree_thread_of(const struct tree *tree, int64_t track)
{
	if (track > 0 && track <= tree->tracks_in_order)
		return (thread_id)(track - 1);
	return paged_map_get(&tree->thread_by_track, (uint64_t)track);
}

static inline struct process *tree_process_of(const struct tree *tree, thread_id thread)
{
	return &tree->processes.items[tree->threads.items[thread].process];
}

static inline struct readings *tree_readings_of(const struct tree *tree,
						const struct process *process)
{
	return &tree->readings.items[process - tree->processes.items];
}

static inline bool process_is_remote(const struct process *process)
{
	return process->host != NO_ID;
}

static inline bool process_is_of_daemon(const struct process *process)
{
	return process->daemon != NO_ID;
}

static inline bool process_is_unfinished(const struct process *process)
{
	return !is_known(process->end_ns) || process->outlived_command;
}

static inline const struct pipe_end *tree_pipe_at(const struct tree *tree, uint32_t index)
{
	return index == NO_ID ? NULL : &tree->pipes.items[index];
}

#define tree_for_each_pipe(end, tree, process)                                         \
	for (const struct pipe_end *(end) =                                            \
		     tree_pipe_at(tree, (tree)->processes.items[process].latest_pipe); \
	     (end); (end) = tree_pipe_at(tree, (end)->earlier))
