#include "remote/frames.h"

#include <ctype.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <termios.h>

#include "base/bytes.h"
#include "base/io/base64.h"

#define SHORTEST_TOKEN 16
#define LONGEST_TOKEN 64
#define FRAME_LIMIT 4000
#define FRAME_PAYLOAD ((size_t)(FRAME_LIMIT - LONGEST_TOKEN - sizeof(":;")) / 4 * 3)
#define PATIENCE_SECONDS 2

bool frames_accept_token(const char *token)
{
	size_t size = 0;

	while (isalnum((unsigned char)token[size]))
		size++;
	return !token[size] && size >= SHORTEST_TOKEN && size <= LONGEST_TOKEN;
}

static void interrupt(int signal)
{
}

/* A blocked SIGTTOU lets a background group write to its terminal. */
static void block_all_but_alarm(void)
{
	sigset_t set;

	sigfillset(&set);
	sigdelset(&set, SIGALRM);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = interrupt }, NULL);
	sigprocmask(SIG_SETMASK, &set, NULL);
}

/* The alarm repeats, so it ends a call that began just after it rang. */
static void set_alarm(int seconds)
{
	setitimer(ITIMER_REAL, &(struct itimerval){ { seconds }, { seconds } }, NULL);
}

/* O_NONBLOCK would also reach whatever the command has left running, so an alarm bounds this. */
static bool write_patiently(int fd, struct bytes frame)
{
	set_alarm(PATIENCE_SECONDS);
	while (frame.size) {
		ssize_t size = write(fd, frame.data, frame.size);

		if (size > 0)
			frame = text_after(frame, (size_t)size);
		else if (!size || errno != EAGAIN ||
			 poll(&(struct pollfd){ fd, POLLOUT }, 1, -1) < 0)
			return false;
	}
	return true;
}

/* A startup file may have sent standard error to a log, from which nothing would come back. */
static bool is_file(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && S_ISREG(status.st_mode);
}

/* The command may have left its terminal turning all into capitals, which would spoil the token. */
static void keep_case(int fd)
{
	struct termios modes;

	if (tcgetattr(fd, &modes) || !(modes.c_oflag & OLCUC))
		return;
	modes.c_oflag &= ~(tcflag_t)OLCUC;
	tcsetattr(fd, TCSANOW, &modes);
}

void frames_send(int fd, const char *token, int recording)
{
	char payload[FRAME_PAYLOAD], frame[FRAME_LIMIT];

	if (is_file(fd))
		return;
	block_all_but_alarm();
	keep_case(fd);
	FILE *out = fmemopen(frame, sizeof(frame), "w");

	if (!out)
		return;
	lseek(recording, 0, SEEK_SET);
	for (ssize_t size; (size = read(recording, payload, sizeof(payload))) > 0; rewind(out)) {
		fprintf(out, "%s:", token);
		base64_write(out, (struct bytes){ payload, (size_t)size });
		putc(';', out);
		if (fflush(out) ||
		    !write_patiently(fd, (struct bytes){ frame, (size_t)ftell(out) }))
			break;
	}
	set_alarm(0);
	fclose(out);
}
