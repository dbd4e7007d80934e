/* Times reads and writes, closes that fail, the making of connections, and lookups of hosts. */
#include <fcntl.h>
#include <sys/socket.h>

#include "probe/files/files.h"

/* EAGAIN from a descriptor that blocks means that its SO_RCVTIMEO or SO_SNDTIMEO ran out. */
static void end_on_descriptor(struct timed_call *call, long result, int flags)
{
	call->ended_ns = timing_now();
	call->outcome = call->outcome ?: outcome_of(result);
	if (result < 0 && (errno == EAGAIN || errno == EINPROGRESS)) {
		if (call->ended_ns - call->began_ns >= LONG_CALL_NS && !(flags & MSG_DONTWAIT) &&
		    channel_is_open() && !(sys(fcntl, call->fd, F_GETFL) & O_NONBLOCK)) {
			call->outcome = OUTCOME_TIMED_OUT;
		} else {
			call->outcome = errno == EAGAIN ? OUTCOME_FAILED : OUTCOME_DONE;
			call->sending = SEND_ADDED_UP;
		}
	}
	timing_add(call);
}

static void end_transfer(enum call kind, int fd, ssize_t result, int flags, int64_t began_ns)
{
	struct timed_call call = { kind,
				   .operand = OPERAND_DESCRIPTOR,
				   .fd = fd,
				   .writes = kind == CALL_WRITE,
				   .bytes = result > 0 && !(flags & MSG_PEEK) ? result : 0,
				   .began_ns = began_ns };

	if (result < 0 ? errno == EPIPE || errno == ECONNRESET : !result && kind == CALL_READ)
		call.outcome = OUTCOME_END_OF_FILE;
	end_on_descriptor(&call, result, flags);
	if (kind == CALL_WRITE && result > 0)
		files_note_write(fd);
}

/* One with no address was connected, or is one of a pair. */
static void note_address(const void *address)
{
	if (address)
		files_report(USE_SOCKET, 0);
}

/* A write this small may be one thread waking another. */
static int64_t begin_write(int fd, size_t size)
{
	if (size <= sizeof(uint64_t))
		wake_stamp((uintptr_t)fd);
	return timing_begin_on(fd, true);
}

#define READS(flags) \
	timing_begin_on(fd, false), end_transfer(CALL_READ, fd, result, flags, began_ns)
#define WRITES(size, flags) \
	begin_write(fd, size), end_transfer(CALL_WRITE, fd, result, flags, began_ns)

/* clang-format off */
TIMED(ssize_t, read, (int fd, void *to, size_t size), (fd, to, size), READS(0))
TIMED(ssize_t, __read_chk, (int fd, void *to, size_t size, size_t room), (fd, to, size, room),
      READS(0))
TIMED(ssize_t, readv, (int fd, const void *parts, int count), (fd, parts, count), READS(0))
TIMED(ssize_t, recv, (int fd, void *to, size_t size, int flags), (fd, to, size, flags),
      READS(flags))
TIMED(ssize_t, __recv_chk, (int fd, void *to, size_t size, size_t room, int flags),
      (fd, to, size, room, flags), READS(flags))
TIMED(ssize_t, recvfrom, (int fd, void *to, size_t size, int flags, void *from, void *length),
      (fd, to, size, flags, from, length), READS(flags))
TIMED(ssize_t, __recvfrom_chk,
      (int fd, void *to, size_t size, size_t room, int flags, void *from, void *length),
      (fd, to, size, room, flags, from, length), READS(flags))
TIMED(ssize_t, recvmsg, (int fd, void *message, int flags), (fd, message, flags), READS(flags))
TIMED(int, eventfd_read, (int fd, void *value), (fd, value), timing_begin_on(fd, false),
      end_transfer(CALL_READ, fd, result ?: (int)sizeof(uint64_t), 0, began_ns))

TIMED(ssize_t, write, (int fd, const void *from, size_t size), (fd, from, size), WRITES(size, 0))
TIMED(ssize_t, writev, (int fd, const void *parts, int count), (fd, parts, count),
      WRITES(SIZE_MAX, 0))
TIMED(ssize_t, send, (int fd, const void *from, size_t size, int flags), (fd, from, size, flags),
      WRITES(size, flags))
TIMED(ssize_t, sendto,
      (int fd, const void *from, size_t size, int flags, const void *to, socklen_t length),
      (fd, from, size, flags, to, length), WRITES(size, flags), note_address(to))
TIMED(ssize_t, sendmsg, (int fd, const struct msghdr *message, int flags), (fd, message, flags),
      WRITES(SIZE_MAX, flags), note_address(result < 0 ? NULL : message->msg_name))
TIMED(int, eventfd_write, (int fd, uint64_t value), (fd, value), WRITES(sizeof(value), 0))
TIMED_SINCE(27, ssize_t, copy_file_range,
	    (int from, void *from_offset, int fd, void *offset, size_t size, unsigned int flags),
	    (from, from_offset, fd, offset, size, flags), WRITES(SIZE_MAX, 0))

