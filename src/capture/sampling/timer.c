/* Where perf is refused: finds the processes with a runtime, and takes their stacks on a timer. */
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "base/bytes.h"
#include "base/units.h"
#include "capture/sampling/state.h"

#define SLOW_START (400 * MILLISECOND)
#define SLOW_START_THINNING 4

void sampling_timer_start(struct sampling *sampling)
{
	sampling->governor = (struct poll_governor){ sampling->interval_ns, sampling->interval_ns };
	if (sampling->options.starts_slowly) {
		sampling->governor.interval_ns *= SLOW_START_THINNING;
		sampling->slow_until_ns = clock_ns(CLOCK_MONOTONIC) + SLOW_START;
	}
	sampling->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	epoll_ctl(sampling->options.epoll_fd, EPOLL_CTL_ADD, sampling->timer_fd,
		  &(struct epoll_event){ .events = EPOLLIN, .data.u32 = SAMPLING_WAKE_TAG });
}

static void take_polled_sample(void *context, pid_t pid, pid_t tid, const char *thread_name,
			       struct runtime_stack stack)
{
	struct sampling *sampling = context;
	struct unwind_item item = { { clock_ns(CLOCK_MONOTONIC), PERF_NAME, -1, pid, tid } };

	if (!sampling_keeps(sampling, &item.record))
		return;
	snprintf(item.record.name, sizeof(item.record.name), "%s", thread_name);
	sampling->options.handle_item(sampling->options.context, &item);
	struct raw_sample sample = {
		pid, tid, { .period = sampling->governor.interval_ns }, stack, .lacks_native = true
	};

	sampling->polled = stack.runtime;
	item.record.kind = PERF_SAMPLE;
	item.sample = sampling_copy(sampling, &sample);
	if (item.sample)
		sampling->options.handle_item(sampling->options.context, &item);
}

static void set_timer(struct sampling *sampling)
{
	int64_t period_ns = runtime_reader_has_any(sampling->runtime_reader)
				    ? sampling->governor.interval_ns
				    : 0;
	struct timespec period = { period_ns / SECOND, period_ns % SECOND };

	if (period_ns != sampling->timer_ns)
		timerfd_settime(sampling->timer_fd, 0, &(struct itimerspec){ period, period },
				NULL);
	sampling->timer_ns = period_ns;
}

void sampling_timer_poll_if_due(struct sampling *sampling)
{
	uint64_t expirations;

	if (!sampling->timer_ns || read(sampling->timer_fd, &expirations, sizeof(expirations)) <= 0)
		return;
	struct poll_cost cost =
		runtime_reader_poll(sampling->runtime_reader, sampling->governor.interval_ns,
				    take_polled_sample, sampling);

	if (sampling->slow_until_ns && clock_ns(CLOCK_MONOTONIC) >= sampling->slow_until_ns) {
		sampling->governor.interval_ns = sampling->interval_ns;
		sampling->slow_until_ns = 0;
	}
	/* Whoever chooses another rate has weighed its cost. */
	if (sampling->options.rate == DEFAULT_SAMPLE_RATE)
		poll_governor_charge(&sampling->governor, cost.reads, cost.samples);
	set_timer(sampling);
}

void sampling_note_program(struct sampling *sampling, pid_t pid)
{
	if (sampling->timer_fd < 0)
		return;
	runtime_reader_note_program(sampling->runtime_reader, pid);
	set_timer(sampling);
}

/* Whoever can write to the ring can name any process, and must not have us read its memory. */
static bool is_in_job(const struct sampling *sampling, pid_t pid)
{
	pid_list ancestors = { 0 };
	enum ancestry ancestry = descendants_check(sampling->options.descendants, pid, &ancestors);

	vector_deinit(&ancestors);
	return ancestry == ANCESTRY_DESCENDANT;
}

void sampling_note_message(struct sampling *sampling, const struct wire_message *message,
			   struct bytes text)
{
	if (sampling->timer_fd < 0)
		return;
	if (message->kind == WIRE_FORK && message->fork.call == WIRE_CALL_FORK &&
	    message->fork.child > 0 && is_in_job(sampling, (pid_t)message->fork.child))
		runtime_reader_note_fork(sampling->runtime_reader, message->pid,
					 (pid_t)message->fork.child);
	/* A scan may have found the new program before the probe spoke, and will not say so again.
	 */
	bool was_noted = runtime_reader_was_noted(sampling->runtime_reader, message->pid);

	if (message->kind == WIRE_START || message->kind == WIRE_EXIT)
		runtime_reader_forget(sampling->runtime_reader, message->pid);
	if (message->kind != WIRE_START)
		return;
	text_take_until(&text, '\0'); /* the directory */
	/* Any other that embeds a runtime is found by a scan, if it lives that long. */
	if ((was_noted || runtime_of_program(text_take_until(&text, '\0'), text_contains)) &&
	    is_in_job(sampling, message->pid))
		sampling_note_program(sampling, message->pid);
}

bool sampling_is_polling(const struct sampling *sampling)
{
	return sampling && sampling->timer_ns;
}
