#include "agent/window/window.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>

#include "agent/window/counts.h"
#include "base/io/file.h"
#include "base/units.h"
#include "capture/attach/attach.h"
#include "capture/machine/job_events.h"
#include "counters/sampler.h"
#include "output/export/format.h"
#include "store/format.h"
#include "store/reader.h"

/* The counters have targets to look at now and then. */
#define WATCH_INTERVAL (100 * MILLISECOND)

enum {
	FILE_FD = 3,
	OUTCOME_FD,
	FIRST_FREE_FD
};

struct window_recorder {
	const struct window_request *request;
	struct attach_scope scope;
	struct root_trees trees;
	int stop_fd;
	struct attachment *attachment; /* each of these is NULL if it has failed */
	struct longpole_sampler *sampler;
	struct writer *writer;
	struct event_queue events;
	int64_t origin_ns;
	bool has_failed_to_write;
};

struct error *window_open(int fd, struct source **result)
{
	int copy = lseek(fd, 0, SEEK_SET) ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
	struct input *input;

	if (copy < 0)
		return error_from_errno(errno, "cannot read a window back");
	return input_create(copy, "a window", &input) ?: reader_create(input, result);
}

bool outcome_take(struct cursor *items, struct outcome_item *item)
{
	item->kind = (enum window_item_kind)cursor_varint(items);
	item->amount = cursor_signed(items);
	item->text = cursor_bytes(items, cursor_varint(items));
	return !items->failed;
}

/* A failure is ignored: if the agent is gone, so is the sender in a moment. */
static void send_item(enum window_item_kind kind, int64_t amount, struct bytes text)
{
	AUTO(buffer_deinit) struct buffer out = { 0 };

	buffer_append_varint(&out, kind);
	buffer_append_signed(&out, amount);
	buffer_append_varint(&out, text.size);
	buffer_append(&out, text.data, text.size);
	(void)!file_write_all(OUTCOME_FD, buffer_bytes(&out));
}

static void send_amount(enum window_item_kind kind, int64_t amount)
{
	send_item(kind, amount, (struct bytes){ 0 });
}

static void send_event(const struct event *event)
{
	AUTO(buffer_deinit) struct buffer record = { 0 };

	record_encode(&record, event, event->time);
	send_item(WINDOW_EVENT, 0, buffer_bytes(&record));
}

/* Whatever else works goes on. */
static void send_failure(struct error *error)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };

	if (!error)
		return;
	buffer_printf(&text, "%s%c%s%c", error->message, '\0', error->remedy ?: "", '\0');
	send_item(WINDOW_FAILURE, 0, buffer_bytes(&text));
	error_destroy(error);
}

static void note_unavailable(struct window_recorder *recorder, enum gap_kind gap, const char *what,
			     struct error *error)
{
	if (!error)
		return;
	event_queue_add_gap_as(&recorder->events, 0, gap, 1, "%s: %s", what, error->message);
	send_failure(error);
}

static void check_write(struct window_recorder *recorder, struct error *error)
{
	recorder->has_failed_to_write |= error != NULL;
	send_failure(error);
}

static struct error *open_targets(struct window_recorder *recorder)
{
	const struct window_request *request = recorder->request;
	const struct agent_plan *plan = request->plan;
	struct attach_scope *scope = &recorder->scope;

	roots_find_descendants(&recorder->trees, request->roots);
	*scope = plan->scope;
	scope->pids = recorder->trees.pids.items;
	scope->pid_count = recorder->trees.pids.count;
	scope->skips_targets = true;
	/* With no pid left, the scope would be the whole host. */
	if (plan->scope.pid_count && !scope->pid_count)
		return error_advise(
			error_create(ERROR_SYSTEM, "the processes given to -p have ended"),
			"To follow a service across restarts, give its cgroup to -G.");
	if (plan->sample_rate)
		note_unavailable(recorder, GAP_STACKS_UNAVAILABLE, "stacks",
				 attachment_create(scope, plan->sample_rate, recorder->stop_fd,
						   &recorder->attachment));
	if (recorder->attachment && request->kernel_symbols.symbols.count)
		attachment_set_kernel_symbols(recorder->attachment, request->kernel_symbols);
	note_unavailable(recorder, GAP_NOT_AVAILABLE, "counters",
			 window_counts_start(scope, plan->events, &recorder->sampler));
	return NULL;
}

