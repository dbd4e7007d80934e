/* Makes the calls that the probe times. Each argument names one of the scenes below. */
#include <arpa/inet.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define WAIT_MS 25
#define ROUND_TRIPS 2900
#define FUTEX_WAIT_PRIVATE 128
#define FUTEX_WAKE_PRIVATE 129

/* Prints what a call gave, and errno, which is set beforehand to what no call gives. */
#define SHOW(call) (errno = EDOM, show(#call, (long)(call)))

static pid_t main_pid;
static int ends[2], counter, word;
static char byte;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static sem_t semaphore;

static void show(const char *call, long result)
{
	printf("%s = %ld, %d\n", call, result, errno);
}

/* Until the main thread has been asleep for WAIT_MS, however loaded the machine is. */
static void let_it_wait(void)
{
	char path[32], state = 0;

	snprintf(path, sizeof(path), "/proc/%d/stat", main_pid);
	while (state != 'S') {
		FILE *file = fopen(path, "r");

		usleep(500);
		if (!file || fscanf(file, "%*d %*s %c", &state) != 1)
			abort();
		fclose(file);
	}
	usleep(WAIT_MS * 1000);
}

#define WAKER(name, ...)                \
	static void *name(void *unused) \
	{                               \
		let_it_wait();          \
		__VA_ARGS__;            \
		return NULL;            \
	}

WAKER(write_byte, (void)!write(ends[1], "x", 1))
WAKER(count_one, eventfd_write(counter, 1))
WAKER(post, sem_post(&semaphore))
WAKER(signal_condition, pthread_cond_signal(&condition))
WAKER(wake_word, syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1))
WAKER(close_end, close(ends[1]))
WAKER(open_fifo, close(open("fifo", O_WRONLY)))
WAKER(just_end, (void)0)

static void *hold_mutex(void *unused)
{
	pthread_mutex_lock(&mutex);
	__atomic_store_n(&word, 1, __ATOMIC_SEQ_CST);
	let_it_wait();
	pthread_mutex_unlock(&mutex);
	return NULL;
}

static pthread_t start(void *(*routine)(void *))
{
	pthread_t thread;

	pthread_create(&thread, NULL, routine, NULL);
	return thread;
}

#define WOKEN_BY(routine, call)                    \
	do {                                       \
		pthread_t thread = start(routine); \
		SHOW(call);                        \
		pthread_join(thread, NULL);        \
	} while (0)

static struct timespec *soon(struct timespec *time)
{
	clock_gettime(CLOCK_REALTIME, time);
	time->tv_nsec += WAIT_MS * 1000000L;
	time->tv_sec += time->tv_nsec / 1000000000;
	time->tv_nsec %= 1000000000;
	return time;
}

static void threads(void)
{
	struct timespec time;

	sem_init(&semaphore, 0, 0);
	WOKEN_BY(post, sem_wait(&semaphore));
	SHOW(sem_timedwait(&semaphore, soon(&time)));
	pthread_mutex_lock(&mutex);
	WOKEN_BY(signal_condition, pthread_cond_wait(&condition, &mutex));
	SHOW(pthread_cond_timedwait(&condition, &mutex, soon(&time)));
	pthread_mutex_unlock(&mutex);
	WOKEN_BY(wake_word, syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL));
	pthread_t holder = start(hold_mutex);

	while (!__atomic_load_n(&word, __ATOMIC_SEQ_CST))
		continue;
	SHOW(pthread_mutex_lock(&mutex));
	pthread_mutex_unlock(&mutex);
	pthread_join(holder, NULL);
	SHOW(pthread_join(start(just_end), NULL));
}

static void descriptors(void)
{
	int epoll = epoll_create1(0);
	struct epoll_event event = { EPOLLIN };
	fd_set set;

	SHOW(pipe(ends));
	struct pollfd watched = { ends[0], POLLIN };

	WOKEN_BY(write_byte, read(ends[0], &byte, 1));
	SHOW(poll(&watched, 1, WAIT_MS));
	FD_ZERO(&set);
	FD_SET(ends[0], &set);
	SHOW(select(ends[0] + 1, &set, NULL, NULL, &(struct timeval){ 0, WAIT_MS * 1000L }));
	WOKEN_BY(close_end, poll(&watched, 1, -1));
	counter = eventfd(0, 0);
	epoll_ctl(epoll, EPOLL_CTL_ADD, counter, &event);
	SHOW(epoll_wait(epoll, &event, 1, WAIT_MS));
	WOKEN_BY(count_one, epoll_wait(epoll, &event, 1, -1) + read(counter, &event, 8));
	SHOW(poll(NULL, 0, WAIT_MS));
	mkfifo("fifo", 0600);
	WOKEN_BY(open_fifo, open("fifo", O_RDONLY) > 0);
}

/* The server answers late once, and then at once until the client has had enough. */
static void converse(struct sockaddr *address, socklen_t size)
{
	int listener = socket(address->sa_family, SOCK_STREAM, 0);
	int fd = socket(address->sa_family, SOCK_STREAM, 0);

	if (bind(listener, address, size) || listen(listener, 1) ||
	    getsockname(listener, address, &size))
		abort();
	if (!fork()) {
		fd = accept(listener, NULL, NULL);
		for (int i = 0; i < ROUND_TRIPS && read(fd, &byte, 1) == 1; i++) {
			if (!i)
				let_it_wait();
			send(fd, &byte, 1, 0);
		}
		_exit(read(fd, &byte, 1) != 1);
	}
	SHOW(connect(fd, address, size));
	for (int i = 0; i < ROUND_TRIPS; i++)
		if (write(fd, "x", 1) != 1 || recv(fd, &byte, 1, 0) != 1)
			abort();
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ 0, WAIT_MS * 1000L },
		   sizeof(struct timeval));
	SHOW(read(fd, &byte, 1));
	shutdown(fd, SHUT_WR);
	wait(NULL);
}

