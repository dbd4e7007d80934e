/*
 * The SSH phases of a playbook's tasks. A task that went to its host over SSH is divided into
 * stretches, which follow each other with no gap from the start of its span to the end. Other tasks
 * have none.
 */
#pragma once

#include "analysis/spans/spans.h"
#include "model/ssh_phase.h"

/* A login is a stretch of its own, with the process and flags of the round trip that needed it. */
struct ssh_stretch {
	int64_t start_ns;
	int64_t end_ns;
	span_id task;
	string_id host;	    /* the machine that it is about: the delegate, if there is one */
	process_id process; /* the ssh, sftp or scp that the worker ran, or NO_ID */
	enum ssh_phase phase : 8;
	enum ssh_activity activity : 8;
	/* It is a round trip, or a login that made a connection: not one that failed or was joined.
	 */
	bool is_counted : 1;
	bool is_inferred : 1;	/* where the login ended and the round trip began */
	bool is_guess : 1;	/* that was inferred from other calls, and not from this one */
	bool is_for_module : 1; /* pipelining would do without it, unlike a user's own file */
	bool is_poll : 1;	/* of an async task */
	bool has_master : 1;	/* as far as the worker could tell */
	bool is_cut_short : 1;	/* the connection failed, or the task never finished */
};

struct ssh_stretches {
	const struct ssh_stretch *items;
	size_t count;
};

/* What a worker said, in a list for each task. */
struct ssh_mark {
	struct ssh_stretch stretch;
	uint32_t next;
};

/* A process of ssh opened its session. */
struct ssh_session {
	process_id process;
	int64_t time_ns;
};

struct phases {
	VECTOR(struct ssh_stretch) stretches; /* by task, and then in order of time */

	/* These are empty once it is finished. */
	VECTOR(struct ssh_mark) marks;
	VECTOR(struct ssh_session) sessions;
	struct map first_mark_by_task;
	struct map last_mark_by_task;
	struct map login_by_link; /* the mark of the one that made each of Mitogen's connections */
};

void phases_deinit(struct phases *phases);

/* Ignores events of other kinds. `thread` is what tree_add() returned, and is not NO_ID. */
void phases_add(struct phases *phases, const struct spans *spans, struct tree *tree,
		const struct event *event, thread_id thread);
/* After spans_finish(). */
void phases_finish(struct phases *phases, const struct spans *spans, const struct tree *tree);

struct ssh_stretches phases_of_task(const struct phases *phases, span_id task);
/*
 * The stretch of the task that a span is or is in, or NULL. `span` may be NO_ID. The first and the
 * last stretch also stand for any time outside the task.
 */
const struct ssh_stretch *phases_at(const struct phases *phases, const struct spans *spans,
				    span_id span, int64_t time_ns);

static inline bool ssh_stretch_is_call(const struct ssh_stretch *stretch)
{
	return stretch->activity == SSH_ROUND_TRIP || stretch->activity == SSH_LOGIN;
}

static inline int64_t ssh_stretch_ns(const struct ssh_stretch *stretch)
{
	return stretch->end_ns - stretch->start_ns;
}
