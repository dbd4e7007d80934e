/* Where perf is refused: finds the job's Python processes, and takes their stacks on a timer. */
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "base/bytes.h"
#include "base/units.h"
#include "capture/sampling/state.h"

void sampling_timer_start(struct sampling *sampling)
{
	sampling->governor = (struct poll_governor){ sampling->interval_ns, sampling->interval_ns };
	sampling->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	epoll_ctl(sampling->options.epoll_fd, EPOLL_CTL_ADD, sampling->timer_fd,
		  &(struct epoll_event){ .events = EPOLLIN, .data.u32 = SAMPLING_WAKE_TAG });
}

static void take_python_sample(void *context, pid_t pid, pid_t tid,
			       const struct python_stack *stack)
{
	struct sampling *sampling = context;
	struct unwind_item item = { { clock_ns(CLOCK_MONOTONIC), PERF_NAME, -1, pid, tid } };

	if (!sampling_keeps(sampling, &item.record))
		return;
	snprintf(item.record.name, sizeof(item.record.name), "%s", stack->thread_name);
	sampling->options.handle_item(sampling->options.context, &item);
	item.record.kind = PERF_SAMPLE;
	item.sample = sampling_copy(
		sampling, &(struct raw_sample){ pid,
						tid,
						{ .period = sampling->governor.interval_ns },
						.python_frames = stack->frames,
						.python_is_complete = stack->is_complete,
						.is_python_only = true });
	if (item.sample)
		sampling->options.handle_item(sampling->options.context, &item);
}

static void set_timer(struct sampling *sampling)
{
	int64_t period_ns = pythons_any(sampling->pythons) ? sampling->governor.interval_ns : 0;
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
	struct python_poll_cost cost = pythons_poll(
		sampling->pythons, sampling->governor.interval_ns, take_python_sample, sampling);

	/* Whoever chooses another rate has weighed its cost. */
	if (sampling->options.rate == DEFAULT_SAMPLE_RATE)
		poll_governor_charge(&sampling->governor, cost.reads, cost.samples);
	set_timer(sampling);
}

void sampling_note_program(struct sampling *sampling, pid_t pid)
{
	if (sampling->timer_fd < 0)
		return;
	pythons_note_program(sampling->pythons, pid);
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
		pythons_note_fork(sampling->pythons, message->pid, (pid_t)message->fork.child);
	if (message->kind == WIRE_START || message->kind == WIRE_EXIT)
		pythons_forget(sampling->pythons, message->pid);
	if (message->kind != WIRE_START)
		return;
	text_take_until(&text, '\0'); /* the directory */
	/* Any other that embeds Python is found by a scan, if it lives that long. */
	if (text_contains(text_basename(text_take_until(&text, '\0')), "python") &&
	    is_in_job(sampling, message->pid))
		sampling_note_program(sampling, message->pid);
}

bool sampling_is_polling(const struct sampling *sampling)
{
	return sampling && sampling->timer_ns;
}
