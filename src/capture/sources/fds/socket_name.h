/* The name of a socket's address: "127.0.0.1:5432", "[::1]:80", a path or "@abstract". */
#pragma once

#include <netinet/in.h>

#include "base/containers/buffer.h"

#define IPV4_SIZE 4
#define IPV4_AT 12 /* in a mapped address */

struct endpoint {
	struct in6_addr address; /* one of IPv4 is mapped, so both ends agree on it */
	uint16_t port;
};

/* From 4 or 16 bytes in network order. */
struct endpoint endpoint_of(const void *address, size_t size, uint16_t port);
bool endpoint_parse(struct bytes name, struct endpoint *endpoint);

void socket_name_append_inet(struct buffer *name, const struct endpoint *endpoint);
void socket_name_append_unix(struct buffer *name, struct bytes sun_path);
/* Of a struct sockaddr. It appends nothing for any other family. */
void socket_name_append(struct buffer *name, struct bytes sockaddr);
