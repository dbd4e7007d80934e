#include "capture/sources/spans/sender.h"

#include <errno.h>
#include <inttypes.h>

#include "base/clock.h"
#include "capture/sources/listener.h"
#include "capture/sources/probe/clocks.h"
#include "probe/wire.h"

static bool send_to(pid_t recorder, enum protocol protocol, struct bytes message)
{
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct sockaddr_un address;
	socklen_t length = listener_address(protocol, recorder, &address);
	struct ucred peer;
	socklen_t peer_size = sizeof(peer);

	/* Anyone can bind the name, so check that it is held by the process that it names. */
	return fd >= 0 && !connect(fd, (struct sockaddr *)&address, length) &&
	       !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) &&
	       peer.pid == recorder &&
	       send(fd, message.data, message.size, MSG_NOSIGNAL) == (ssize_t)message.size;
}

void send_parent_booted(void)
{
	struct wire_message message = {
		.version = WIRE_VERSION,
		.kind = WIRE_BOOTED,
		.size = sizeof(message),
		.pid = getpid(),
		.tid = getpid(),
		.ppid = getppid(),
		.time_ns = clock_ns(CLOCK_MONOTONIC),
		.cpu_ns = UNKNOWN,
		.clock_epoch_ns = clock_epoch_ns(),
	};
	struct procfs_stat stat;

	if (!procfs_read_stat(message.ppid, &stat))
		return;
	message.booted.faults = stat.own.minor_faults + stat.own.major_faults;
	message.booted.is_for_parent = 1;
	for (pid_t ancestor = message.ppid; procfs_read_stat(ancestor, &stat); ancestor = stat.ppid)
		send_to(ancestor, PROTOCOL_WIRE,
			(struct bytes){ (char *)&message, sizeof(message) });
}

void span_sender_init(struct span_sender *sender)
{
	struct procfs_stat stat;

	*sender = (struct span_sender){ 0 };
	for (pid_t ancestor = getppid(); procfs_read_stat(ancestor, &stat); ancestor = stat.ppid) {
		errno = 0;
		/* A full backlog may have room for a later line, which reports the loss. */
		if (send_to(ancestor, PROTOCOL_SPANS, bytes_of("")) || errno == EAGAIN)
			vector_push(&sender->recorders, ancestor);
	}
}

void span_sender_deinit(struct span_sender *sender)
{
	vector_deinit(&sender->recorders);
}

void span_sender_send(struct span_sender *sender, const char *line)
{
	AUTO_FREE char *whole = xasprintf("%s\ttime=%" PRId64 "\tlost=%" PRId64 "\n", line,
					  clock_ns(CLOCK_MONOTONIC), sender->lost);
	bool is_sent = true;

	vector_for_each(recorder, &sender->recorders)
		is_sent &= send_to(*recorder, PROTOCOL_SPANS, bytes_of(whole));
	sender->lost = is_sent ? 0 : sender->lost + 1;
}
