/*
 * The steps of a job, and what each waited for. A step is a unit that a scheduler or a script
 * started: a recipe, a child of xargs or of a shell, a task on a host, a test.
 * docs/internals/replay.md explains the whole.
 */
#pragma once

#include "analysis/steps/file_log.h"
#include "analysis/steps/runners.h"

typedef uint32_t step_id;

enum step_wait {
	STEP_WAIT_NONE,
	STEP_WAIT_DEPENDENCY,
	STEP_WAIT_SLOT,
	STEP_WAIT_ORDER,
} __attribute__((packed));

/* A step comes after the one that it is in. Its siblings are the others of its group. */
struct step {
	process_id process; /* these differ in a recipe of several lines */
	process_id last_process;
	process_id busiest; /* of all that are in it */
	step_id parent;	    /* that it is in, or NO_ID */
	uint32_t group;	    /* NO_ID if it is the whole job */
	span_id span;
	string_id output; /* the path of the file that it is best known by, or NO_ID */
	string_id label;  /* that path in short, or else a task's name or a process's label */

	int64_t ready_ns;
	int64_t start_ns;
	int64_t end_ns;
	int64_t fed_ns;	       /* when its runner had read its arguments from a pipe, or UNKNOWN */
	int64_t taken_ns;      /* of a test in a suite: when its worker turned to it */
	int64_t head_start_ns; /* by which it goes ahead of its start, among those that are ready */
	int64_t cpu_ns;
	int64_t slack_ns;     /* by which it could end later, and the job would not */
	int64_t potential_ns; /* what the job would gain if it took no time */

	/* Each of these stands for the siblings that had ended by then, or for none if UNKNOWN. */
	int64_t barrier_ns;	   /* it needs them */
	int64_t unseen_barrier_ns; /* it is taken to, since it or the last of them is unseen */
	int64_t conflict_ns;	   /* nothing shows that it is independent of them */

	step_id trigger;	/* whose end let it start, or NO_ID */
	string_id trigger_path; /* of a file that it read from that one, or NO_ID */
	enum step_wait waited_for;
	uint8_t depth;
	bool has_steps;		 /* inside it */
	bool has_inputs;	 /* from other steps */
	bool has_outputs;	 /* even if their paths were not stored */
	bool is_unseen;		 /* some of its uses of files are unknown */
	bool has_side_channel;	 /* it used a socket, a lock or a signal */
	bool is_piped;		 /* its output went to a pipe of its own */
	bool started_alone;	 /* no sibling was running */
	bool potential_is_rough; /* there were too many steps to replay the job without each */
};

/* The steps that one run of a scheduler or a script started. */
struct step_group {
	struct program program;
	const struct runner *runner;
	uint32_t pool;
	int64_t first_start_ns;
	bool is_playbook;
	process_id feeder; /* that pipes it the arguments of its steps, or NO_ID */

	/* Only for a suite. */
	int64_t last_end_ns;
	bool is_uneven; /* its workers finished far apart, so it does not move tests between them */
};

/* Job slots. Each group that shares them has one of its own, which is the first that they count. */
struct pool {
	int64_t slots;	      /* INT64_MAX if there is no limit, as in a script */
	uint32_t outer;	      /* the nearest scheduler's above it, or NO_ID */
	uint32_t first_group; /* or NO_ID */
	bool is_main;	      /* it is what a user means by the job's slots or forks */
};

enum dependency_kind {
	DEPENDENCY_FILE,
	DEPENDENCY_HOST,    /* the previous task on the same host */
	DEPENDENCY_LOOK_UP, /* it found a stamp or a folder that the other made */
	DEPENDENCY_ORDER,   /* it was seen to wait for the other, and nothing shows why */
	DEPENDENCY_UNSEEN,  /* it followed the other, and one of the two was not seen into */
} __attribute__((packed));

struct dependency {
	step_id from;
	step_id to;
	/* What a runner waited for: the same two, or the siblings that they are in. */
	step_id outer_from;
	step_id outer_to;
	int64_t met_ns; /* when `outer_to` could start; UNKNOWN if it had started already */
	string_id path; /* or NO_ID */
	enum dependency_kind kind;
};

struct steps {
	struct file_log files;
	VECTOR(struct step) all;
	VECTOR(struct step_group) groups;
	VECTOR(struct pool) pools;
	VECTOR(struct dependency) dependencies; /* by `to` */
	step_id *by_process;			/* the innermost that each is in, or NO_ID */
	struct map pipe_writers;		/* by inode: the last of them to end */
	int64_t unseen_count;			/* of those that therefore keep their order */
};

/* It needs the report's tree, spans, ranking and wall time, and `files`. A job with no root has
 * none. */
void steps_find(struct steps *steps, const struct report *report);
void steps_deinit(struct steps *steps);

struct spans;

/* After spans_sum_loads(): gives the tests of suites their CPU time. */
void steps_weigh_tests(struct steps *steps, const struct spans *spans);

/* NULL for STEP_WAIT_NONE. */
const char *step_wait_name(enum step_wait wait);
const char *dependency_kind_name(enum dependency_kind kind);

/* NULL for NO_ID. */
static inline struct step *steps_at(const struct steps *steps, step_id id)
{
	return id == NO_ID ? NULL : &steps->all.items[id];
}

static inline step_id steps_id(const struct steps *steps, const struct step *step)
{
	return (step_id)(step - steps->all.items);
}

/* The step must have one: it is not the whole job. */
static inline struct step_group *step_group_of(const struct steps *steps, const struct step *step)
{
	return &steps->groups.items[step->group];
}

static inline struct pool *step_pool_of(const struct steps *steps, const struct step *step)
{
	return &steps->pools.items[step_group_of(steps, step)->pool];
}

/* NULL if no group uses it. */
static inline struct step_group *pool_first_group(const struct steps *steps,
						  const struct pool *pool)
{
	return pool->first_group == NO_ID ? NULL : &steps->groups.items[pool->first_group];
}

static inline int64_t step_length_ns(const struct step *step)
{
	return step->end_ns - step->start_ns;
}

/* Whether its steps start when they are ready, and not in an order that is written down. */
static inline bool group_is_scheduled(const struct step_group *group)
{
	return group->runner->is_scheduler || group->is_playbook;
}

/* Whether its steps are tests that run inside its workers, and are no processes of their own. */
static inline bool group_is_suite(const struct step_group *group)
{
	return group->runner == &runner_of_suite;
}

static inline bool step_is_in_suite(const struct steps *steps, const struct step *step)
{
	return step->group != NO_ID && group_is_suite(step_group_of(steps, step));
}

/* Whether a step of it can have prerequisites that only files would show. */
static inline bool group_hides_prerequisites(const struct step_group *group)
{
	return group->runner->is_scheduler && !group->runner->has_independent_steps;
}

/* The busiest of the pools that `--forks` would change, or else `--jobs`; or NULL. */
const struct pool *pool_for_option(const struct steps *steps, bool is_forks);
/* The step that a process is a line of, as opposed to being somewhere below one; or NULL. */
struct step *steps_started_as(const struct steps *steps, const struct tree *tree, process_id id);
/* Raises two steps to those around them that have one parent. False if one is in the other. */
bool steps_lift(const struct steps *steps, step_id *a, step_id *b);
/* Without the folder that the job started in. It lasts until another string is interned. */
struct bytes steps_short_path(const struct report *report, string_id path);