static void tcp(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };

	converse((struct sockaddr *)&address, sizeof(address));
	fprintf(stderr, "127.0.0.1:%d", ntohs(address.sin_port));
}

static void local(void)
{
	struct sockaddr_un address = { AF_UNIX, "server.sock" };

	unlink(address.sun_path);
	converse((struct sockaddr *)&address, sizeof(address));
	fputs(address.sun_path, stderr);
}

static void locks(void)
{
	int fd = open("lock", O_RDWR | O_CREAT, 0600);
	struct flock lock = { F_WRLCK };

	SHOW(pipe(ends));
	if (!fork()) {
		fd = open("lock", O_RDWR);
		if (flock(fd, LOCK_EX) || lockf(fd, F_LOCK, 0) || write(ends[1], "x", 1) != 1)
			abort();
		while (access("tried", F_OK))
			usleep(500);
		let_it_wait();
		flock(fd, LOCK_UN);
		while (!access("tried", F_OK))
			usleep(500);
		let_it_wait();
		_exit(0);
	}
	SHOW(read(ends[0], &byte, 1));
	for (int i = 0; i < 5; i++)
		SHOW(fcntl(fd, F_SETLK, &lock));
	mkdir("tried", 0700);
	SHOW(flock(fd, LOCK_EX));
	rmdir("tried");
	SHOW(fcntl(fd, F_SETLKW, &lock));
	wait(NULL);
}

static void paths(void)
{
	int fd = open("large", O_WRONLY | O_CREAT, 0600);
	char path[32];

	SHOW(ftruncate(fd, 5 << 20));
	fclose(fopen("large", "r"));
	for (int i = 0; i < 1000; i++) {
		snprintf(path, sizeof(path), "include/%d.h", i);
		if (!access("./awaited", F_OK) || open(path, O_RDONLY) >= 0)
			abort();
	}
	for (int i = 0; i < 1000; i++)
		sched_yield();
}

static void ignore(int number)
{
}

static void signals(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = ignore }, NULL);
	sigprocmask(SIG_BLOCK, &set, NULL);
	SHOW(sigtimedwait(&set, NULL, &(struct timespec){ 0, WAIT_MS * 1000000L }));
	SHOW(pipe(ends));
	if (!fork()) {
		kill(main_pid, 0);
		let_it_wait();
		_exit(kill(main_pid, SIGUSR2));
	}
	SHOW(read(ends[0], &byte, 1));
	wait(NULL);
}

static void errors(void)
{
	void *volatile bad = (void *)4096;
	int fd = open("/dev/zero", O_RDONLY), socket_fd = socket(AF_UNIX, SOCK_STREAM, 0);
	struct timeval none = { 0 };
	struct addrinfo *list;
	struct stat status;

	/* Often enough for a slot to be sent. */
	for (int i = 0; i < 300; i++) {
		SHOW(read(fd, bad, 1));
		SHOW(write(-1, "x", 1));
		SHOW(open(bad, O_RDONLY));
		SHOW(stat(bad, &status));
		SHOW(unlinkat(fd, bad, -1));
		SHOW(!fopen("absent", "r"));
		SHOW(!opendir("/dev/null"));
		SHOW(poll(bad, 1, 0));
		SHOW(select(1, bad, NULL, NULL, &none));
		SHOW(connect(socket_fd, bad, sizeof(struct sockaddr_un)));
		SHOW(fcntl(fd, F_SETLKW, bad));
		SHOW(fsync(-1));
		SHOW(close(-1));
		SHOW(getsockopt(socket_fd, SOL_SOCKET, SO_ERROR, bad, bad));
	}
	SHOW(getaddrinfo("user:word@host", NULL, &(struct addrinfo){ AI_NUMERICHOST }, &list));
}

static void note_cleanup(void *name)
{
	printf("%s was cancelled\n", (char *)name);
}

#define CANCELLED(name, call)                              \
	static void *name(void *unused)                    \
	{                                                  \
		pthread_cleanup_push(note_cleanup, #call); \
		(void)!(call);                             \
		pthread_cleanup_pop(0);                    \
		return NULL;                               \
	}

CANCELLED(in_read, read(ends[0], &byte, 1))
CANCELLED(in_poll, poll(NULL, 0, -1))
CANCELLED(in_sem_wait, sem_wait(&semaphore))
CANCELLED(in_cond_wait, (pthread_mutex_lock(&mutex) || pthread_cond_wait(&condition, &mutex)))

static void cancellation(void)
{
	void *(*routines[])(void *) = { in_read, in_poll, in_sem_wait, in_cond_wait }, *result;

	SHOW(pipe(ends));
	sem_init(&semaphore, 0, 0);
	for (size_t i = 0; i < sizeof(routines) / sizeof(*routines); i++) {
		pthread_t thread = start(routines[i]);

		usleep(2000);
		pthread_cancel(thread);
		SHOW(!pthread_join(thread, &result) && result == PTHREAD_CANCELED);
	}
}

int main(int argc, char **argv)
{
#define SCENE(name)         \
	{                   \
#name, name \
	}
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = { SCENE(threads), SCENE(descriptors), SCENE(tcp),
		       SCENE(local),   SCENE(locks),	   SCENE(paths),
		       SCENE(signals), SCENE(errors),	   SCENE(cancellation) };

	main_pid = getpid();
	for (int i = 1; i < argc; i++)
		for (size_t k = 0; k < sizeof(scenes) / sizeof(*scenes); k++)
			if (!strcmp(argv[i], scenes[k].name))
				scenes[k].play();
	return 0;
}
