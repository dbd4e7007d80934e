/*
 * Calls that may wait, and the objects that they wait on. The probe includes this file too.
 * Recordings store these numbers, so add at the end.
 */
#pragma once

#include <stdint.h>

enum call {
	CALL_UNKNOWN,
#define CALL(constant, ...) CALL_##constant,
#include "model/calls.def"
#undef CALL
	CALL_END
};

enum call_outcome {
	OUTCOME_DONE,
	OUTCOME_TIMED_OUT,
	OUTCOME_INTERRUPTED,
	OUTCOME_FAILED,	     /* EAGAIN is among these */
	OUTCOME_END_OF_FILE, /* or the far end hung up */
	OUTCOME_PENDING,     /* it had not returned when the thread or the recording ended */
	OUTCOME_END
};

enum object_kind {
	OBJECT_UNKNOWN,
	OBJECT_FILE,
	OBJECT_FOLDER,
	OBJECT_DEVICE,
	OBJECT_TERMINAL,
	OBJECT_PIPE,
	OBJECT_FIFO,
	OBJECT_JOB_SLOTS, /* the pipe or FIFO of make's jobserver */
	OBJECT_UNIX,
	OBJECT_TCP,
	OBJECT_UDP,
	OBJECT_HOST,  /* a name that is looked up */
	OBJECT_FUTEX, /* a mutex, a condition or a semaphore */
	OBJECT_GIL,   /* Python's global interpreter lock */
	OBJECT_EVENTFD,
	OBJECT_TIMERFD,
	OBJECT_PIDFD,
	OBJECT_KIND_END
};

/* An object as the kernel knows it. Any number may be -1, for unknown. */
struct object_ref {
	int32_t kind;	/* enum object_kind */
	int32_t writes; /* 1 if this is the writing end of a pipe, or a wait for room in a socket */
	int64_t device; /* for a futex, the pid */
	int64_t inode;	/* for a futex, its address */
	int64_t size_bytes;
};
