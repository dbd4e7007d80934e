/* Serves /metrics and /healthz from the caller's loop. No client can make it wait. */
#pragma once

#include "base/containers/buffer.h"
#include "base/error.h"

struct server_pages {
	void (*append_metrics)(void *context, struct buffer *out);
	bool (*is_healthy)(void *context);
	void *context;
};

struct server;

/* `address` is PORT, which means loopback, or ADDR:PORT. Port 0 is any that is free. */
MUST_USE struct error *server_create(const char *address, struct server_pages pages,
				     struct server **result);
void server_destroy(struct server *server);

/* Refuses what server_create() would for its form alone. */
MUST_USE struct error *server_check_address(const char *address);

/* As ADDR:PORT, for the caller to free. */
char *server_address(const struct server *server);
/* server_run() has work once this is readable, or after that long. */
int server_fd(const struct server *server);
int64_t server_timeout_ns(const struct server *server);
void server_run(struct server *server);
