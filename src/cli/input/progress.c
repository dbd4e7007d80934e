#include "cli/input/progress.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/io/file.h"
#include "base/system/signals.h"
#include "base/text.h"
#include "cli/cli.h"

#define FIRST_DRAW_DELAY SECOND
#define FRAME (100 * MILLISECOND)
#define BAR_WIDTH 20
#define SHUTTLE_WIDTH 4
#define NAME_WIDTH 24
#define ERASE_REST "\033[K"

struct progress {
	pthread_t thread;
	int64_t start_ns;
	size_t file_count;
	char *reader_accounts; /* the path of the reading thread's I/O counts */

	pthread_mutex_t lock; /* for all that follows */
	pthread_cond_t stopping;
	bool is_stopping;
	bool is_drawn;
	size_t file_number; /* from 1 */
	struct buffer name;
	int fd;		      /* a duplicate, which shares the reader's position */
	int64_t bytes_before; /* that the thread had read when it came to this file */
};

/* How far the reader is in the file as it is stored, so compression makes no difference. */
struct position {
	int64_t bytes; /* each may be UNKNOWN */
	int64_t size;
	bool is_at_end;
};

/* When the reader itself asks, the answer is one more thing that it has read. */
static int64_t bytes_read_by_reader(const struct progress *progress, bool is_reader)
{
	AUTO(buffer_deinit) struct buffer accounts = { 0 };

	if (!file_read_at(AT_FDCWD, progress->reader_accounts, &accounts) ||
	    !text_starts_with(buffer_bytes(&accounts), "rchar: "))
		return UNKNOWN;
	return strtoll(accounts.data + strlen("rchar: "), NULL, 10) +
	       (is_reader ? (int64_t)accounts.size : 0);
}

static struct position position_of(const struct progress *progress)
{
	struct stat status;
	struct pollfd pipe = { progress->fd, POLLIN };

	if (!fstat(progress->fd, &status) && S_ISREG(status.st_mode) && status.st_size) {
		int64_t bytes = clamp64(lseek(progress->fd, 0, SEEK_CUR), 0, status.st_size);

		return (struct position){ bytes, status.st_size, bytes == status.st_size };
	}
	/* A pipe has no position, but the kernel counts what each thread reads. */
	int64_t bytes = bytes_read_by_reader(progress, false);

	return (struct position){ is_known(bytes) ? bytes - progress->bytes_before : UNKNOWN,
				  UNKNOWN, poll(&pipe, 1, 0) == 1 && pipe.revents == POLLHUP };
}

/* With no size to go by, a short piece shuttles to and fro. */
static void append_bar(struct buffer *out, const struct progress *progress,
		       struct position position, int64_t elapsed_ns)
{
	const int64_t travel = BAR_WIDTH - SHUTTLE_WIDTH;
	int64_t first = llabs(elapsed_ns / FRAME % (2 * travel) - travel),
		end = first + SHUTTLE_WIDTH;

	if (is_known(position.size)) {
		int64_t done = (int64_t)(progress->file_number - 1) * BAR_WIDTH +
			       scale64(BAR_WIDTH, position.bytes, position.size);

		first = 0;
		end = done / (int64_t)progress->file_count;
	}
	for (int64_t i = 0; i < BAR_WIDTH; i++)
		buffer_append_string(out, i >= first && i < end ? "█" : "░");
}

static void append_line(struct buffer *out, const struct progress *progress)
{
	int64_t elapsed_ns = clock_ns(CLOCK_MONOTONIC) - progress->start_ns;
	struct position position = position_of(progress);
	struct bytes name = text_prefix(buffer_bytes(&progress->name), NAME_WIDTH);

	buffer_printf(out, "%s %.*s%s ", position.is_at_end ? "Analysing" : "Reading", BYTES(name),
		      name.size < progress->name.size ? "…" : "");
	append_bar(out, progress, position, elapsed_ns);
	if (progress->file_count > 1)
		buffer_printf(out, " %zu of %zu,", progress->file_number, progress->file_count);
	else if (is_known(position.size))
		buffer_printf(out, " %d%% of %s,", (int)scale64(100, position.bytes, position.size),
			      format_size(position.size).text);
	else if (is_known(position.bytes) && !position.is_at_end)
		buffer_printf(out, " %s,", format_size(position.bytes).text);
	buffer_printf(out, " %s s", format_count(elapsed_ns / SECOND).text);
}

