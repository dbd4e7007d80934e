/* Times the waits of one thread for another, and stamps the calls that end them. */
#include <linux/futex.h>
#include <pthread.h>

#include "probe/calls/calls.h"

/* `error` is an error number, as the pthread functions give it. */
static void end_wait(enum call kind, const void *address, int error, int64_t began_ns)
{
	struct timed_call call = { kind, .operand = OPERAND_FUTEX, .pointer = address,
				   .began_ns = began_ns };
	const void *runtime = kind == CALL_CONDITION || kind == CALL_MUTEX
				      ? python_runtime_around(address)
				      : NULL;

	/* A thread waits for the GIL in a series of short timeouts. */
	if (runtime) {
		call.call = CALL_CONDITION;
		call.operand = OPERAND_GIL;
		call.pointer = runtime;
		call.sending = SEND_ADDED_UP;
	} else if (error == ETIMEDOUT) {
		call.outcome = OUTCOME_TIMED_OUT;
	} else if (error > 0) {
		call.outcome = error == EINTR ? OUTCOME_INTERRUPTED : OUTCOME_FAILED;
	}
	timing_end(&call);
}

/*
 * The futex of a mutex is 0 while it is free, and 2 or negative while a thread waits for it. To
 * look costs less than pthread_mutex_trylock(), and hides no order of locking from a sanitizer.
 */
static int futex_of(const void *mutex)
{
	return timing_is_on()
		       ? __atomic_load_n((const int *)mutex + !libc_is_gnu(), __ATOMIC_RELAXED)
		       : 0;
}

/* A thread that takes a recursive mutex again does not wait. */
static int64_t begin_lock(const pthread_mutex_t *mutex)
{
	if (!futex_of(mutex) || !channel_is_open() ||
	    (libc_is_gnu() && mutex->__data.__owner == timing_tid()))
		return 0;
	return timing_begin();
}

static bool has_waiters(const void *mutex)
{
	int futex = futex_of(mutex);

	return futex == 2 || futex < 0;
}

#define LOCKS begin_lock(mutex), end_wait(CALL_MUTEX, mutex, result, began_ns)
#define AWAITS(call, address) timing_begin(), end_wait(call, address, result, began_ns)
#define TAKES timing_begin(), end_wait(CALL_SEMAPHORE, semaphore, result ? errno : 0, began_ns)

#define DEFINE_WAKER(name, has_effect)                  \
	DEFINE_WRAPPER(int, name, (void *address), {    \
		if (has_effect)                         \
			wake_stamp((uintptr_t)address); \
		return next(address);                   \
	})

/* clang-format off */
TIMED(int, pthread_mutex_lock, (void *mutex), (mutex), LOCKS)
TIMED(int, pthread_mutex_timedlock, (void *mutex, const void *time), (mutex, time), LOCKS)
DEFINE_WAKER(pthread_mutex_unlock, has_waiters(address))
EXPORT_WRAPPER(pthread_mutex_unlock)

DEFINE_TIMED(int, pthread_cond_wait, (void *condition, void *mutex), (condition, mutex),
	     timing_begin(), end_wait(CALL_CONDITION, condition, result, began_ns))
DEFINE_TIMED(int, pthread_cond_timedwait, (void *condition, void *mutex, const void *time),
	     (condition, mutex, time),
	     timing_begin(), end_wait(CALL_CONDITION, condition, result, began_ns))
DEFINE_WAKER(pthread_cond_signal, true)
DEFINE_WAKER(pthread_cond_broadcast, true)

#ifdef __x86_64__
/* The old versions work on a condition of another layout, and are passed on untimed. */
#define EXPORT_CONDITION(name) \
	EXPORT_VERSION(name, new, "@@GLIBC_2.3.2") \
	static __attribute__((used)) int wrapped_old_##name(void *condition, void *mutex, \
							    const void *time) \
	{ \
		static void *found; \
		\
		found = found ?: next_old_definition(#name); \
		return ((__typeof__(&wrapped_old_##name))found)(condition, mutex, time); \
	} \
	EXPORT_VERSIONED_ENTRY(#name, "old", "@GLIBC_2.2.5", "wrapped_old_" #name)
#else
#define EXPORT_CONDITION EXPORT_WRAPPER
#endif
EXPORT_CONDITION(pthread_cond_wait)
EXPORT_CONDITION(pthread_cond_timedwait)
EXPORT_CONDITION(pthread_cond_signal)
EXPORT_CONDITION(pthread_cond_broadcast)
TIMED_SINCE(30, int, pthread_cond_clockwait,
	    (void *condition, void *mutex, clockid_t clock, const void *time),
	    (condition, mutex, clock, time), AWAITS(CALL_CONDITION, condition))
EXPORT_SINCE(pthread_cond_clockwait, 34)

/* The last thread to arrive is the one that ends the wait. */
TIMED(int, pthread_barrier_wait, (void *barrier), (barrier),
      (wake_stamp((uintptr_t)barrier), timing_begin()),
      end_wait(CALL_CONDITION, barrier, result, began_ns))

TIMED(int, sem_wait, (void *semaphore), (semaphore), TAKES)
TIMED(int, sem_timedwait, (void *semaphore, const void *time), (semaphore, time), TAKES)
TIMED_SINCE(30, int, sem_clockwait, (void *semaphore, clockid_t clock, const void *time),
	    (semaphore, clock, time), TAKES)
EXPORT_SINCE(sem_clockwait, 34)
DEFINE_WAKER(sem_post, true)
EXPORT_WRAPPER(sem_post)

/* A thread stamps its own handle as it ends. */
TIMED(int, pthread_join, (void *handle, void *value), (handle, value), AWAITS(CALL_JOIN, handle))
TIMED(int, pthread_timedjoin_np, (void *handle, void *value, const void *time),
      (handle, value, time), AWAITS(CALL_JOIN, handle))

/* These got a second version when they moved from libpthread into libc. */
EXPORT_SINCE(pthread_mutex_timedlock, 34)
EXPORT_SINCE(pthread_barrier_wait, 34)
EXPORT_SINCE(sem_wait, 34)
EXPORT_SINCE(sem_timedwait, 34)
EXPORT_SINCE(sem_post, 34)
EXPORT_SINCE(pthread_join, 34)
EXPORT_SINCE(pthread_timedjoin_np, 34)

TIMED(int, sched_yield, (void), (), timing_begin(),
      timing_end(&(struct timed_call){ CALL_YIELD, .sending = SEND_ADDED_UP, .began_ns = began_ns }))
/* clang-format on */

long timed_futex_call(const long *arguments, system_caller *call)
{
	int command = (int)arguments[1] & FUTEX_CMD_MASK;
	int64_t began_ns =
		command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET ? timing_begin() : 0;

	if (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET)
		wake_stamp((uintptr_t)arguments[0]);
	long result = call(SYS_futex, arguments);

	/* EAGAIN means that what it would have waited for has happened. */
	if (began_ns)
		end_wait(CALL_FUTEX, (const void *)arguments[0],
			 result < 0 && errno != EAGAIN ? errno : 0, began_ns);
	return result;
}
