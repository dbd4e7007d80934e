/*
 * Times the calls that may wait. A wrapper reads the clock on each side of its call, and adds the
 * call to one of its thread's slots. Only when a slot is sent is its object looked at, so the cost
 * follows the time that the calls took, and not their number.
 *
 * A wrapper reads what its caller's pointers point to only if the call has shown them to be valid.
 */
#pragma once

#include <sys/stat.h>

#include "model/call.h"
#include "probe/probe.h"

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
/* A call that took this long has probably waited. */
#define LONG_CALL_NS MILLISECOND
/* A thread can spend this long in calls only 200 times a second, so that needs no other limit. */
#define FULL_SLOT_NS (5 * MILLISECOND)

/* Any other model of TLS may allocate. Each byte comes out of every thread's stack. */
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* What a call was made on, and so which fields of a timed_call describe it. */
enum operand {
	OPERAND_NONE,
	OPERAND_DESCRIPTOR, /* `fd` */
	OPERAND_ADDRESS,    /* `fd` is being connected to `pointer`, of `size` bytes */
	OPERAND_PATH,	    /* `pointer`, which may be NULL, from the folder `fd` */
	OPERAND_OPENED,	    /* `pointer` was opened as `fd` */
	OPERAND_LISTING,    /* the folder `fd` */
	OPERAND_HOST,	    /* `pointer` */
	OPERAND_FUTEX,	    /* `pointer` */
	OPERAND_GIL,	    /* `pointer` */
};

enum sending {
	SEND_ALONE_IF_LONG,
	SEND_ADDED_UP, /* its own length says nothing, as it cannot wait or is one of a series */
	SEND_AT_ONCE,  /* it matters however short it is */
};

struct timed_call {
	enum call call;
	enum call_outcome outcome;
	enum operand operand;
	int fd;
	const void *pointer;
	uint32_t size;
	bool writes;
	enum sending sending;
	int64_t bytes;
	int64_t began_ns;
	int64_t ended_ns;
};

/* clock.c */
extern __attribute__((visibility("hidden"))) bool timing_has_started;
int64_t timing_now(void);

/* storage.c */
/* Whether the thread's storage was laid out by the loader. That of a raw clone() need not be. */
bool has_our_storage(void);

/* Ask before touching a THREAD_LOCAL. */
static inline bool timing_is_on(void)
{
	return timing_has_started && has_our_storage();
}

/* allowance.c */
/* Whether the thread can afford one more system call of ours. */
bool timing_may_check(int64_t now_ns);
/* Whether calls that took this long may be sent. Short ones take from the allowance. */
bool timing_may_send_calls(int64_t total_ns, int64_t now_ns);
bool timing_may_send_file(int64_t now_ns);
void allowance_forget(void);

/* slots.c */
/* The time, or 0 if the call is not to be timed. */
int64_t timing_begin(void);
/* For a call that reads or writes `fd`, which tells what the last epoll was for. */
int64_t timing_begin_on(int fd, bool writes);
void timing_add(const struct timed_call *call);
/* The same for a call that has just returned, whose `ended_ns` is filled in. */
void timing_end(struct timed_call *call);
/* Uncounts a call that was added a moment ago, unless it has been sent. */
void timing_take_back(const struct timed_call *call);
/* `fd` now stands for another object. */
void timing_note_descriptor(int fd, bool is_file);
pid_t timing_tid(void);

/* Reads errno if `result` is negative. */
static inline enum call_outcome outcome_of(long result)
{
	if (result >= 0)
		return OUTCOME_DONE;
	if (errno == ETIMEDOUT)
		return OUTCOME_TIMED_OUT;
	return errno == EINTR ? OUTCOME_INTERRUPTED : OUTCOME_FAILED;
}

/* describe.c */
#define LONGEST_NAME 512 /* it is put on the stack, which may be a signal handler's */
/* Fills in the object of a message, and gives the size of its name. See WIRE_CALLS. */
size_t describe_operand(const struct timed_call *call, bool paths_vary,
			struct wire_message *message, char name[LONGEST_NAME]);
void describe_note_listener(int fd);
/* Gives its size, which leaves room for a NUL; 0 if it is unknown or does not fit. */
size_t describe_absolute_path(int folder, const char *path, char name[LONGEST_NAME]);
/* As `st_dev` has it. */
int64_t describe_device(const struct statx *status);
/* -1 for a descriptor of any other kind. */
int64_t describe_pipe_inode(int fd);

/* poll.c */
/* Adds the thread's last epoll, if that is still to be done. `fd` may be -1. */
void poll_settle(int fd, bool writes);
void poll_note_connecting(int fd);
void poll_forget(void);

/* threads.c */
struct wake {
	int64_t time_ns;
	pid_t tid; /* 0 if there was none */
};

/* A key is an address or a descriptor. */
void wake_stamp(uintptr_t key);
struct wake wake_during(uintptr_t key, const struct timed_call *call);
/* Where Python keeps its runtime, if `address` is in there; else NULL. */
const void *python_runtime_around(const void *address);

/*
 * Defines timed_NAME(), in which `next` is the definition that it hides. Its parameters need only
 * be passed as the real ones are. It is exported by one of the macros below.
 */
#define DEFINE_WRAPPER(type, name, parameters, ...)                                 \
	EXPORT_AS_VERSIONED("timed_" #name, #name WRAPPER_VERSION)                  \
	static __attribute__((used)) type timed_##name parameters                   \
	{                                                                           \
		static void *found;                                                 \
		__typeof__(&timed_##name) next = found ?: next_find(&found, #name); \
                                                                                    \
		__VA_ARGS__                                                         \
	}

/* Defines libc_NAME(), for our own use. To link against it would cost each process a look-up. */
#define DEFINE_IMPORT(type, name, parameters, arguments)                           \
	static type libc_##name parameters                                         \
	{                                                                          \
		static void *found;                                                \
		__typeof__(&libc_##name) next = found ?: next_find(&found, #name); \
                                                                                   \
		return next arguments;                                             \
	}

/* `begin` gives `began_ns`. Unless that is 0, the rest is run after the call, and can also use
 * `result`. */
#define DEFINE_TIMED(type, name, parameters, arguments, begin, ...) \
	DEFINE_WRAPPER(type, name, parameters, {                    \
		int64_t began_ns = begin;                           \
                                                                    \
		if (!began_ns)                                      \
			return next arguments;                      \
		type result = next arguments;                       \
                                                                    \
		__VA_ARGS__;                                        \
		return result;                                      \
	})

#define EXPORT_WRAPPER(name) EXPORT_ENTRY(#name, "timed_" #name)

/*
 * For a function that some glibc lacks: a program that tests for it must not find ours. With one @,
 * only a caller that asks for this very version does. See versions.map.
 */
#define EXPORT_VERSION(name, tag, version) \
	EXPORT_VERSIONED_ENTRY(#name, #tag, version, "timed_" #name)
#define EXPORT_SINCE(name, minor) EXPORT_VERSION(name, minor, "@GLIBC_2." #minor)

#define TIMED(type, name, ...) DEFINE_TIMED(type, name, __VA_ARGS__) EXPORT_WRAPPER(name)
#define TIMED_SINCE(minor, type, name, ...) \
	DEFINE_TIMED(type, name, __VA_ARGS__) EXPORT_SINCE(name, minor)
