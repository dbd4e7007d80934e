/* Loads the programs in src/bpf, and reads what they report. They end with this process. */
#pragma once

#include "base/error.h"
#include "bpf/wire.h"
#include "capture/sources/proc/procfs.h"

/* Each is of use only with those before it. */
enum bpf_part {
	BPF_PART_JOB,	   /* forks, execs, exits and switches */
	BPF_PART_WAKERS,   /* when and by what each wait was ended */
	BPF_PART_LOOPBACK, /* wakers across local TCP and UDP */
	BPF_PART_FILTER,   /* picks the job's samples out of a CPU's */
	BPF_PART_FILES,	   /* the uses of files */
	BPF_PART_END
};

/* `record` starts with a struct kernel_head, and is valid only during the call. */
typedef void kernel_record_handler(void *context, struct bytes record);

struct bpf_plan {
	pid_t pid;    /* a child of ours, to be followed from its next exec; or 0 */
	int epoll_fd; /* is made to wake when the ring is filling up */
	kernel_record_handler *handler;
	void *context;
	const struct kernel_file_settings *files; /* read at the start; NULL leaves that part out */
	bool has_roots; /* it is to join processes that are running already */
};

struct bpf_session;

/* The error's `errnum` is EPERM if this process lacks the privilege, and only then. */
MUST_USE struct error *bpf_session_create(const struct bpf_plan *plan, struct bpf_session **result);
void bpf_session_destroy(struct bpf_session *session);

/* Has a process and its descendants join when tasks are next iterated. Returns 0 or an errno. */
int bpf_session_add_root(struct bpf_session *session, pid_t pid);
/*
 * Has each member's accounts reported. Appends, with repeats, the threads that join and those that
 * perf does not follow.
 */
MUST_USE struct error *bpf_session_iterate_tasks(struct bpf_session *session, pid_list *threads);

/* The first part that is left out, or BPF_PART_END; and why, if the kernel refused it. */
enum bpf_part bpf_session_refusal(const struct bpf_session *session, int *errnum);
/* A program for PERF_EVENT_IOC_SET_BPF, or 0 if it was refused. The session owns it. */
int bpf_session_sample_filter(const struct bpf_session *session);
void bpf_session_drain(struct bpf_session *session);
/* The records that were lost so far. */
int64_t bpf_session_lost(const struct bpf_session *session);
