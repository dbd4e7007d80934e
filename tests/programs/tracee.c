/* A static program that makes processes and threads in the ways that are hardest on a tracer. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define THREADS 4

static char *self;
static long count;

static void run_in_threads(void *(*work)(void *), pthread_t *threads)
{
	for (long i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, work, (void *)i);
}

/* Child N exits with N. */
static void *spawn_children(void *thread)
{
	for (long i = 0; i < count; i++) {
		char number[24], *argv[] = { self, "exit", number, NULL };
		pid_t child = -1;

		snprintf(number, sizeof(number), "%ld", (long)thread * count + i);
		if (i % 2) {
			posix_spawnp(&child, self, NULL, NULL, argv, environ);
		} else if (!(child = fork())) {
			execvp(self, argv);
			_exit(255);
		}
		waitpid(child, NULL, 0);
	}
	return NULL;
}

/* spawn COUNT: each thread starts that many children, as a Go program would. */
static int spawn(void)
{
	pthread_t threads[THREADS];

	run_in_threads(spawn_children, threads);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}

static void *exec_or_fork(void *thread)
{
	char number[24];

	snprintf(number, sizeof(number), "%ld", count - 1);
	if ((long)thread == THREADS - 1)
		execlp(self, self, "reexec", number, NULL);
	if (!fork())
		_exit(0);
	pause();
	return NULL;
}

/* reexec COUNT: that many times, one thread execs while the others fork. It ends with 7. */
static int reexec(void)
{
	pthread_t threads[THREADS];

	if (!count) {
		while (wait(NULL) > 0)
			continue;
		return 7;
	}
	run_in_threads(exec_or_fork, threads);
	if (count % 2)
		pthread_exit(NULL);
	return pause();
}

/* burn MILLISECONDS */
static int burn(void)
{
	while (clock() < count * (CLOCKS_PER_SEC / 1000))
		for (volatile int i = 0; i < 20000; i++)
			continue;
	return 0;
}

/* adopt MILLISECONDS: reaps an orphan that burns so long, as a container's init would. */
static int adopt(void)
{
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	if (!fork())
		_exit(fork() ? 0 : burn());
	while (wait(NULL) > 0)
		continue;
	return 0;
}

/* sibling MILLISECONDS: a child makes a sibling that burns so long, as runc does. */
static int sibling(void)
{
	if (!fork())
		_exit(syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0) ? 0 : burn());
	while (wait(NULL) > 0)
		continue;
	return 0;
}

static _Thread_local volatile long received;
static atomic_bool should_end;

static void receive(int signal)
{
	received++;
}

static void *raise_signals(void *unused)
{
	long sent = 0;

	for (; !should_end; sent++)
		raise(SIGUSR1);
	return (void *)(sent - received);
}

/* signals: each thread signals itself until standard input ends. Prints how many were lost. */
static int signals(void)
{
	pthread_t threads[THREADS];
	long lost = 0;

	signal(SIGUSR1, receive);
	run_in_threads(raise_signals, threads);
	printf("%d\n", getpid());
	fflush(stdout);
	getchar();
	should_end = 1;
	for (int i = 0; i < THREADS; i++) {
		void *result;

		pthread_join(threads[i], &result);
		lost += (long)result;
	}
	return printf("lost %ld\n", lost) < 0;
}

/* exit CODE */
static int exit_with(void)
{
	return (int)count;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int (*run)(void);
	} jobs[] = {
		{ "spawn", spawn },	{ "reexec", reexec },	{ "adopt", adopt },
		{ "sibling", sibling }, { "signals", signals }, { "exit", exit_with },
	};

	self = argv[0];
	count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	for (size_t i = 0; argc > 1 && i < sizeof(jobs) / sizeof(jobs[0]); i++)
		if (!strcmp(argv[1], jobs[i].name))
			return jobs[i].run();
	return 2;
}
