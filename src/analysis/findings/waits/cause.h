/*
 * A cause is all the waits on the critical path that were alike: of one command, in one call, on
 * one kind of object. Each kind of finding for waits is a rule, which says what waits it knows, and
 * puts a cause of theirs into words.
 */
#pragma once

#include "analysis/findings/subtrees.h"
#include "analysis/steps/runners.h"

#define REASON(name) (1U << WAIT_##name)
#define ANY_REASON (~0U)
/* What follows a wait this soon is taken to follow from it. */
#define AT_ONCE (50 * MILLISECOND)
/* How far up the tree of processes a rule looks. */
#define MOST_GENERATIONS 6

/* One call, or several in a row. */
struct wait {
	int64_t start_ns;
	int64_t end_ns;
	int64_t waited_ns; /* less than its length where the thread worked between the calls */
	int64_t count;
	thread_id thread;
	thread_id waker; /* a holder or a far end in the job, or NO_ID */
	object_id object;
	string_id peer; /* the name of an outsider, or NO_ID */
	enum call call;
	enum wait_reason reason;
	bool has_timed_out;
	bool is_scanned; /* scans found it, and may have missed others like it */
};

typedef VECTOR(struct wait) wait_list;

struct cause {
	const struct report *report;
	wait_list waits;  /* in order of their starts; never empty */
	struct wait main; /* the longest of those on the commonest object */
	const struct object *object;
	stack_id stack;		/* at which most of the time was spent, or NO_ID */
	struct program program; /* that had that wait */
	struct program caller;	/* the nearest other command that is above all the waiters */
	int64_t wall_ns;	/* that no earlier finding has claimed */
	int64_t waited_ns;	/* the sum, in which waits may overlap */
	int64_t count;
	int64_t process_count;
	int64_t each_ns;    /* the median if they are equal, or else the mean */
	int64_t typical_ns; /* half of the time went in waits at least this long */
	bool are_equal;
	bool is_exchange; /* it has both writes and waits for replies */

	/* The facts, as parts of a sentence. */
	char *subject;
	char *who; /* "`sleep 2`, run by `sh up.sh`," or "`python3 a.py`, in `f` (a.py:9)," */
	bool counts_runs; /* `who` says how often it was run */
	char *time;	  /* "2.00 s (84% of the job)" */
	char *what; /* "`postgres` (127.0.0.1:5432)" or "/tmp/lock"; NULL if nothing is known */
};

enum wait_source {
	FROM_PATH,     /* its blocked segments */
	FROM_FOLLOWED, /* the waits at which it crossed to another thread */
	FROM_CALLS,    /* calls made on the path, whether they blocked or ran */
	FROM_RESUMED, /* calls after which the path went on in the caller, wherever it was meanwhile
		       */
};

struct wait_rule {
	enum wait_source source;
	unsigned reasons;
	bool includes_ansible;
	bool is_priced; /* its saving is from a scenario of its own */
	/* NULL for all. It may shorten the wait. */
	bool (*knows)(const struct report *report, struct wait *wait);
	/*
	 * Returns the saving, which may be UNKNOWN. With no message, it leaves the cause to later
	 * rules. With one whose saving is not worthwhile, the time is claimed but not reported.
	 */
	int64_t (*explain)(const struct cause *cause, struct buffer *message);
	/* May give the finding a group and an aside. NULL if it never does. */
	void (*set_aside)(const struct cause *cause, struct finding *finding);
};

/* gather.c: in order of their starts. It gives none if they cannot add up to a finding. */
wait_list wait_rule_gather(const struct wait_rule *rule, const struct report *report);
/* Adds a finding for each cause that the rule explains. */
void wait_rule_apply(const struct wait_rule *rule, const struct report *report,
		     struct findings *findings);

