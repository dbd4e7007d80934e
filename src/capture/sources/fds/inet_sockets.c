#include "capture/sources/fds/inet_sockets.h"

#include <linux/inet_diag.h>
#include <netinet/tcp.h>
#include <stdio.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/cursor.h"
#include "capture/sources/fds/sock_diag.h"
#include "capture/sources/proc/procfs.h"

#define FIRST_EPHEMERAL_PORT 32768

bool inet_socket_take_reply(struct bytes *replies, struct inet_socket *socket)
{
	struct endpoint *ends[] = { &socket->local, &socket->remote };
	struct bytes payload;

	if (!sock_diag_take_reply(replies, &payload) || payload.size < sizeof(struct inet_diag_msg))
		return false;
	struct cursor cursor = cursor_over(payload);
	size_t size = cursor_le(&cursor, 1) == AF_INET ? IPV4_SIZE : sizeof(struct in6_addr);

	cursor_bytes(&cursor, offsetof(struct inet_diag_msg, id) - 1);
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
		ends[i]->port = __builtin_bswap16((uint16_t)cursor_le(&cursor, 2));
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
		*ends[i] = endpoint_of(cursor_bytes(&cursor, sizeof(struct in6_addr)).data, size,
				       ends[i]->port);
	cursor = cursor_over(text_after(payload, offsetof(struct inet_diag_msg, idiag_inode)));
	socket->inode = (int64_t)cursor_le(&cursor, 4);
	return true;
}

/* As in "0100007F:1538". Each 4 bytes of the address are printed as a number of the host's. */
static bool parse_hex_endpoint(struct bytes text, struct endpoint *endpoint)
{
	struct bytes digits = text_take_until(&text, ':');
	uint32_t words[4];
	uint64_t value;

	if (digits.size != 2 * sizeof(words[0]) && digits.size != 2 * sizeof(words))
		return false;
	for (size_t i = 0; i < digits.size / 8; i++) {
		if (!text_to_hex((struct bytes){ digits.data + 8 * i, 8 }, &value))
			return false;
		words[i] = (uint32_t)value;
	}
	if (!text_to_hex(text, &value))
		return false;
	*endpoint = endpoint_of(words, digits.size / 2, (uint16_t)value);
	return true;
}

bool inet_socket_take_line(struct bytes *text, struct inet_socket *socket)
{
	enum {
		LOCAL = 1,
		REMOTE,
		INODE = 9
	};

	while (text->size) {
		struct bytes line = text_take_line(text), columns[INODE + 1];

		for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
			columns[i] = text_take_word(&line);
		socket->inode = text_to_number(columns[INODE]);
		if (is_known(socket->inode) && parse_hex_endpoint(columns[LOCAL], &socket->local) &&
		    parse_hex_endpoint(columns[REMOTE], &socket->remote))
			return true;
	}
	return false;
}

void inet_sockets_deinit(struct inet_sockets *sockets)
{
	vector_deinit(&sockets->all);
}

/* sock_diag is much the quicker, but it is for our own namespace, and a kernel may lack it. */
static void read_family(struct inet_sockets *sockets, pid_t pid, bool is_ours, int family)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	struct inet_diag_req_v2 request = { (uint8_t)family, (uint8_t)sockets->protocol,
					    .idiag_states = ~(1U << TCP_TIME_WAIT) };
	bool (*take)(struct bytes *, struct inet_socket *) = inet_socket_take_reply;
	struct inet_socket socket;
	char name[16];

	if (!is_ours || !sock_diag_ask((struct bytes){ (const char *)&request, sizeof(request) },
				       true, &text)) {
		snprintf(name, sizeof(name), "net/%s%s",
			 sockets->protocol == IPPROTO_TCP ? "tcp" : "udp",
			 family == AF_INET6 ? "6" : "");
		procfs_read(is_ours ? getpid() : pid, 0, name, &text);
		take = inet_socket_take_line;
	}
	for (struct bytes rest = buffer_bytes(&text); take(&rest, &socket);)
		vector_push(&sockets->all, socket);
}

