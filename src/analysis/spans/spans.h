/* The spans of a job, and which of them each process was in. A parent comes before its children. */
#pragma once

#include "analysis/process/tree.h"
#include "base/containers/spill.h"
#include "model/span.h"

/* What a span cost, together with all the spans below it. */
struct load {
	int64_t process_count;
	int64_t cpu_ns;
	int64_t runqueue_ns;
	int64_t peak_rss_bytes; /* of the largest process */
	int64_t critical_ns;
	int64_t slot_wait_ns; /* that a host was ready for a task, with every fork in use */
	int64_t host_wait_ns; /* that it was done, and others were not */
};

#define LOAD_NONE ((struct load){ 0, UNKNOWN, UNKNOWN, UNKNOWN, 0, UNKNOWN, UNKNOWN })

void load_add(struct load *sum, const struct load *part);

/* The attributes that mean something to us. */
enum span_text {
	TEXT_NAME,
	TEXT_HOST,
	TEXT_STATUS,
	TEXT_PATH,
	TEXT_MODULE,
	TEXT_TEMPLATE,
	TEXT_STRATEGY,
	SPAN_TEXT_COUNT
};

struct span {
	enum span_kind kind;
	span_id parent;
	span_id playbook; /* each of these three is itself, the nearest above it, or NO_ID */
	span_id play;
	span_id task;
	process_id owner;  /* that began it */
	process_id worker; /* the first other process to join it, or NO_ID */
	thread_id thread;  /* only for imported ones */

	string_id texts[SPAN_TEXT_COUNT];
	struct buffer attributes; /* all others, as a list */
	int64_t forks;		  /* the most tasks that may run at once */
	int64_t column;		  /* in the line that its path names, or UNKNOWN */
	bool is_handler;
	bool is_private;
	bool is_inferred; /* its start */
	bool is_unfinished;
	bool is_summary; /* an imported one that repeats what others say */
	bool is_context; /* in a narrowed report, it only holds what was selected */

	/* As worked out by spans_label(). */
	string_id source; /* its path, with its column */
	string_id place;  /* as much of that as tells it from other tasks of its name, or NO_ID */
	string_id label;  /* what to show: its name, with that place */

	int64_t start_ns;
	int64_t end_ns;
	struct load load;

	/* For tasks, as worked out by schedule_derive(). */
	span_id predecessor;	 /* whose end let this one start */
	int64_t ready_ns;	 /* when it did */
	int64_t round_start_ns;	 /* of the first task since all hosts were done; or of a play */
	int64_t skipped_wait_ns; /* of its host, in adjacent tasks that it had no part in */
	int64_t lateness_ns;	 /* that all other hosts waited because this one was slower */
	int64_t waiter_count;
};

/* A process moved to a span. */
struct membership {
	span_id span;
	uint32_t earlier; /* the same process's previous one, or NO_ID */
	int64_t from_ns;
	int64_t cpu_before_ns;
};

struct spans {
	VECTOR(struct span) all;
	VECTOR(struct membership) memberships;
	struct map by_number;
	struct map last_task_by_owner; /* the one that ended last */
	int64_t most_forks_in_use;
	int64_t dropped_attributes;
	bool is_narrowed;
};

void spans_deinit(struct spans *spans);

/* `thread` is what tree_add() returned for the event. */
void spans_add(struct spans *spans, struct tree *tree, const struct event *event, thread_id thread);
/* Adds one that has no times or texts yet. */
span_id spans_append(struct spans *spans, enum span_kind kind, span_id parent, process_id owner);
/* After timeline_finish(): gives every span its end. */
void spans_finish(struct spans *spans, const struct tree *tree, int64_t wall_ns);
/* Next: moves the processes that belong elsewhere than where they were born. */
void spans_assign_processes(const struct spans *spans, struct tree *tree);
/* Fills in each span's load. `path` holds struct segment. */
void spans_sum_loads(struct spans *spans, const struct tree *tree, const struct spill *path);

/* NULL for NO_ID. */
static inline struct span *spans_at(const struct spans *spans, span_id id)
{
	return id == NO_ID ? NULL : &spans->all.items[id];
}

/* For spans_membership_at(): each process's place in its memberships. The caller frees them. */
uint32_t *spans_start_cursors(const struct tree *tree);

/* The last membership of a process that began by `time_ns`, which must not rise between calls. */
static inline struct membership spans_membership_at(const struct spans *spans,
						    const struct tree *tree, uint32_t *cursors,
						    process_id process, int64_t time_ns)
{
	const struct membership *all = spans->memberships.items;
	uint32_t *at = &cursors[process];

	while (*at != NO_ID && all[*at].from_ns > time_ns)
		*at = all[*at].earlier;
	if (*at != NO_ID)
		return all[*at];
	return (struct membership){ .span = tree->processes.items[process].birth_span };
}

/* The task that a span is or is in, or NULL. `id` may be NO_ID. */
static inline struct span *spans_task_of(const struct spans *spans, span_id id)
{
	return id == NO_ID ? NULL : spans_at(spans, spans->all.items[id].task);
}

/* Whether it is one task on one host. An imported one is of the kind SPAN_SLICE. */
static inline bool spans_is_task(const struct spans *spans, const struct span *span)
{
	return spans_at(spans, span->task) == span;
}

/* The same on every host, though the name may be rendered for each. */
static inline string_id span_written_name(const struct span *span)
{
	return span->texts[span->texts[TEXT_TEMPLATE] == NO_ID ? TEXT_NAME : TEXT_TEMPLATE];
}

/* Whether what happens in a span, or with NO_ID in none, is left out of a narrowed report. */
static inline bool spans_leave_out(const struct spans *spans, span_id id)
{
	return spans->is_narrowed && (id == NO_ID || spans->all.items[id].is_context);
}

static inline int64_t span_length_ns(const struct span *span)
{
	return span->end_ns - span->start_ns;
}
