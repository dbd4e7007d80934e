/* A stream of events in time order, read in batches: a recording, or an imported file. */
#pragma once

#include "base/error.h"
#include "model/event.h"

enum source_clock {
	SOURCE_CLOCK_MONOTONIC, /* nanoseconds */
	SOURCE_CLOCK_WALL,	/* nanoseconds, but may have been stepped */
	SOURCE_CLOCK_TSC,	/* cycles, kept exact */
};

/* Valid until the next read. An empty batch is the end of the stream. */
struct batch {
	const struct event *events;
	size_t count;
};

/* Where the user says that names for samples are to be found. It must outlive the source. */
struct symbol_hints {
	char *const *folders; /* ends in NULL; or NULL */
	const char *kallsyms; /* or NULL */
};

struct source {
	const char *format; /* as the JSON report names it */
	enum source_clock clock;
	/* Damage that can be survived is an EVENT_GAP, not an error. */
	struct error *(*read)(struct source *source, struct batch *batch);
	void (*destroy)(struct source *source);
	struct symbol_hints hints; /* may be set until the first read */
	int64_t tsc_hz;		   /* likewise; 0 unless the user gave it */
	bool wants_only_totals;	   /* likewise; whoever reads it will draw no timeline */
	bool wants_only_replay;	   /* of a job of any size, and with no findings */
};

static inline void source_destroy(struct source *source)
{
	if (source)
		source->destroy(source);
}