/* Defines the finder of a kind from its rules, which are applied in order. */
#define WAIT_FINDER(kind, ...)                                                   \
	void find_##kind(const struct report *report, struct findings *findings) \
	{                                                                        \
		static const struct wait_rule rules[] = { __VA_ARGS__ };         \
                                                                                 \
		for (size_t i = 0; i < ARRAY_SIZE(rules); i++)                   \
			wait_rule_apply(&rules[i], report, findings);            \
	}

/* facts.c: what can be said of a cause. */

/* Fills in all that follows from its report, waits and wall time. */
void cause_complete(struct cause *cause);
void cause_deinit(struct cause *cause);

static inline const struct object *wait_object(const struct report *report, const struct wait *wait)
{
	return objects_get(&report->of_job->calls.objects, wait->object);
}

/* Its start may be an estimate, from before the exec. */
static inline struct program wait_program(const struct report *report, const struct wait *wait)
{
	return programs_at(report->tree, wait->thread, wait->end_ns - 1);
}

static inline bool wait_is_remote(const struct report *report, const struct wait *wait)
{
	return process_is_remote(tree_process_of(report->tree, wait->thread));
}

static inline const struct wait *cause_last_wait(const struct cause *cause)
{
	return &cause->waits.items[cause->waits.count - 1];
}

/* Whether it is that process, or a near descendant of it. */
bool process_is_within(const struct tree *tree, process_id id, process_id ancestor);
/* The nearest process above both its first waiter and its last, or NO_ID. */
process_id cause_common_ancestor(const struct cause *cause);
/* The last of its waits that had begun by a time, or NULL. */
const struct wait *cause_wait_at(const struct cause *cause, int64_t time_ns);
/* The process whose delay it is: the waiter, or for a `sleep` command, its parent. */
process_id cause_owner_of(const struct cause *cause, const struct wait *wait);
/* The process that its owner told to end as soon as one of the waits was over, or NULL. */
const struct process *cause_victim(const struct cause *cause);
/* ", in 20 waits of 50 ms each", with another noun if need be. Nothing for a single wait. */
void cause_append_lengths(const struct cause *cause, const char *nouns, struct buffer *message);
/* Whether it is likely curl's wait for a "100 Continue" that never came. */
bool wait_is_for_continue(const struct report *report, const struct wait *wait);
/* Whether the wait's lock, or the far end of its object, was known to be outside the job. */
bool wait_is_for_outsider(const struct report *report, const struct wait *wait);

struct call_sum {
	int64_t count;
	int64_t bytes; /* may be UNKNOWN */
};

/* All of a command's calls of one kind, on or off the path, on objects like the cause's. */
struct call_sum cause_sum_calls(const struct cause *cause, uint32_t command, enum call call);

/* What the job did during the waits. */
struct meanwhile {
	int64_t cpu_ns;
	int64_t demand_ns; /* with the time that threads queued for a core */
	int64_t idle_ns;   /* in which a core had nothing to do */
	int64_t saving_ns; /* if the waiters could have used such cores */
	/* These are of the path. */
	int64_t busy_ns;
	int64_t asleep_ns;
	string_id label; /* that had most of it, or NO_ID */
};

struct meanwhile cause_meanwhile(const struct cause *cause);
/* Whether the job kept most of a core busy during the waits, which were then likely for that work.
 */
bool cause_is_beside_work(const struct cause *cause);

/* context.c: what lay around a cause. */

/* The user's own function, or else a library's. NULL if neither is known. The caller frees it. */
char *wait_describe_place(const struct report *report, stack_id stack);
/* Finds the wait in which another thread of the process was held up by the main wait. */
bool cause_find_sibling(const struct cause *cause, struct call_record *wait);
/* Whether that thread came to wait only after the main wait began, as one that asks it to stop. */
bool cause_outlasted_request(const struct cause *cause);
/* Says who was waiting for it: a client, such a thread, or the sender of a signal; or is false. */
bool cause_append_context(const struct cause *cause, struct buffer *message);
/* What ran the waiters one after another, and could have run them side by side; or NULL. */
const struct runner *cause_runner(const struct cause *cause);
