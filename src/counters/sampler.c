/* Counts a request's targets over time. All waiting is the caller's, on one epoll descriptor. */
#include "counters/sampler.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>

#include "base/units.h"
#include "counters/cancellation.h"
#include "counters/targets/targets.h"

#define NEVER INT64_MAX
/* Targets that need watching are read this often, or less often if there are many. */
#define WATCH_INTERVAL (100 * MILLISECOND)
#define WATCH_TIME_EACH (10 * MILLISECOND)

struct longpole_sampler {
	struct targets targets;
	struct longpole_counts *pending; /* the next result so far */
	int epoll_fd;
	int timer_fd;
	int cancel_fd;
	bool outlasts_targets;
	bool is_over;

	int64_t start_unix_ns;
	int64_t interval_ns;
	/* These are on the monotonic clock. */
	int64_t start_ns;
	int64_t ready_ns;
	int64_t end_ns;
	int64_t next_result_ns;
	int64_t next_watch_ns;
};

static int check_request(const struct longpole_request *request, struct longpole_error *error)
{
	if (!request || request->size != sizeof(*request))
		return fail(error, EINVAL,
			    "the request's size is not that of a struct longpole_request");
	if (!!request->pid_count + !!request->cgroup_count + request->whole_host != 1)
		return fail(error, EINVAL,
			    "a request needs just one of pids, cgroups and the whole host");
	if (request->options &
	    ~(LONGPOLE_CHILDREN | LONGPOLE_SKIP_TARGETS | LONGPOLE_OUTLAST_TARGETS))
		return fail(error, EINVAL, "the request has an option that is not known");
	if (request->duration_ns < 0 || request->interval_ns < 0 ||
	    (request->interval_ns && request->interval_ns < MILLISECOND))
		return fail(error, EINVAL,
			    "a duration cannot be negative, nor an interval under 1 ms");
	return 0;
}

static int watch(const struct longpole_sampler *sampler, int fd, struct target *target,
		 struct longpole_error *error)
{
	/* Once is enough for an exit, and a forked child of the caller's may keep the file open. */
	struct epoll_event event = { EPOLLIN | (target ? EPOLLONESHOT : 0), { .ptr = target } };

	if (sampler->epoll_fd >= 0 && fd >= 0 &&
	    !epoll_ctl(sampler->epoll_fd, EPOLL_CTL_ADD, fd, &event))
		return 0;
	return fail_from_errno(error, errno, "cannot make a descriptor to wait on");
}

/* Without an end, even a cgroup must be watched, since its removal wakes nobody. */
static bool is_watched(const struct longpole_sampler *sampler, const struct target *target)
{
	return target_needs_watching(target, sampler->interval_ns || sampler->end_ns != NEVER) ||
	       (sampler->end_ns == NEVER && target->cgroup && !is_known(target->ended_ns));
}

/* Setting the timer also makes it unreadable. */
static void set_timer(struct longpole_sampler *sampler, int64_t now_ns)
{
	int64_t watched = 0;

	for (size_t i = 0; i < sampler->targets.count; i++)
		watched += is_watched(sampler, &sampler->targets.items[i]);
	sampler->next_watch_ns =
		watched ? now_ns + max64(WATCH_INTERVAL, watched * WATCH_TIME_EACH) : NEVER;
	sampler->next_result_ns = sampler->end_ns;
	/* Intervals do not drift. Those that the caller was too late for are merged. */
	if (sampler->interval_ns)
		sampler->next_result_ns =
			min64(sampler->end_ns, add_known(now_ns - (now_ns - sampler->ready_ns) %
									  sampler->interval_ns,
							 sampler->interval_ns));
	/* Not an absolute time, which libfaketime would take for one of its own. */
	int64_t wait_ns = max64(min64(sampler->next_watch_ns, sampler->next_result_ns) -
					clock_ns(CLOCK_MONOTONIC),
				1);

	timerfd_settime(sampler->timer_fd, 0,
			&(struct itimerspec){ .it_value = { wait_ns / SECOND, wait_ns % SECOND } },
			NULL);
}

