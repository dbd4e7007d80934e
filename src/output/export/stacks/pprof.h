/* Sampled stacks as small pprof profiles, and those as requests to Pyroscope. */
#pragma once

#include "output/export/format.h"

/* Some of the CPU time of one command in one cgroup, in one window if the report has windows. */
struct pprof_piece {
	string_id cgroup; /* may be NO_ID */
	struct bytes command;
	int64_t start_ns;     /* of the window, from that of the report */
	struct buffer *plain; /* a profile that is not compressed, and lacks only its date */
};

void pprof_piece_set_date(const struct pprof_piece *piece, int64_t unix_ns);

struct pprof_limits {
	size_t samples;
	size_t size;  /* a piece ends with the stack that takes it past this */
	size_t depth; /* frames nearer the root are left out */
};

typedef void piece_handler(void *context, const struct pprof_piece *piece);

/* The main event, for a server: it has no labels, of which each would make a series. */
void pprof_divide(const struct report *report, struct pprof_limits limits, piece_handler *handler,
		  void *context);
MUST_USE struct error *pprof_compress(struct bytes plain, struct buffer *packed);

/* For Pyroscope's Push API: a series for each cgroup and command. The report needs a sample. */
MUST_USE struct error *pyroscope_write_requests(struct request_sink sink,
						const struct report *report, warning_sink *warn);
