/* Jobs in which it is known who waits for whom. */
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#define ROUNDS 50
#define BLOCK_SIZE 65536

static long long cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void burn(long long length_ns)
{
	for (long long end_ns = cpu_ns() + length_ns; cpu_ns() < end_ns;)
		continue;
}

/* One of a pipeline. Where its input is empty, it makes its own. */
static int stage(long long work_ns)
{
	static char block[BLOCK_SIZE];

	for (int i = 0; i < ROUNDS; i++) {
		size_t size = fread(block, 1, sizeof(block), stdin) ?: sizeof(block);

		burn(work_ns / ROUNDS);
		if (write(STDOUT_FILENO, block, size) < 0)
			return 1;
	}
	return 0;
}

/* These two talk over their standard input. */
static int server(long long work_ns)
{
	char byte;

	if (read(STDIN_FILENO, &byte, 1) != 1)
		return 1;
	burn(work_ns);
	return write(STDIN_FILENO, &byte, 1) != 1;
}

static int client(long long unused)
{
	char byte = 0;

	return write(STDIN_FILENO, &byte, 1) != 1 || read(STDIN_FILENO, &byte, 1) != 1;
}

static struct {
	pthread_mutex_t mutex;
	sem_t is_held;
	long long work_ns;
} shared = { PTHREAD_MUTEX_INITIALIZER };

static void *hold(void *unused)
{
	pthread_mutex_lock(&shared.mutex);
	sem_post(&shared.is_held);
	printf("%d\n", gettid());
	burn(shared.work_ns);
	pthread_mutex_unlock(&shared.mutex);
	pause();
	return NULL;
}

static void *spin(void *unused)
{
	burn(100 * shared.work_ns);
	return NULL;
}

/* Two threads hold a mutex in turn, and print their ids. A third is busy beside them. */
static int mutex(long long work_ns)
{
	pthread_t thread;

	shared.work_ns = work_ns / 2;
	sem_init(&shared.is_held, 0, 0);
	pthread_create(&thread, NULL, spin, NULL);
	for (int i = 0; i < 2; i++)
		pthread_create(&thread, NULL, hold, NULL);
	for (int i = 0; i < 2; i++)
		sem_wait(&shared.is_held);
	return pthread_mutex_lock(&shared.mutex);
}

/* Waits for a lock that it has left with its child, which then goes on living. */
static int file_lock(long long work_ns)
{
	int held = open("lock", O_CREAT | O_RDONLY, 0600), wanted = open("lock", O_RDONLY);

	if (flock(held, LOCK_EX))
		return 1;
	pid_t holder = fork();

	if (!holder) {
		burn(work_ns);
		close(held);
		pause();
	}
	close(held);
	return holder < 0 || flock(wanted, LOCK_EX) || kill(holder, SIGKILL);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int (*run)(long long work_ns);
	} jobs[] = {
		{ "stage", stage }, { "server", server },   { "client", client },
		{ "mutex", mutex }, { "flock", file_lock },
	};

	for (size_t i = 0; argc > 1 && i < sizeof(jobs) / sizeof(jobs[0]); i++)
		if (!strcmp(argv[1], jobs[i].name))
			return jobs[i].run(argc > 2 ? strtoll(argv[2], NULL, 10) * 1000000 : 0);
	return 2;
}
