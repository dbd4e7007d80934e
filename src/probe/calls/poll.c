/* Times the calls that wait for any of several descriptors, or for a signal. */
#include <poll.h>
#include <sys/epoll.h>

#include "probe/calls/calls.h"

/* A read or write that comes later than this after an epoll is not its consequence. */
#define EPOLL_PATIENCE_NS (5 * MILLISECOND)
#define WORD_BITS 64

static THREAD_LOCAL struct {
	/* An epoll does not say which descriptor is ready, so it is held until the next call. */
	int64_t epoll_began_ns;
	int64_t epoll_ended_ns;
	uint32_t epoll_events;
	bool epoll_could_wait;
	bool is_connecting;
	int connecting_fd;
} thread;

void poll_forget(void)
{
	thread = (__typeof__(thread)){ 0 };
}

void poll_note_connecting(int fd)
{
	thread.is_connecting = fd >= 0;
	thread.connecting_fd = fd;
}

static struct timed_call poll_of(enum call call, int ready_count, bool could_wait, int64_t began_ns)
{
	return (struct timed_call){ call, ready_count ? outcome_of(ready_count) : OUTCOME_TIMED_OUT,
				    .sending = could_wait ? SEND_ALONE_IF_LONG : SEND_ADDED_UP,
				    .began_ns = began_ns };
}

/* The wait for a connection takes the place of the connect() that only began it. */
static void become_connect(struct timed_call *call, unsigned int events)
{
	bool is_over = call->outcome == OUTCOME_DONE;

	timing_take_back(
		&(struct timed_call){ CALL_CONNECT, OUTCOME_DONE, OPERAND_ADDRESS, call->fd });
	thread.is_connecting = !is_over;
	call->call = CALL_CONNECT;
	call->writes = false;
	if (is_over && events & POLLERR) {
		call->outcome = OUTCOME_FAILED;
		call->sending = SEND_AT_ONCE;
	}
}

/* `events` are those that came, or on a timeout those that were wanted. */
static void set_descriptor(struct timed_call *call, int fd, unsigned int events)
{
	if (fd < 0)
		return;
	call->operand = OPERAND_DESCRIPTOR;
	call->fd = fd;
	call->writes = events & POLLOUT && !(events & POLLIN);
	if (thread.is_connecting && fd == thread.connecting_fd && events & POLLOUT)
		become_connect(call, events);
	else if (call->outcome == OUTCOME_DONE && events & POLLHUP && !(events & POLLIN))
		call->outcome = OUTCOME_END_OF_FILE;
}

void poll_settle(int fd, bool writes)
{
	if (thread.epoll_began_ns) {
		struct timed_call call =
			poll_of(CALL_EPOLL, 1, thread.epoll_could_wait, thread.epoll_began_ns);
		unsigned int events =
			thread.epoll_events & (writes ? POLLOUT | POLLERR : POLLIN | POLLHUP);

		call.ended_ns = thread.epoll_ended_ns;
		thread.epoll_began_ns = 0;
		if (fd >= 0 && events && timing_now() - call.ended_ns < EPOLL_PATIENCE_NS)
			set_descriptor(&call, fd, events);
		timing_add(&call);
	}
	if (thread.is_connecting && fd == thread.connecting_fd)
		thread.is_connecting = false;
}

/* Epoll's events have the same bits as poll's. */
static void end_epoll(const struct epoll_event *events, int result, bool could_wait,
		      int64_t began_ns)
{
	if (result <= 0) {
		struct timed_call call = poll_of(CALL_EPOLL, result, could_wait, began_ns);

		timing_end(&call);
		return;
	}
	thread.epoll_ended_ns = timing_now();
	thread.epoll_events = events[0].events | events[result - 1].events;
	thread.epoll_could_wait = could_wait;
	thread.epoll_began_ns = began_ns;
}

/* With no descriptors and some timeout, a poll is a sleep, and is reported as the others are. */
#define IS_SLEEP INT64_MIN