#define TIMED_WITH_OFFSETS(bits) \
	TIMED(ssize_t, pread##bits, (int fd, void *to, size_t size, off_t offset), \
	      (fd, to, size, offset), READS(0)) \
	TIMED(ssize_t, __pread##bits##_chk, \
	      (int fd, void *to, size_t size, off_t offset, size_t room), \
	      (fd, to, size, offset, room), READS(0)) \
	TIMED(ssize_t, preadv##bits, (int fd, const void *parts, int count, off_t offset), \
	      (fd, parts, count, offset), READS(0)) \
	TIMED(ssize_t, pwrite##bits, (int fd, const void *from, size_t size, off_t offset), \
	      (fd, from, size, offset), WRITES(SIZE_MAX, 0)) \
	TIMED(ssize_t, pwritev##bits, (int fd, const void *parts, int count, off_t offset), \
	      (fd, parts, count, offset), WRITES(SIZE_MAX, 0)) \
	TIMED(ssize_t, sendfile##bits, (int fd, int from, void *offset, size_t size), \
	      (fd, from, offset, size), WRITES(SIZE_MAX, 0))
TIMED_WITH_OFFSETS()
TIMED_WITH_OFFSETS(64)
/* clang-format on */

/*
 * A loop that closes every possible descriptor fails again and again, so the clock is read only
 * after a failure. The first of each series is counted without its time.
 */
static int close_and_count(int (*next)(int fd), int fd)
{
	static THREAD_LOCAL bool has_just_failed;
	int64_t began_ns = has_just_failed ? timing_begin() : 0;

	files_before_close(fd, false);
	int result = next(fd);

	has_just_failed = result && errno == EBADF;
	if (has_just_failed && (began_ns || (began_ns = timing_begin())))
		timing_end(&(struct timed_call){ CALL_CLOSE, OUTCOME_FAILED,
						 .sending = SEND_ADDED_UP, .began_ns = began_ns });
	return result;
}

DEFINE_WRAPPER(int, close, (int fd), return timing_is_on() ? close_and_count(next, fd) : next(fd);)
EXPORT_WRAPPER(close)

static void end_accept(int fd, int result, int64_t began_ns)
{
	end_on_descriptor(&(struct timed_call){ CALL_ACCEPT, .operand = OPERAND_DESCRIPTOR,
						.fd = fd, .began_ns = began_ns },
			  result, 0);
	if (result >= 0)
		timing_note_descriptor(result, false);
}

static void end_connect(int fd, const void *address, socklen_t size, int result, int64_t began_ns)
{
	struct timed_call call = { CALL_CONNECT, .operand = OPERAND_ADDRESS,
				   .fd = fd,	 .pointer = address,
				   .size = size, .began_ns = began_ns };
	int error = result ? errno : 0;

	/* It is the address that the kernel takes first, after the descriptor. */
	if (error == EBADF || error == EFAULT || error == EINVAL || error == ENOSYS ||
	    error == EPERM || error == EACCES || error == ENOTSOCK)
		return;
	/* A client that is refused tends to sleep and try again. */
	if (error == ECONNREFUSED)
		call.sending = SEND_AT_ONCE;
	poll_note_connecting(error == EINPROGRESS ? fd : -1);
	end_on_descriptor(&call, result, 0);
	timing_note_descriptor(fd, false);
}

static void end_lookup(const char *host, bool is_found, int64_t began_ns)
{
	timing_end(&(struct timed_call){ CALL_LOOKUP, is_found ? OUTCOME_DONE : OUTCOME_FAILED,
					 host ? OPERAND_HOST : OPERAND_NONE, .pointer = host,
					 .began_ns = began_ns });
}

#define LOOKS_UP(host, is_found) timing_begin(), end_lookup(host, is_found, began_ns)

/* clang-format off */
TIMED(int, accept, (int fd, void *from, void *length), (fd, from, length),
      timing_begin_on(fd, false), end_accept(fd, result, began_ns))
TIMED(int, accept4, (int fd, void *from, void *length, int flags), (fd, from, length, flags),
      timing_begin_on(fd, false), end_accept(fd, result, began_ns))
TIMED(int, connect, (int fd, const void *to, socklen_t size), (fd, to, size), timing_begin(),
      end_connect(fd, to, size, result, began_ns), note_address(to))
TIMED(int, bind, (int fd, const void *to, socklen_t size), (fd, to, size), timing_begin(),
      note_address(to))
/* This is how an event loop learns what came of a connect, and so what its epoll was for. */
TIMED(int, getsockopt, (int fd, int level, int option, void *value, void *size),
      (fd, level, option, value, size),
      level == SOL_SOCKET && option == SO_ERROR ? timing_begin_on(fd, true) : 0, (void)0)
TIMED(int, listen, (int fd, int backlog), (fd, backlog), timing_begin(),
      describe_note_listener(fd))

TIMED(int, getaddrinfo, (const char *host, const char *service, const void *hints, void *found_list),
      (host, service, hints, found_list), LOOKS_UP(host, !result))
TIMED(void *, gethostbyname, (const char *host), (host), LOOKS_UP(host, result))
TIMED(int, gethostbyname_r,
      (const char *host, void *entry, char *room, size_t size, void **answer, int *error),
      (host, entry, room, size, answer, error), LOOKS_UP(host, !result && *answer))
TIMED(void *, gethostbyaddr, (const void *address, socklen_t length, int family),
      (address, length, family), LOOKS_UP(NULL, result))
TIMED(int, gethostbyaddr_r,
      (const void *address, socklen_t length, int family, void *entry, char *room, size_t size,
       void **answer, int *error),
      (address, length, family, entry, room, size, answer, error),
      LOOKS_UP(NULL, !result && *answer))
TIMED(int, getnameinfo,
      (const void *address, socklen_t length, char *host, socklen_t host_size, char *service,
       socklen_t service_size, int flags),
      (address, length, host, host_size, service, service_size, flags), LOOKS_UP(NULL, !result))
/* clang-format on */
