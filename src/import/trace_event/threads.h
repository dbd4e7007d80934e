/* The meaning of a trace's events: files them by thread, and pairs them into slices. */
#pragma once

#include "import/importer.h"
#include "import/trace_event/flows.h"
#include "model/event.h"
#include "model/strings.h"

enum slice_phase {
	PHASE_COMPLETE,
	PHASE_BEGIN,
	PHASE_END,
};

/* A slice, or until pairing one end of it. There are millions, so it is kept to 32 bytes. */
struct trace_slice {
	int64_t start_ns;
	int64_t end_ns;
	string_id label; /* its attributes, as a list */
	string_id key;	 /* only slices with the same one pair; NO_ID for most */
	uint32_t order;	 /* in the file */
	uint8_t phase;	 /* enum slice_phase */
	uint8_t flags;	 /* a set of enum slice_flag */
	uint8_t role;	 /* enum slice_role */
};

struct trace_process {
	int64_t pid;
	string_id name; /* may be NO_ID */
	track_id track; /* 0 until it has been announced */
};

/* A process's async slices are on one of their own. */
struct trace_thread {
	uint32_t process;
	int64_t tid;
	string_id name; /* this and the next may be NO_ID */
	string_id host;
	bool needs_pairing;
	track_id track; /* 0 until it has been announced */
	VECTOR(struct trace_slice) slices;
};

struct trace_threads {
	struct trace_sink sink;
	struct strings strings;
	VECTOR(struct trace_process) processes;
	VECTOR(struct trace_thread) all;
	struct map process_by_id, thread_by_ids, thread_by_global_key;
	struct trace_flows flows;
	struct buffer scratch;
	struct bytes unit_name; /* borrowed, for if it is clang's */

	int64_t first_ns, last_ns; /* the first is greater while there is no slice */
	int64_t ignored_count;	   /* of events that are not slices */
	int64_t unmatched_count;   /* of ends with no begin */
	bool has_unfinished_task;
	bool is_of_clang;

	/* How the job ended, which only our own exports say. */
	int64_t status; /* as from wait(), or UNKNOWN */
	bool was_cut_short, was_damaged;
};

void trace_threads_init(struct trace_threads *threads);
/* May be called twice. */
void trace_threads_deinit(struct trace_threads *threads);

/* Adds the events of a regular file. */
MUST_USE struct error *trace_threads_read(struct trace_threads *threads, const char *path,
					  const struct open_options *options,
					  struct trace_json_result *result);

/*
 * Leaves only whole slices, each before those inside it. Those with one key are together.
 * It also links the flows.
 */
void trace_threads_pair(struct trace_threads *threads);
