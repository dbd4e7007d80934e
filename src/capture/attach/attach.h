/* Samples what is running already, for a time. */
#pragma once

#include "capture/attach/targets.h"
#include "capture/destination/destination.h"
#include "store/writer.h"

struct attach_options {
	struct attach_scope scope;
	int64_t duration_ns;
	int64_t sample_rate;
	const char *output_path;
	warning_handler *warn;
};

/*
 * It ends early, and whole, on SIGINT, SIGTERM or SIGHUP, or when all its processes have. The
 * caller deinits the destination either way.
 */
MUST_USE struct error *attach_record(const struct attach_options *options,
				     struct destination *destination);

/* The same step by step, for a caller that has events of its own to write. */
struct attachment;

/*
 * It stops once `stop_fd` is readable. `result` is left NULL if the scope skips targets, and none
 * is left.
 */
MUST_USE struct error *attachment_create(const struct attach_scope *scope, int64_t sample_rate,
					 int stop_fd, struct attachment **result);
void attachment_destroy(struct attachment *attachment);

/* Takes over the table, which saves reading /proc/kallsyms. */
void attachment_set_kernel_symbols(struct attachment *attachment, struct symbol_table table);
/*
 * Writes the start of a recording whose time 0 is `origin_ns`, which may lie ahead. Only samples
 * from then until `end_ns` are kept. Times are on the monotonic clock.
 */
void attachment_begin(struct attachment *attachment, struct writer *writer, int64_t origin_ns,
		      int64_t end_ns);
/* False if it was stopped, or a write failed. */
bool attachment_follow(struct attachment *attachment, int64_t until_ns);
/* Writes all that is left but the EVENT_JOB_END. Returns the error of a failed write, if any. */
MUST_USE struct error *attachment_finish(struct attachment *attachment, int64_t end_ns);
