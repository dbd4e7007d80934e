/* Jobs whose cost is known beforehand. The tests also build this statically, for musl and with
 * ASan. */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef OWN_ASAN_OPTIONS
const char *__asan_default_options(void)
{
	return "detect_leaks=1";
}
#endif

static long long now_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static long number(const char *text)
{
	return strtol(text, NULL, 10);
}

static void *burn_thread(void *milliseconds)
{
	while (now_ns(CLOCK_THREAD_CPUTIME_ID) < number(milliseconds) * 1000000LL)
		for (volatile int i = 0; i < 20000; i++)
			continue;
	return NULL;
}

/* burn MILLISECONDS [THREADS]: each thread uses that much CPU. */
static int burn(char **arguments)
{
	pthread_t threads[64];
	long count = arguments[1] ? number(arguments[1]) : 0;

	if (!count)
		burn_thread(arguments[0]);
	for (long i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, burn_thread, arguments[0]);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}

/* touch MEBIBYTES. A test breaks here, and expects to find one place. */
__attribute__((noinline)) static int touch(char **arguments)
{
	size_t size = ((size_t)number(arguments[0]) << 20) + 1;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(memory, size, MADV_NOHUGEPAGE);
	memset(memory, 1, size);
	return 0;
}

static int wait_for(pid_t child)
{
	int status = -1;

	waitpid(child, &status, 0);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

static pid_t start(const char *call, char **argv)
{
	pid_t child = -1;

	if (!strcmp(call, "posix_spawn"))
		return posix_spawnp(&child, argv[0], NULL, NULL, argv, environ) ? -1 : child;
	if (!strcmp(call, "vfork"))
		child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
	else
		child = fork();
	if (!child) {
		execvp(argv[0], argv);
		_exit(127);
	}
	return child;
}

static int by_value(const void *a, const void *b)
{
	long long left = *(const long long *)a, right = *(const long long *)b;

	return (left > right) - (left < right);
}

/* start MEBIBYTES COUNT CALL COMMAND...: prints the median latency of the call in nanoseconds. */
static int start_many(char **arguments)
{
	static long long latencies[100000];
	long count = number(arguments[1]);
	int code = touch(arguments);

	for (long i = 0; i < count; i++) {
		long long before = now_ns(CLOCK_MONOTONIC);
		pid_t child = start(arguments[2], arguments + 3);

		latencies[i] = now_ns(CLOCK_MONOTONIC) - before;
		code |= wait_for(child);
	}
	qsort(latencies, (size_t)count, sizeof(*latencies), by_value);
	printf("%lld\n", latencies[(count - 1) / 2]);
	return code;
}

/* system COUNT COMMAND: through system() and popen() in turn. */
static int system_many(char **arguments)
{
	int status = 0;

	for (long i = 0; i < number(arguments[0]); i++)
		status |= i % 2 ? pclose(popen(arguments[1], "r")) : system(arguments[1]);
	return status != 0;
}

/* chain DEPTH: so many processes, each the child of the last. */
static int chain(char **arguments)
{
	char depth[24];
	char *argv[] = { arguments[-2], "chain", depth, NULL };

	snprintf(depth, sizeof(depth), "%ld", number(arguments[0]) - 1);
	return number(depth) > 0 ? wait_for(start("posix_spawn", argv)) : 0;
}

struct worker {
	pthread_t thread;
	sem_t turn;
	struct worker *next;
};

static void *work_in_turn(void *context)
{
	struct worker *worker = context;

	for (int round = 0; round < 3; round++) {
		while (sem_wait(&worker->turn))
			;
		for (long long end = now_ns(CLOCK_THREAD_CPUTIME_ID) + 100000;
		     now_ns(CLOCK_THREAD_CPUTIME_ID) < end;)
			;
		sem_post(&worker->next->turn);
	}
	return NULL;
}

/* turns COUNT: so many threads work for 100 µs each in turn, three times round. */
static int take_turns(char **arguments)
{
	static struct worker workers[10000];
	long count = number(arguments[0]);
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 256 << 10);
	for (long i = 0; i < count; i++) {
		workers[i].next = &workers[(i + 1) % count];
		if (sem_init(&workers[i].turn, 0, 0) ||
		    pthread_create(&workers[i].thread, &attributes, work_in_turn, &workers[i]))
			return 1;
	}
	sem_post(&workers[0].turn);
	for (long i = 0; i < count; i++)
		pthread_join(workers[i].thread, NULL);
	return 0;
}

static void *exec_thread(void *argv)
{
	execvp(*(char **)argv, argv);
	return NULL;
}

/* thread-exec COMMAND...: execs from a thread that is not the first. */
static int thread_exec(char **arguments)
{
	pthread_t thread;

	pthread_create(&thread, NULL, exec_thread, arguments);
	pthread_join(thread, NULL);
	return 1;
}

/* errno: exits with 0 if the wrapped calls leave errno as libc does. */
static int check_errno(char **arguments)
{
	int wrong = 0;

	errno = EDOM;
	wrong |= wait_for(start("fork", (char *[]){ "/bin/true", NULL })) || errno != EDOM;
	wrong |= wait_for(start("vfork", (char *[]){ "/bin/true", NULL })) || errno != EDOM;
	wrong |= usleep(1) || errno != EDOM;
	wrong |= wait(NULL) != -1 || errno != ECHILD;
	wrong |= execl("/no/such/file", "x", NULL) != -1 || errno != ENOENT;
	wrong |= execle("/dev/null", "x", NULL, environ) != -1 || errno != EACCES;
	return wrong;
}

static int lock_memory(char **arguments)
{
	return mlockall(MCL_CURRENT) != 0;
}

static int print_euid(char **arguments)
{
	return printf("%u\n", geteuid()) < 0;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int (*run)(char **arguments);
	} jobs[] = {
		{ "burn", burn },
		{ "touch", touch },
		{ "start", start_many },
		{ "system", system_many },
		{ "thread-exec", thread_exec },
		{ "chain", chain },
		{ "turns", take_turns },
		{ "errno", check_errno },
		{ "euid", print_euid },
		{ "mlockall", lock_memory },
	};

	for (size_t i = 0; argc > 1 && i < sizeof(jobs) / sizeof(jobs[0]); i++)
		if (!strcmp(argv[1], jobs[i].name))
			return jobs[i].run(argv + 2);
	return 2;
}
