/*
 * The live sources of one recording. Each has a folder, whose source.h says how to start it, and
 * keeps its own state. All that they see goes into one queue. Once it is in time order, each record
 * goes back to its source, which tells the tracker what it means.
 */
#pragma once

#include "capture/tracker/tracker.h"
#include "model/event_queue.h"
#include "model/reorder.h"

#define CAPTURE_ALL (CAPTURE_PROBE | CAPTURE_PROC | CAPTURE_PERF | CAPTURE_BPF)

/* They are driven in this order, which is also that of records that come too late to be sorted. */
enum live_id {
	LIVE_PERF,
	LIVE_BPF,
	LIVE_PROBE,
	LIVE_SPANS,
	LIVE_PTRACE,
	LIVE_PROC,
	LIVE_PEERS,
	LIVE_SAMPLES,
	LIVE_REAPS, /* the recorder's own */
	LIVE_COUNT
};

/*
 * For one command of a job that is recorded on another machine. Such commands are many and short,
 * so only the probe and proc watch it. It gets no spans, files, native stacks or
 * figures of the machine.
 */
struct remote_options {
	struct writer *writer;	/* which the recording takes over */
	const char *probe_path; /* NULL if it does not load here */
	wire_visibility_function *visibility_of;
	bool is_private; /* as under no_log */
};

struct sources;

/* All but `track` may be NULL. */
struct live_source {
	/* The tracker is there, and has no process yet. Adds what is missing from the start. */
	void (*begin)(struct sources *sources, struct event_queue *gaps);
	/* These two fill the queue: whenever `epoll_fd` wakes, and after that at each tick. */
	void (*drain)(struct sources *sources);
	void (*tick)(struct sources *sources, bool is_last);
	/* Takes back what it gave to sources_push(). */
	void (*track)(struct sources *sources, int kind, struct bytes record);
	/* Adds all that it has lost so far to `totals`, which is indexed by enum gap_kind. */
	void (*count_losses)(const struct sources *sources, int64_t *totals, bool is_last);
	void (*destroy)(struct sources *sources);
};

struct sources {
	const struct live_source *live[LIVE_COUNT]; /* NULL for one that is off */
	int working;				    /* a set of enum capture_source */
	int file_sources;			    /* those that report the uses of files */
	struct error *failures[CAPTURE_SOURCE_COUNT];
	int epoll_fd; /* wakes when a source needs draining before the next tick */
	struct reorder queue;
	struct tracker *tracker;
	const struct descendants *descendants;
	const struct user *user;
	const struct remote_options *remote; /* or NULL */
	struct masker *masker; /* learns each secret on arrival, so before any argv that holds it */
	bool hears_from_hosts; /* under --remote */
	bool joins_late;       /* the job was running before we came */
	int64_t helper_cpu_ns; /* of a process that worked for the recorder, once that has ended */
	int64_t written_losses[GAP_UNKNOWN];

	/* The state of each that is on. */
	struct perf_source *perf;
	struct bpf_source *bpf;
	struct probe_source *probe;
	struct spans_source *spans;
	struct ptrace_source *ptrace;
	struct proc_source *proc;
	struct peers_source *peers; /* if there is proc */
	struct sampling *sampling;
	struct scanned_waits *scanned_waits; /* if there is sampling */
};

/* Starts those that must precede the job's fork: spans, and probe and proc if they are `wanted`. */
void sources_init(struct sources *sources, int wanted, const struct descendants *descendants,
		  const struct user *user);
void sources_init_remote(struct sources *sources, const struct descendants *descendants,
			 const struct remote_options *remote);
void sources_deinit(struct sources *sources);

/* NULL unless one of the `needed` sources has failed to start. */
MUST_USE struct error *sources_explain_failure(const struct sources *sources, int needed);
/* Once all have been started. Writes what is missing from the start as gaps. */
void sources_begin(struct sources *sources, struct tracker *tracker);

/* These fill the queue: at a wake for samples alone, at any wake of `epoll_fd`, and each tick. */
void sources_drain_samples(struct sources *sources);
void sources_drain(struct sources *sources);
void sources_tick(struct sources *sources, bool is_last);
reap_handler sources_add_reaped;

/* Empties the queue into the tracker, up to and including `until_ns`; INT64_MAX at the end. */
void sources_flush(struct sources *sources, int64_t until_ns);
/* Writes what has been lost since the last call as gaps. */
void sources_write_losses(struct sources *sources, bool is_last);

/* The rest is for the sources. */

#define BYTES_AT(pointer) ((struct bytes){ (const char *)(pointer), sizeof(*(pointer)) })
#define NO_BYTES ((struct bytes){ 0 })

/* Of a job that was running already, perf gives only samples. */
static inline bool sources_see_switches(const struct sources *sources)
{
	return sources->bpf || (sources->perf && !sources->joins_late);
}

static inline bool sources_have_daemons(const struct sources *sources)
{
	return sources->descendants->daemons.count;
}

/* Takes over the `error` of a start. True if there was none. */
bool sources_note_start(struct sources *sources, enum capture_source source, struct error *error);

/* Queues `head` followed by `text`. `kind` is for a source that has several kinds of record. */
static inline void sources_push(struct sources *sources, enum live_id id, int kind, int64_t time_ns,
				struct bytes head, struct bytes text)
{
	reorder_push(&sources->queue, time_ns, (uint32_t)kind * LIVE_COUNT + id, head, text);
}
