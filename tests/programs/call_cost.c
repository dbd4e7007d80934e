/*
 * call_cost CALL: prints the CPU time of a call that does not wait, in nanoseconds: as libc has it,
 * and then through whatever is preloaded. The two take turns, so that load affects both alike.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define TURNS 20
#define CALLS_IN_A_TURN 2000

static int zero;
static void *libc;
static __typeof__(&open) libc_open;
static __typeof__(&statx) libc_statx;
static char byte;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;

#define DEFINE_CALL(name, failure)                      \
	static int call_##name(void *address)           \
	{                                               \
		__typeof__(&(name)) function = address; \
                                                        \
		return failure;                         \
	}

/* To follow files, the probe has to ask which one was opened. So libc's turn asks too. */
static int identify(int fd, __typeof__(&open) opener)
{
	struct statx status;

	if (opener == libc_open)
		libc_statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC,
			   STATX_BASIC_STATS | STATX_BTIME, &status);
	return fd;
}

DEFINE_CALL(read, function(zero, &byte, 1) != 1)
DEFINE_CALL(poll, function(&(struct pollfd){ zero, POLLIN }, 1, 0) != 1)
DEFINE_CALL(access, function("/etc/passwd", F_OK))
DEFINE_CALL(open, close(identify(function("/etc/passwd", O_RDONLY), function)))
DEFINE_CALL(close, function(1000) != -1)
DEFINE_CALL(pthread_mutex_lock, function(&mutex) || pthread_mutex_unlock(&mutex))
DEFINE_CALL(pthread_cond_signal, function(&condition))

static void *do_nothing(void *unused)
{
	return NULL;
}

static double cpu_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static int measure(const char *name, int (*call)(void *address))
{
	void *addresses[] = { dlsym(libc, name), dlsym(RTLD_DEFAULT, name) };
	double totals_ns[2] = { 0 };

	for (int turn = 0; turn < 2 * TURNS; turn++) {
		double began_ns = cpu_ns();

		for (int i = 0; i < CALLS_IN_A_TURN; i++)
			if (call(addresses[turn % 2]))
				return 1;
		totals_ns[turn % 2] += cpu_ns() - began_ns;
	}
	printf("%.1f %.1f\n", totals_ns[0] / (TURNS * CALLS_IN_A_TURN),
	       totals_ns[1] / (TURNS * CALLS_IN_A_TURN));
	return 0;
}

int main(int argc, char **argv)
{
#define CALL(name)                 \
	{                          \
#name, call_##name \
	}
	static const struct {
		const char *name;
		int (*call)(void *address);
	} calls[] = { CALL(read),
		      CALL(poll),
		      CALL(access),
		      CALL(open),
		      CALL(close),
		      CALL(pthread_mutex_lock),
		      CALL(pthread_cond_signal) };
	pthread_t thread;

	/* Wakers are stamped only in a process that has had threads. */
	if (argc != 2 || pthread_create(&thread, NULL, do_nothing, NULL) ||
	    pthread_join(thread, NULL))
		return 1;
	libc = dlopen(LIBC_SO, RTLD_LAZY);
	libc_open = dlsym(libc, "open");
	libc_statx = dlsym(libc, "statx");
	zero = open("/dev/zero", O_RDONLY);
	for (size_t i = 0; i < sizeof(calls) / sizeof(*calls); i++)
		if (!strcmp(argv[1], calls[i].name))
			return measure(calls[i].name, calls[i].call);
	return 1;
}
