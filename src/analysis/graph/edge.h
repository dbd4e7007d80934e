/* An edge of the activity graph: one lane could not go on before another had let it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A row of activities that follow each other: a thread, or an outermost slice of a trace. */
typedef uint32_t lane_id;

enum edge_kind {
	EDGE_SPAWN,	 /* from a creator to the start of what it made */
	EDGE_EXEC,	 /* from a new child to a parent that vfork or posix_spawn holds */
	EDGE_REAP,	 /* from a child's end to the thread that reaped it */
	EDGE_CHILD,	 /* from a child, by means unknown */
	EDGE_PARENT,	 /* from a parent, likewise */
	EDGE_SIBLING,	 /* from a thread of the same process, likewise */
	EDGE_PIPE,	 /* from the far end of a pipe */
	EDGE_PEER,	 /* from the holder of a lock, or of the far end of what was waited on */
	EDGE_SIGNAL,	 /* from whoever told the process to end */
	EDGE_NOTICE,	 /* from the sender of any other signal */
	EDGE_GROUP_EXIT, /* from the thread that ended its whole process */
	EDGE_WAKE_UP,	 /* from the waker that the kernel named */
	EDGE_BUSY,	 /* from a busy thread, in place of an idle waker */
	EDGE_REMOTE,	 /* from a command on another host */
	EDGE_REQUEST,	 /* from a daemon to its client, or back */
	EDGE_SCHEDULE,	 /* from the work that a scheduler had been waiting for */
	EDGE_ORDER,	 /* from a slice to one that followed it */
	EDGE_FLOW,	 /* from a slice to one that its trace says it led to */
	EDGE_KIND_COUNT
} __attribute__((packed));

/* Why an edge is believed to explain a wait. Where several could, the last in this list wins. */
enum evidence {
	EVIDENCE_NONE,	       /* the edge is a fact, but in itself explains no wait */
	EVIDENCE_ALIVE,	       /* the other was there, and nothing else could be awaited */
	EVIDENCE_ACTIVE,       /* it was at work */
	EVIDENCE_JUST_SPAWNED, /* the waiter had just made it */
	EVIDENCE_JUST_ENDED,
	EVIDENCE_AWAITED,  /* the waiter's own call tells what it was waiting for */
	EVIDENCE_SIGNAL,   /* which ends any activity, whatever that was for */
	EVIDENCE_EXIT,	   /* so does the end of the process, and more surely */
	EVIDENCE_KERNEL,   /* the kernel's own record of a wake-up or a birth */
	EVIDENCE_OVERRIDE, /* the provider knows that all the above mislead here */
} __attribute__((packed));

struct edge {
	int64_t from_ns; /* when `from` let it go on */
	int64_t to_ns;	 /* when it did */
	lane_id from;	 /* NO_ID for nothing in the job; `to` itself where a wait was its own */
	lane_id to;	 /* NO_ID for the end of the job */
	/*
	 * An indirect edge passes through a third lane, such as a scheduler, or through none. The
	 * time between its ends was spent there.
	 */
	lane_id via;
	bool is_indirect;
	bool is_inferred;
	enum edge_kind kind;
	enum evidence evidence;
};
