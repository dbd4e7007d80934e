/* Posts JSON to Pyroscope or to an OTLP collector, and tries again as each one's protocol asks. */
#pragma once

#include "output/export/format.h"

struct push_target {
	enum push_protocol protocol;
	const char *url;
	const char *headers_path; /* this and the next may be NULL */
	const char *ca_path;
	int64_t timeout_ns; /* of one attempt */
};

struct push_client;

/*
 * Checks the target, which must outlive it, and sends nothing. It comes before any thread is
 * started. No error of a client holds a secret.
 */
MUST_USE struct error *push_client_create(const struct push_target *target,
					  struct push_client **result);
void push_client_destroy(struct push_client *client);

struct push_retry_policy {
	int most_attempts;
	/* Is told of each failure that another attempt follows. It may be NULL. */
	void (*observe)(void *context, const struct error *failure);
	void *context;
};

/* Blocks until the body is accepted or given up. After ERROR_FORMAT, another body may pass. */
MUST_USE struct error *push_client_send(struct push_client *client, struct bytes body,
					struct push_retry_policy policy);
/* From any thread. The present push_client_send(), and later ones, fail at once with ECANCELED. */
void push_client_cancel(struct push_client *client);