void inet_sockets_read(struct inet_sockets *sockets, pid_t pid)
{
	/* For a process that has ended, ours is the only table to be had. */
	bool is_ours = procfs_link_is_ours(pid, "ns/net", true);

	sockets->all.count = 0;
	sockets->read_ns = clock_ns(CLOCK_MONOTONIC);
	read_family(sockets, pid, is_ours, AF_INET);
	read_family(sockets, pid, is_ours, AF_INET6);
}

static bool are_same(const struct endpoint *a, const struct endpoint *b)
{
	return a->port == b->port && IN6_ARE_ADDR_EQUAL(&a->address, &b->address);
}

static bool is_wildcard(const struct in6_addr *address)
{
	return IN6_IS_ADDR_UNSPECIFIED(address) ||
	       (IN6_IS_ADDR_V4MAPPED(address) && !address->s6_addr32[3]);
}

static bool is_of_this_machine(const struct inet_sockets *sockets, const struct in6_addr *address)
{
	vector_for_each(socket, &sockets->all)
		if (IN6_ARE_ADDR_EQUAL(&socket->local.address, address))
			return true;
	return IN6_IS_ADDR_LOOPBACK(address) || is_wildcard(address) ||
	       (IN6_IS_ADDR_V4MAPPED(address) && address->s6_addr[IPV4_AT] == IN_LOOPBACKNET);
}

/* As in the kernel, a socket that is bound to the very address beats one that is bound to any. */
static int64_t listener_at(const struct inet_sockets *sockets, const struct endpoint *endpoint)
{
	int64_t inode = 0;

	vector_for_each(socket, &sockets->all) {
		if (socket->remote.port || socket->local.port != endpoint->port)
			continue;
		if (are_same(&socket->local, endpoint))
			return socket->inode;
		if (is_wildcard(&socket->local.address) && !inode)
			inode = socket->inode;
	}
	return inode;
}

static struct connection connection_to(const struct inet_sockets *sockets,
				       const struct endpoint *endpoint)
{
	if (!is_of_this_machine(sockets, &endpoint->address))
		return (struct connection){ .is_remote = true };
	return (struct connection){ .listener_inode = listener_at(sockets, endpoint) };
}

/* The listener may have closed since. The probe goes by the ports in the same way. */
static bool is_listening_end(const struct inet_sockets *sockets, const struct inet_socket *socket)
{
	return !socket->remote.port || listener_at(sockets, &socket->local) ||
	       (socket->local.port < FIRST_EPHEMERAL_PORT &&
		socket->remote.port >= FIRST_EPHEMERAL_PORT);
}

bool inet_sockets_describe(const struct inet_sockets *sockets, int64_t inode,
			   struct connection *connection, struct buffer *name)
{
	const struct inet_socket *own = NULL;

	vector_for_each(socket, &sockets->all)
		if (socket->inode == inode)
			own = socket;
	if (!own || inode <= 0)
		return false;
	socket_name_append_inet(name, is_listening_end(sockets, own) ? &own->local : &own->remote);
	*connection = own->remote.port ? connection_to(sockets, &own->remote)
				       : (struct connection){ .is_listening = true };
	vector_for_each(socket, &sockets->all)
		if (are_same(&socket->local, &own->remote) &&
		    are_same(&socket->remote, &own->local))
			connection->peer_inode = socket->inode;
	return true;
}

struct connection inet_sockets_find_listener(const struct inet_sockets *sockets, struct bytes name)
{
	struct endpoint endpoint;

	if (!endpoint_parse(name, &endpoint))
		return (struct connection){ 0 };
	struct connection connection = connection_to(sockets, &endpoint);

	/* No socket has that address now, but one that listens on all of ours may have had it. */
	connection.is_remote &= !listener_at(sockets, &endpoint);
	return connection;
}
