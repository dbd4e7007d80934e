/* Reports as the bodies of HTTP requests, each within the limits of a default server. */
#pragma once

#include "analysis/report.h"

/* The body is JSON, and is valid only during the call. */
typedef void request_handler(void *context, struct bytes body);

struct request_sink {
	request_handler *handler;
	void *context;
};

/* For Pyroscope's Push API: a series for each cgroup and command. The report needs a sample. */
MUST_USE struct error *pyroscope_write(const struct report *report, int64_t start_unix_ns,
				       const char *host, struct request_sink sink);

/* For an OTLP collector. `shortened` counts the spans that were too large to send whole. */
MUST_USE struct error *otlp_write_batches(const struct report *report, int64_t start_unix_ns,
					  struct request_sink sink, int64_t *shortened);