static void end_sampling(struct window_recorder *recorder, int64_t end_ns)
{
	if (recorder->attachment)
		check_write(recorder, attachment_finish(recorder->attachment, end_ns));
	attachment_destroy(recorder->attachment);
	recorder->attachment = NULL;
}

/* False if it is told to stop. */
static bool wait_until(struct window_recorder *recorder, int64_t until_ns)
{
	if (recorder->attachment && attachment_follow(recorder->attachment, until_ns))
		return true;
	struct pollfd stop = { recorder->stop_fd, POLLIN };

	if (poll(&stop, 1, 0) > 0)
		return false;
	/* The disk is full, but counts can still reach the metrics. */
	end_sampling(recorder, clock_ns(CLOCK_MONOTONIC));
	int64_t left_ns = max64(until_ns - clock_ns(CLOCK_MONOTONIC), 0);

	return ppoll(&stop, 1, &(struct timespec){ left_ns / SECOND, left_ns % SECOND }, NULL) <= 0;
}

/* Returns when it really ended. */
static int64_t watch_until(struct window_recorder *recorder, int64_t end_ns)
{
	struct longpole_counts *none_yet;

	for (int64_t now_ns; (now_ns = clock_ns(CLOCK_MONOTONIC)) < end_ns;) {
		if (!wait_until(recorder, min64(now_ns + WATCH_INTERVAL, end_ns)))
			return min64(clock_ns(CLOCK_MONOTONIC), end_ns);
		if (recorder->sampler)
			longpole_sampler_read(recorder->sampler, &none_yet, NULL);
	}
	return end_ns;
}

static void finish(struct window_recorder *recorder, int64_t end_ns)
{
	int64_t length_ns = end_ns - recorder->origin_ns;

	if (recorder->sampler)
		send_failure(window_counts_end(recorder->sampler, &recorder->trees, length_ns,
					       &recorder->events));
	end_sampling(recorder, end_ns);
	struct batch batch = event_queue_take(&recorder->events);
	struct event end = job_end_event(length_ns);

	writer_add_batch(recorder->writer, batch);
	writer_add(recorder->writer, &end);
	check_write(recorder, writer_flush(recorder->writer));
	for (size_t i = 0; i < batch.count; i++)
		if (batch.events[i].kind == EVENT_COUNT)
			send_event(&batch.events[i]);
	if (fdatasync(FILE_FD) && errno != EINVAL)
		check_write(recorder, error_from_errno(errno, "cannot write a window in %s",
						       recorder->request->plan->folder));
	if (!recorder->has_failed_to_write)
		send_amount(WINDOW_SAVED, 0);
}

/* False if it never began. */
static bool record(struct window_recorder *recorder)
{
	const struct slot *slot = &recorder->request->slot;
	int64_t origin_ns = recorder->origin_ns = max64(slot->start_ns, clock_ns(CLOCK_MONOTONIC));
	int64_t end_ns = slot_end_ns(slot, origin_ns);
	AUTO_FREE char *name = xasprintf("a window in %s", recorder->request->plan->folder);
	struct event start = job_start_event(origin_ns);

	if (end_ns <= origin_ns) {
		send_amount(WINDOW_MISSED, 1);
		return false;
	}
	recorder->writer = writer_create(FILE_FD, -1, name);
	if (recorder->attachment)
		attachment_begin(recorder->attachment, recorder->writer, origin_ns, end_ns);
	else
		writer_add(recorder->writer, &start);
	if (!wait_until(recorder, origin_ns) && clock_ns(CLOCK_MONOTONIC) < origin_ns)
		return false;
	if (recorder->sampler)
		sampler_restart(recorder->sampler);
	send_amount(WINDOW_BEGUN, 0);
	if (!recorder->attachment)
		check_write(recorder, writer_flush(recorder->writer));
	finish(recorder, watch_until(recorder, end_ns));
	return true;
}

