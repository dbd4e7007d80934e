#include "capture/sources/fds/sock_diag.h"

#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <sys/socket.h>

#include "base/cursor.h"
#include "base/system/seccomp.h"
#include "base/units.h"

/* The kernel puts no more than this in one datagram of a dump. */
#define LARGEST_DATAGRAM (32 * KIB)
/* That is about 30,000 sockets. The rest go unseen. */
#define MOST_BYTES (4 * MIB)

/* Messages and attributes both start with their length and type, and are padded to 4 bytes. */
static bool take_item(struct bytes *items, size_t length_width, size_t header_size, uint64_t *type,
		      struct bytes *payload)
{
	struct cursor cursor = cursor_over(*items);
	uint64_t length = cursor_le(&cursor, length_width);

	*type = cursor_le(&cursor, 2);
	cursor_bytes(&cursor, header_size - length_width - 2);
	*payload = cursor_bytes(&cursor, length - header_size);
	if (cursor.failed)
		return false;
	cursor_bytes(&cursor, -length % NLMSG_ALIGNTO);
	*items = (struct bytes){ (const char *)cursor.at, cursor.left };
	return true;
}

static bool take_message(struct bytes *messages, uint64_t *type, struct bytes *payload)
{
	return take_item(messages, 4, sizeof(struct nlmsghdr), type, payload);
}

bool sock_diag_take_reply(struct bytes *replies, struct bytes *payload)
{
	for (uint64_t type; take_message(replies, &type, payload);)
		if (type == SOCK_DIAG_BY_FAMILY)
			return true;
	return false;
}

bool sock_diag_take_attribute(struct bytes *attributes, uint64_t *type, struct bytes *value)
{
	return take_item(attributes, 2, sizeof(struct nlattr), type, value);
}

/* Both the end of a dump and a refusal start with an errno, which is 0 for success. */
static bool has_failed(struct bytes messages)
{
	struct bytes payload;

	for (uint64_t type; take_message(&messages, &type, &payload);) {
		struct cursor cursor = cursor_over(payload);

		if ((type == NLMSG_ERROR || type == NLMSG_DONE) && cursor_le(&cursor, 4))
			return true;
	}
	return false;
}

bool sock_diag_ask(struct bytes request, bool is_dump, struct buffer *replies)
{
	AUTO_CLOSE int fd = (int)seccomp_guard(
		SECCOMP_NETLINK, socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
	struct nlmsghdr header = { (uint32_t)(sizeof(header) + request.size), SOCK_DIAG_BY_FAMILY,
				   NLM_F_REQUEST | (is_dump ? NLM_F_DUMP : 0) };

	replies->size = 0;
	buffer_append(replies, &header, sizeof(header));
	buffer_append(replies, request.data, request.size);
	bool is_sent = fd >= 0 && send(fd, replies->data, replies->size, 0) > 0;

	/* The kernel makes each datagram during our call before it, so there is none to wait for.
	 */
	for (replies->size = 0; is_sent && replies->size < MOST_BYTES;) {
		ssize_t size = recv(fd, buffer_reserve(replies, LARGEST_DATAGRAM), LARGEST_DATAGRAM,
				    MSG_DONTWAIT);

		if (size <= 0)
			break;
		replies->size += (size_t)size;
	}
	return replies->size && !has_failed(buffer_bytes(replies));
}