/* Each target has counted since it was opened. The duration runs from when the last one was. */
static int begin(struct longpole_sampler *sampler, const struct longpole_request *request,
		 struct longpole_error *error)
{
	int result = 0;

	sampler->ready_ns = clock_ns(CLOCK_MONOTONIC);
	sampler->end_ns =
		request->duration_ns ? add_known(sampler->ready_ns, request->duration_ns) : NEVER;
	sampler->interval_ns = request->interval_ns;
	sampler->outlasts_targets =
		request->duration_ns || request->options & LONGPOLE_OUTLAST_TARGETS;
	for (size_t i = 0; i < sampler->targets.count && !result; i++) {
		struct target *target = &sampler->targets.items[i];

		if (target_explain(target, sampler->pending))
			result = fail_for_memory(error);
		else if (target->exit_fd >= 0)
			result = watch(sampler, target->exit_fd, target, error);
	}
	set_timer(sampler, sampler->ready_ns);
	return result;
}

static bool has_run_out(const struct longpole_sampler *sampler)
{
	if (sampler->outlasts_targets)
		return false;
	for (size_t i = 0; i < sampler->targets.count; i++)
		if (!is_known(sampler->targets.items[i].ended_ns))
			return false;
	return true;
}

int longpole_sampler_start(const struct longpole_request *request, struct longpole_sampler **result,
			   struct longpole_error *error)
{
	NO_CANCELLATION;
	int errnum = check_request(request, error);

	if (errnum)
		return errnum;
	struct longpole_sampler *sampler = calloc(1, sizeof(*sampler));

	if (!sampler)
		return fail_for_memory(error);
	sampler->start_unix_ns = clock_ns(CLOCK_REALTIME);
	sampler->start_ns = clock_ns(CLOCK_MONOTONIC);
	sampler->pending = counts_create();
	sampler->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	sampler->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	sampler->cancel_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	errnum = sampler->pending ? 0 : fail_for_memory(error);
	errnum = errnum ?: watch(sampler, sampler->timer_fd, NULL, error);
	errnum = errnum ?: watch(sampler, sampler->cancel_fd, NULL, error);
	errnum = errnum ?: targets_init(&sampler->targets, request, sampler->pending, error);
	errnum = errnum ?: begin(sampler, request, error);
	if (errnum) {
		longpole_sampler_free(sampler);
		return errnum;
	}
	if (has_run_out(sampler))
		longpole_sampler_cancel(sampler);
	*result = sampler;
	return 0;
}

void longpole_sampler_free(struct longpole_sampler *sampler)
{
	NO_CANCELLATION;

	if (!sampler)
		return;
	targets_deinit(&sampler->targets);
	longpole_counts_free(sampler->pending);
	close_at(&sampler->epoll_fd);
	close_at(&sampler->timer_fd);
	close_at(&sampler->cancel_fd);
	free(sampler);
}

void sampler_restart(struct longpole_sampler *sampler)
{
	sampler->start_unix_ns = clock_ns(CLOCK_REALTIME);
	sampler->start_ns = clock_ns(CLOCK_MONOTONIC);
	for (size_t i = 0; i < sampler->targets.count; i++) {
		target_read(&sampler->targets.items[i]);
		target_start_interval(&sampler->targets.items[i]);
	}
}

int longpole_sampler_fd(const struct longpole_sampler *sampler)
{
	return sampler->epoll_fd;
}

void longpole_sampler_cancel(struct longpole_sampler *sampler)
{
	int errnum = errno;

	/* write() is a cancellation point, and a signal handler may not turn cancellation off. */
	syscall(SYS_write, sampler->cancel_fd, &(eventfd_t){ 1 }, sizeof(eventfd_t));
	errno = errnum;
}

void longpole_sampler_reaped(struct longpole_sampler *sampler, pid_t pid,
			     const struct rusage *usage)
{
	for (size_t i = 0; i < sampler->targets.count; i++)
		if (sampler->targets.items[i].pid == pid)
			target_set_reaped(&sampler->targets.items[i], usage);
}