static void send_push_request(void *context, struct bytes body)
{
	send_item(WINDOW_REQUEST, 0, body);
}

static void send_samples(const struct report *report, bool wants_requests)
{
	send_amount(WINDOW_SAMPLED, report->job.wall_ns);
	send_amount(WINDOW_SAMPLES, report->profile->sample_count);
	vector_for_each(row, &report->of_samples->cgroup_use.cgroups.rows)
		send_item(WINDOW_CGROUP_CPU, row->sum, strings_get(&report->strings, row->item));
	if (wants_requests && report->profile->sample_count)
		send_failure(pprof_format.write_requests((struct request_sink){ send_push_request },
							 report, error_destroy));
}

/* It is read back, so that what is pushed and counted is what a later report shows. */
static void summarise(const struct agent_plan *plan)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	struct source *source = NULL;
	const struct report *report = NULL;

	send_failure(window_open(FILE_FD, &source) ?: report_create(source, &report));
	source_destroy(source);
	if (!report)
		return;
	vector_for_each(gap, &report->gaps) {
		struct event event = gap_event(0, gap_kind_named(bytes_of(gap->kind)), gap->count,
					       gap->message, &text);

		send_event(&event);
	}
	if (report->of_samples && report->profile->sampled.count)
		send_samples(report, plan->push);
	report_destroy(report);
}

/*
 * It must hold neither the folder's lock, nor a client's socket, nor a command's pipe, and a Ctrl-C
 * is not for it. Returns a descriptor that is readable once it is told to stop.
 */
static int detach(pid_t agent, int file_fd, int outcome_fd)
{
	int file = fcntl(file_fd, F_DUPFD, FIRST_FREE_FD);
	int outcome = fcntl(outcome_fd, F_DUPFD, FIRST_FREE_FD);
	sigset_t stop;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, "longpole-window");
	setpgid(0, 0);
	if (getppid() != agent || dup2(file, FILE_FD) < 0 || dup2(outcome, OUTCOME_FD) < 0)
		_exit(EXIT_FAILURE);
	closefrom(FIRST_FREE_FD);
	close(STDIN_FILENO);
	close(STDOUT_FILENO);
	sigemptyset(&stop);
	sigaddset(&stop, SIGTERM);
	return signalfd(-1, &stop, 0);
}

static __attribute__((noreturn)) void run(const struct window_request *request, int stop_fd)
{
	struct window_recorder recorder = { request, .stop_fd = stop_fd };
	struct error *error = open_targets(&recorder);
	bool has_begun = !error && record(&recorder);

	send_failure(error);
	longpole_sampler_free(recorder.sampler);
	if (has_begun)
		summarise(request->plan);
	send_amount(WINDOW_PEAK_RSS, procfs_peak_rss(getpid()));
	send_amount(WINDOW_DONE, clock_ns(CLOCK_PROCESS_CPUTIME_ID));
	_exit(EXIT_SUCCESS);
}

struct error *window_start(const struct window_request *request, pid_t *pid, int *outcome_fd)
{
	pid_t agent = getpid();
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return error_from_errno(errno, "cannot start a window");
	*pid = fork();
	if (!*pid)
		run(request, detach(agent, request->file_fd, ends[1]));
	struct error *error = *pid < 0 ? error_from_errno(errno, "cannot start a window") : NULL;

	close(ends[1]);
	fcntl(ends[0], F_SETFL, O_NONBLOCK);
	*outcome_fd = ends[0];
	if (error)
		close_at(outcome_fd);
	return error;
}
