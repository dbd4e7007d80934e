/* Reports the start and the end of each thread, and keeps track of which one woke which. */
#include <pthread.h>
#include <sys/mman.h>

#include "probe/calls/calls.h"

#define STAMP_BITS 6
#define LAUNCHES 192
/* glibc allocates memory for a thread's value of any later key. */
#define KEYS_IN_PLACE 32

typedef void *thread_routine(void *argument);

/* What a thread has to know when it starts. */
struct launch {
	thread_routine *_Atomic routine; /* NULL while this is free */
	void *argument;
	int64_t began_ns;
	pid_t creator;
};

struct stamp {
	int64_t time_ns;
	pid_t tid;
	uint32_t key;
};

/* Mapped at the first pthread_create(), so that a process with one thread pays nothing for it. */
static struct threads {
	struct stamp stamps[1 << STAMP_BITS][2];
	struct launch launches[LAUNCHES];
	struct symbol python_runtime;
	pthread_key_t end_key; /* its destructor tells us that a thread is ending */
	bool has_end_key;
} * _Atomic threads;

/* The one that has this key, or else the older of the two places that it could have. */
static struct stamp *stamp_for(uintptr_t key)
{
	struct stamp *pair =
		threads->stamps[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - STAMP_BITS)];

	if (pair[0].key == (uint32_t)key || pair[1].key == (uint32_t)key)
		return &pair[pair[0].key != (uint32_t)key];
	return &pair[pair[1].time_ns < pair[0].time_ns];
}

/* It comes before the call that wakes, as the waiter may be running before that returns. */
void wake_stamp(uintptr_t key)
{
	if (threads && timing_is_on() && channel_is_open())
		*stamp_for(key) = (struct stamp){ timing_now(), timing_tid(), (uint32_t)key };
}

struct wake wake_during(uintptr_t key, const struct timed_call *call)
{
	struct stamp stamp = threads ? *stamp_for(key) : (struct stamp){ 0 };
	bool is_cause = call->outcome == OUTCOME_DONE && stamp.key == (uint32_t)key &&
			stamp.time_ns > call->began_ns && stamp.time_ns <= call->ended_ns;

	return (struct wake){ stamp.time_ns, is_cause ? stamp.tid : 0 };
}

const void *python_runtime_around(const void *address)
{
	struct symbol runtime = threads ? threads->python_runtime : (struct symbol){ 0 };

	return (uintptr_t)address - (uintptr_t)runtime.address < runtime.size ? runtime.address
									      : NULL;
}

DEFINE_IMPORT(void *, pthread_self, (void), ())
DEFINE_IMPORT(int, pthread_key_create, (pthread_key_t * key, void (*destroy)(void *)),
	      (key, destroy))
DEFINE_IMPORT(int, pthread_setspecific, (pthread_key_t key, const void *value), (key, value))

static void end_thread(void *unused)
{
	struct wire_message message;

	if (!channel_is_open())
		return;
	timing_flush();
	message_init(&message, WIRE_THREAD_END);
	message_send(&message, NULL, NULL);
	wake_stamp((uintptr_t)libc_pthread_self());
}

static __attribute__((noinline)) void report_thread(pid_t creator, int64_t began_ns)
{
	struct wire_message message;

	if (!channel_is_open())
		return;
	message_init(&message, WIRE_THREAD_START);
	message.thread.creator = creator;
	message.thread.age_ns = message.time_ns - began_ns;
	message_send(&message, NULL, NULL);
	libc_pthread_setspecific(threads->end_key, threads);
}

/* It ends in a jump, and so leaves no frame on the thread's stack. */
static void *begin_thread(void *context)
{
	struct launch *launch = context;
	void *argument = launch->argument;
	int64_t began_ns = launch->began_ns;
	pid_t creator = launch->creator;
	thread_routine *routine = atomic_exchange(&launch->routine, NULL);

	report_thread(creator, began_ns);
	return routine(argument);
}

static void map_threads(void)
{
	long address = sys(mmap, 0, sizeof(struct threads), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1);
	struct threads *fresh = (struct threads *)address, *none = NULL;

	if (address < 0)
		return;
	fresh->python_runtime = loaded_variable("_PyRuntime");
	fresh->has_end_key = !libc_pthread_key_create(&fresh->end_key, end_thread) &&
			     (fresh->end_key < KEYS_IN_PLACE || !libc_is_gnu());
	if (!atomic_compare_exchange_strong(&threads, &none, fresh))
		sys(munmap, fresh, sizeof(*fresh));
}

/* NULL if this thread is to be left to the scans. */
static struct launch *claim_launch(thread_routine *routine, void *argument)
{
	int64_t began_ns = timing_begin();

	if (began_ns && !threads)
		map_threads();
	/* The leak checker must see the thread's real argument. */
	if (!began_ns || !threads || !threads->has_end_key || !routine || __asan_init ||
	    !timing_may_send())
		return NULL;
	for (struct launch *launch = threads->launches; launch < threads->launches + LAUNCHES;
	     launch++) {
		thread_routine *none = NULL;

		if (!atomic_compare_exchange_strong(&launch->routine, &none, routine))
			continue;
		launch->argument = argument;
		launch->began_ns = began_ns;
		launch->creator = timing_tid();
		return launch;
	}
	return NULL;
}

DEFINE_WRAPPER(int, pthread_create,
	       (void *handle, const void *attributes, thread_routine *routine, void *argument), {
		       struct launch *launch = claim_launch(routine, argument);

		       if (!launch)
			       return next(handle, attributes, routine, argument);
		       int error = next(handle, attributes, begin_thread, launch);

		       if (error)
			       launch->routine = NULL;
		       return error;
	       })
EXPORT_WRAPPER(pthread_create)
EXPORT_SINCE(pthread_create, 34)