static int64_t begin_poll(bool is_sleep, int64_t length_ns)
{
	int64_t began_ns = timing_begin();

	if (!began_ns || !is_sleep || !length_ns)
		return began_ns;
	report_wait(WIRE_WAIT_TIMER, length_ns);
	return IS_SLEEP;
}

static int64_t begin_poll_until(bool is_empty, const struct timespec *time, int64_t unit_ns)
{
	bool is_sleep = is_empty && time && timing_is_on() && channel_is_open();

	return begin_poll(is_sleep, is_sleep ? sleep_length(time, unit_ns, 0) : 0);
}

static void end_poll(const struct pollfd *fds, nfds_t count, int result, bool could_wait,
		     int64_t began_ns)
{
	struct timed_call call = poll_of(count || !could_wait ? CALL_POLL : CALL_SIGNAL, result,
					 could_wait, began_ns);
	const struct pollfd *chosen = NULL;
	int candidates = 0;

	if (began_ns == IS_SLEEP) {
		report_wait(WIRE_WAIT_OVER, -1);
		return;
	}
	/* The first that is ready, or on a timeout the only one. */
	for (nfds_t i = 0; result >= 0 && i < count && candidates < (result ? 1 : 2); i++)
		if (result ? fds[i].revents : fds[i].fd >= 0) {
			chosen = &fds[i];
			candidates++;
		}
	if (candidates == 1)
		set_descriptor(&call, chosen->fd,
			       (uint16_t)(result ? chosen->revents : chosen->events));
	timing_end(&call);
}

/* Any result but an error shows that the timeout can be read. */
static bool allowed_waiting(const struct timespec *time, int result)
{
	return result < 0 || !time || time->tv_sec || time->tv_nsec;
}

struct selection {
	int count;
	const uint64_t *reads;
	const uint64_t *writes;
	const uint64_t *errors;
	uint64_t watched_reads; /* these two are 0 if they were not looked at */
	uint64_t watched_writes;
};

static uint64_t word_of(const uint64_t *set, int index, int count)
{
	int bits = count - index * WORD_BITS;

	return set ? set[index] & (bits < WORD_BITS ? (UINT64_C(1) << bits) - 1 : UINT64_MAX) : 0;
}

/* A timeout clears the sets, so what is in them can only be seen beforehand. */
static int64_t begin_select(struct selection *selection, const void *time, int64_t unit_ns)
{
	int64_t began_ns = begin_poll_until(!selection->count, time, unit_ns);
	const uint64_t *reads = selection->reads, *writes = selection->writes;

	if (began_ns > 0 && time && selection->count > 0 && selection->count <= WORD_BITS &&
	    !(((uintptr_t)reads | (uintptr_t)writes) % sizeof(uint64_t)) &&
	    timing_may_check(began_ns) && (!reads || is_readable(reads)) &&
	    (!writes || is_readable(writes))) {
		selection->watched_reads = word_of(reads, 0, selection->count);
		selection->watched_writes = word_of(writes, 0, selection->count);
	}
	return began_ns;
}

static bool set_first_of(struct timed_call *call, int index, uint64_t reads, uint64_t writes)
{
	uint64_t first = (reads | writes) & -(reads | writes);

	if (first)
		set_descriptor(call, index * WORD_BITS + __builtin_ctzll(first),
			       (reads & first ? POLLIN : 0) | (writes & first ? POLLOUT : 0));
	return first;
}

static void end_select(const struct selection *selection, int result, int64_t began_ns)
{
	/* select() counts its timeout down, so we cannot tell whether it could have waited. */
	struct timed_call call = poll_of(CALL_SELECT, result, true, began_ns);
	uint64_t watched = selection->watched_reads | selection->watched_writes;
	int count = selection->count;

	if (began_ns == IS_SLEEP) {
		report_wait(WIRE_WAIT_OVER, -1);
		return;
	}
	if (!result && !(watched & (watched - 1)))
		set_first_of(&call, 0, selection->watched_reads, selection->watched_writes);
	/* The kernel ignores a count beyond its own table, so the sets may end at any ready word.
	 */
	for (int i = 0; result > 0 && i * WORD_BITS < count; i++)
		if (set_first_of(&call, i, word_of(selection->reads, i, count),
				 word_of(selection->writes, i, count)) ||
		    word_of(selection->errors, i, count))
			break;
	timing_end(&call);
}

