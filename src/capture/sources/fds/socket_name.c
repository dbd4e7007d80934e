#include "capture/sources/fds/socket_name.h"

#include <arpa/inet.h>
#include <sys/un.h>

#include "base/bytes.h"

struct endpoint endpoint_of(const void *address, size_t size, uint16_t port)
{
	struct endpoint endpoint = { { .s6_addr = { [10] = 0xff, [11] = 0xff } }, port };

	memcpy(endpoint.address.s6_addr + sizeof(endpoint.address) - size, address, size);
	return endpoint;
}

bool endpoint_parse(struct bytes name, struct endpoint *endpoint)
{
	const char *colon = name.size ? memrchr(name.data, ':', name.size) : NULL;
	char host[INET6_ADDRSTRLEN], bytes[sizeof(struct in6_addr)];

	if (!colon)
		return false;
	struct bytes before = { name.data, (size_t)(colon - name.data) };
	int64_t port = text_to_number(text_after(name, before.size + 1));
	bool is_v6 = text_starts_with(before, "[");

	before = text_trim(before, "[]");
	if (port <= 0 || port > UINT16_MAX || before.size >= sizeof(host))
		return false;
	memcpy(host, before.data, before.size);
	host[before.size] = '\0';
	if (inet_pton(is_v6 ? AF_INET6 : AF_INET, host, bytes) != 1)
		return false;
	*endpoint = endpoint_of(bytes, is_v6 ? sizeof(bytes) : IPV4_SIZE, (uint16_t)port);
	return true;
}

void socket_name_append_inet(struct buffer *name, const struct endpoint *endpoint)
{
	const uint8_t *bytes = endpoint->address.s6_addr;
	char host[INET6_ADDRSTRLEN];

	if (IN6_IS_ADDR_V4MAPPED(&endpoint->address))
		buffer_printf(name, "%s", inet_ntop(AF_INET, bytes + IPV4_AT, host, sizeof(host)));
	else
		buffer_printf(name, "[%s]", inet_ntop(AF_INET6, bytes, host, sizeof(host)));
	buffer_printf(name, ":%d", endpoint->port);
}

void socket_name_append_unix(struct buffer *name, struct bytes sun_path)
{
	if (sun_path.size && !sun_path.data[0]) {
		buffer_append_byte(name, '@');
		sun_path = text_after(sun_path, 1);
	}
	sun_path = text_take_until(&sun_path, '\0');
	buffer_append(name, sun_path.data, sun_path.size);
}

void socket_name_append(struct buffer *name, struct bytes sockaddr)
{
	union {
		struct sockaddr_in ipv4; /* its port lies where IPv6 has it */
		struct sockaddr_in6 ipv6;
		struct sockaddr_un local;
	} address = { 0 };
	size_t size = (size_t)min64((int64_t)sockaddr.size, sizeof(address.local));

	if (size <= sizeof(sa_family_t))
		return;
	memcpy(&address, sockaddr.data, size);
	int family = address.local.sun_family;
	uint16_t port = ntohs(address.ipv4.sin_port);
	struct endpoint endpoint =
		family == AF_INET
			? endpoint_of(&address.ipv4.sin_addr, IPV4_SIZE, port)
			: endpoint_of(&address.ipv6.sin6_addr, sizeof(struct in6_addr), port);

	if (family == AF_UNIX)
		socket_name_append_unix(
			name, (struct bytes){ address.local.sun_path, size - sizeof(sa_family_t) });
	else if (family == AF_INET || family == AF_INET6)
		socket_name_append_inet(name, &endpoint);
}