/* A job in the background would draw over the prompt, or be stopped for trying. */
static bool is_in_background(void)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	return foreground > 0 && foreground != getpgrp();
}

/* A line that wrapped could not be erased. */
static int usable_columns(void)
{
	return (terminal_columns(STDERR_FILENO) ?: STANDARD_WIDTH) - 1;
}

static void draw(struct progress *progress)
{
	AUTO(buffer_deinit) struct buffer line = { 0 };

	if (progress->fd < 0 || is_in_background())
		return;
	append_line(&line, progress);
	fprintf(stderr, "\r%.*s" ERASE_REST,
		BYTES(text_prefix(buffer_bytes(&line), usable_columns())));
	fflush(stderr);
	progress->is_drawn = true;
}

/* By the clock that the wait goes by, which is not clock_ns() under libfaketime. */
static struct timespec deadline_in(int64_t ns)
{
	struct timespec now = { 0 };

	clock_gettime(CLOCK_MONOTONIC, &now);
	ns += timespec_ns(now);
	return (struct timespec){ ns / SECOND, ns % SECOND };
}

static void *draw_until_stopped(void *argument)
{
	struct progress *progress = argument;
	struct timespec due = deadline_in(FIRST_DRAW_DELAY);

	pthread_mutex_lock(&progress->lock);
	while (!progress->is_stopping) {
		if (!pthread_cond_timedwait(&progress->stopping, &progress->lock, &due))
			continue;
		draw(progress);
		due = deadline_in(FRAME);
	}
	pthread_mutex_unlock(&progress->lock);
	return NULL;
}

/* Signals must go on reaching the main thread alone. */
static bool start_thread(struct progress *progress)
{
	AUTO(signals_restore) sigset_t before = signals_block();

	return !pthread_create(&progress->thread, NULL, draw_until_stopped, progress);
}

static void release(struct progress *progress)
{
	pthread_cond_destroy(&progress->stopping);
	pthread_mutex_destroy(&progress->lock);
	close_at(&progress->fd);
	buffer_deinit(&progress->name);
	free(progress->reader_accounts);
	free(progress);
}

struct progress *progress_create(size_t file_count)
{
	if (!isatty(STDERR_FILENO) || !strcmp(getenv("TERM") ?: "", "dumb"))
		return NULL;
	struct progress *progress = xcalloc(1, sizeof(*progress));
	pthread_condattr_t monotonic;

	progress->start_ns = clock_ns(CLOCK_MONOTONIC);
	progress->file_count = file_count;
	progress->reader_accounts = xasprintf("/proc/self/task/%d/io", gettid());
	progress->fd = -1;
	pthread_mutex_init(&progress->lock, NULL);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&progress->stopping, &monotonic);
	pthread_condattr_destroy(&monotonic);
	if (start_thread(progress))
		return progress;
	release(progress);
	return NULL;
}

void progress_destroy(struct progress *progress)
{
	if (!progress)
		return;
	pthread_mutex_lock(&progress->lock);
	progress->is_stopping = true;
	pthread_cond_signal(&progress->stopping);
	pthread_mutex_unlock(&progress->lock);
	pthread_join(progress->thread, NULL);
	if (progress->is_drawn && !is_in_background()) {
		fputs("\r" ERASE_REST, stderr);
		fflush(stderr);
	}
	release(progress);
}

void progress_watch(struct progress *progress, int fd, const char *name)
{
	if (!progress)
		return;
	pthread_mutex_lock(&progress->lock);
	close_at(&progress->fd);
	/* Someone who is typing the input needs the line for that. */
	progress->fd = isatty(fd) ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
	progress->bytes_before = bytes_read_by_reader(progress, true);
	progress->file_number++;
	progress->name.size = 0;
	text_append_printable(&progress->name, text_basename(bytes_of(name)));
	pthread_mutex_unlock(&progress->lock);
}
