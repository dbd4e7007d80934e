/* A thread that the tracer follows, and what can be read of it while it is held. */
#pragma once

#include <sys/resource.h>

#include "capture/sources/proc/procfs.h"
#include "capture/sources/ptrace/message.h"

struct tracee {
	pid_t tid;
	pid_t pid; /* 0 until its fork has been reported */
	int64_t born_ns;
	int held_by_signal; /* that of its first stop, if it had to wait there */
	bool stops_at_exit;
	bool is_stopped;

	/* The rest is kept by a process's first thread. */
	pid_t parent;
	bool has_children;
	bool has_had_threads;
	bool has_execed;
	int64_t inherited_peak_bytes; /* ru_maxrss survives exec */
	int64_t peak_rss_bytes;
	struct wire_pipes pipes_at_exit;
	int64_t runqueue_ns; /* of the threads that have ended; UNKNOWN if one could not be read */
	int64_t first_thread_runqueue_ns;
};

/* Free it with free(). */
struct tracee *tracee_create(pid_t tid);

/*
 * At the stop after an exec. Fills in the message, and replaces `text` with its text. Appends
 * the variables with secret names to `secrets`.
 */
void tracee_read_program(struct tracee *process, const struct rusage *rusage,
			 struct tracer_message *message, struct buffer *text,
			 struct buffer *secrets);
/* Another thread called that exec, and the first has vanished unreported. */
void tracee_note_takeover(struct tracee *process);
/* Whether a stop before its exit would tell something that its zombie cannot. */
bool tracee_needs_exit_stop(const struct tracee *process);
void tracee_read_before_exit(struct tracee *thread);

/* For each of its threads, as a zombie. */
void tracee_add_runqueue(struct tracee *process, pid_t tid);
/* The first fills in `exit` from a zombie. The second adds the usage that reaping it gave. */
void tracee_read_zombie(const struct tracee *process, bool is_orphan, struct tracer_exit *exit);
void tracee_apply_rusage(const struct tracee *process, const struct rusage *rusage,
			 struct tracer_exit *exit);