/* A signal is what these wait for, so it is no interruption. */
static void end_signal_wait(bool has_timed_out, int64_t began_ns)
{
	timing_end(&(struct timed_call){ CALL_SIGNAL,
					 has_timed_out ? OUTCOME_TIMED_OUT : OUTCOME_DONE,
					 .began_ns = began_ns });
}

#define POLLS_FOR_MS \
	begin_poll(!count && ms > 0, ms * MILLISECOND), end_poll(fds, count, result, ms, began_ns)
#define POLLS_FOR_TIME                     \
	begin_poll_until(!count, time, 1), \
		end_poll(fds, count, result, allowed_waiting(time, result), began_ns)
#define AWAITS_SIGNAL(has_timed_out) timing_begin(), end_signal_wait(has_timed_out, began_ns)

#define TIMED_SELECT(name, parameters, arguments, unit_ns)                     \
	DEFINE_WRAPPER(int, name, parameters, {                                \
		struct selection selection = { count, reads, writes, errors }; \
		int64_t began_ns = begin_select(&selection, time, unit_ns);    \
		int result = next arguments;                                   \
                                                                               \
		if (began_ns)                                                  \
			end_select(&selection, result, began_ns);              \
		return result;                                                 \
	})                                                                     \
	EXPORT_WRAPPER(name)

/* clang-format off */
TIMED(int, poll, (struct pollfd *fds, nfds_t count, int ms), (fds, count, ms), POLLS_FOR_MS)
TIMED(int, __poll_chk, (struct pollfd *fds, nfds_t count, int ms, size_t room),
      (fds, count, ms, room), POLLS_FOR_MS)
TIMED(int, ppoll, (struct pollfd *fds, nfds_t count, const struct timespec *time, const void *mask),
      (fds, count, time, mask), POLLS_FOR_TIME)
TIMED(int, __ppoll_chk,
      (struct pollfd *fds, nfds_t count, const struct timespec *time, const void *mask, size_t room),
      (fds, count, time, mask, room), POLLS_FOR_TIME)

TIMED_SELECT(select, (int count, void *reads, void *writes, void *errors, void *time),
	     (count, reads, writes, errors, time), MICROSECOND)
TIMED_SELECT(pselect,
	     (int count, void *reads, void *writes, void *errors, const void *time, const void *mask),
	     (count, reads, writes, errors, time, mask), 1)

TIMED(int, epoll_wait, (int fd, struct epoll_event *events, int room, int ms),
      (fd, events, room, ms), timing_begin(), end_epoll(events, result, ms, began_ns))
TIMED(int, epoll_pwait, (int fd, struct epoll_event *events, int room, int ms, const void *mask),
      (fd, events, room, ms, mask), timing_begin(), end_epoll(events, result, ms, began_ns))
TIMED_SINCE(35, int, epoll_pwait2,
	    (int fd, struct epoll_event *events, int room, const struct timespec *time,
	     const void *mask),
	    (fd, events, room, time, mask), timing_begin(),
	    end_epoll(events, result, allowed_waiting(time, result), began_ns))

TIMED(int, pause, (void), (), AWAITS_SIGNAL(false))
TIMED(int, sigsuspend, (const void *mask), (mask), AWAITS_SIGNAL(false))
TIMED(int, sigwait, (const void *set, int *number), (set, number), AWAITS_SIGNAL(false))
TIMED(int, sigwaitinfo, (const void *set, void *info), (set, info), AWAITS_SIGNAL(false))
TIMED(int, sigtimedwait, (const void *set, void *info, const void *time), (set, info, time),
      AWAITS_SIGNAL(result < 0 && errno == EAGAIN))
/* clang-format on */
