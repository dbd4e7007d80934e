/*
 * A build daemon and its client, which meet at ./socket.
 *
 *   daemon serve    spins, listens, and then for each client spins and runs `daemon work SECRET`
 *   daemon ask      waits for its reply, and exits with 3
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static const struct sockaddr_un address = { AF_UNIX, "socket" };

__attribute__((noinline)) static void spin(long ms)
{
	for (clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000); clock() < end;)
		for (volatile int i = 0; i < 100000; i++)
			continue;
}

static int serve(int listener)
{
	spin(150);
	if (bind(listener, (const struct sockaddr *)&address, sizeof(address)) ||
	    listen(listener, 1))
		return 1;
	puts("ready");
	fflush(stdout);
	for (int client; (client = accept(listener, NULL, NULL)) >= 0; close(client)) {
		spin(100);
		if (!fork()) {
			close(client);
			execl("/proc/self/exe", "worker", "work", getenv("API_TOKEN"), NULL);
			_exit(1);
		}
		wait(NULL);
	}
	return 1;
}

int main(int argc, char **argv)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	char reply;

	if (argc > 1 && !strcmp(argv[1], "serve"))
		return serve(fd);
	if (argc > 1 && !strcmp(argv[1], "work")) {
		spin(200);
		return 0;
	}
	if (connect(fd, (const struct sockaddr *)&address, sizeof(address)))
		return 1;
	return read(fd, &reply, 1) ? 1 : 3;
}