static void notice_exits(const struct longpole_sampler *sampler)
{
	struct epoll_event ready[64];
	int count;

	do {
		count = epoll_wait(sampler->epoll_fd, ready, ARRAY_SIZE(ready), 0);
		for (int i = 0; i < count; i++)
			if (ready[i].data.ptr)
				target_read(ready[i].data.ptr);
	} while (count == ARRAY_SIZE(ready));
}

static int end_interval(struct longpole_sampler *sampler)
{
	int result = 0;

	for (size_t i = 0; i < sampler->targets.count; i++)
		target_read(&sampler->targets.items[i]);
	for (size_t i = 0; i < sampler->targets.count && !result; i++) {
		result = target_report(&sampler->targets.items[i], sampler->start_ns,
				       sampler->pending);
		target_start_interval(&sampler->targets.items[i]);
	}
	return result;
}

/* Adds an interval to the pending result, or returns EAGAIN if none is due. */
static int advance(struct longpole_sampler *sampler)
{
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	bool is_watch_due = now_ns >= sampler->next_watch_ns;
	eventfd_t cancellations;

	notice_exits(sampler);
	for (size_t i = 0; is_watch_due && i < sampler->targets.count; i++)
		if (is_watched(sampler, &sampler->targets.items[i]))
			target_read(&sampler->targets.items[i]);
	bool is_last = !eventfd_read(sampler->cancel_fd, &cancellations) ||
		       now_ns >= sampler->end_ns || has_run_out(sampler);
	int result = is_last || now_ns >= sampler->next_result_ns ? end_interval(sampler) : EAGAIN;

	sampler->is_over = is_last || has_run_out(sampler);
	/* From now on the descriptor stays readable, so that a caller's loop gets to ENODATA. */
	if (sampler->is_over)
		longpole_sampler_cancel(sampler);
	else if (is_watch_due || result != EAGAIN)
		set_timer(sampler, now_ns);
	counts_set_start(sampler->pending, sampler->start_unix_ns);
	return result;
}

int longpole_sampler_read(struct longpole_sampler *sampler, struct longpole_counts **result,
			  struct longpole_error *error)
{
	NO_CANCELLATION;

	if (sampler->is_over)
		return fail(error, ENODATA, "the last result has been given");
	sampler->pending = sampler->pending ?: counts_create();
	int errnum = sampler->pending ? advance(sampler) : ENOMEM;

	if (errnum)
		return errnum == EAGAIN ? fail(error, EAGAIN, "no result is due yet")
					: fail_for_memory(error);
	*result = sampler->pending;
	sampler->pending = NULL;
	return 0;
}

static void free_sampler(void *sampler)
{
	longpole_sampler_free(sampler);
}

/* The only place where the thread can be cancelled, so that it leaves nothing open. */
static void wait_cancellably(struct longpole_sampler *sampler, int cancel_state)
{
	pthread_cleanup_push(free_sampler, sampler);
	pthread_setcancelstate(cancel_state, NULL);
	poll(&(struct pollfd){ .fd = sampler->epoll_fd, .events = POLLIN }, 1, -1);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	pthread_cleanup_pop(false);
}

int longpole_sample(const struct longpole_request *request, struct longpole_counts **result,
		    struct longpole_error *error)
{
	struct longpole_sampler *sampler = NULL;
	int cancel_state, errnum = check_request(request, error);

	if (!errnum && !request->duration_ns &&
	    (request->whole_host ||
	     request->options & (LONGPOLE_CHILDREN | LONGPOLE_OUTLAST_TARGETS)))
		errnum = fail(error, EINVAL, "without a duration, this request would never end");
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	errnum = errnum ?: longpole_sampler_start(request, &sampler, error);
	while (sampler && !errnum && !sampler->is_over) {
		wait_cancellably(sampler, cancel_state);
		errnum = advance(sampler) == ENOMEM ? fail_for_memory(error) : 0;
	}
	if (sampler && !errnum) {
		*result = sampler->pending;
		sampler->pending = NULL;
	}
	longpole_sampler_free(sampler);
	pthread_setcancelstate(cancel_state, NULL);
	return errnum;
}
