/* What the file of a finding has to work with. It also lists them all. */
#pragma once

#include "analysis/findings/claims.h"
#include "analysis/report.h"

/*
 * NAME.c holds find_NAME(), and NAME is the kind in the JSON. It is called only for reports that
 * pass the test beside its name. The tests are in findings.c. The most specific causes come first,
 * since each stretch of the path belongs to the first finding that claims it. The finders of waits
 * are short, and share a file for each kind of object.
 */
/* clang-format off */
#define FINDINGS(each) \
	each(slow_inventory, is_playbook) \
	each(slow_templating, is_playbook) \
	each(no_multiplexing, is_playbook) \
	each(expired_master, is_playbook) \
	each(slow_login, is_playbook) \
	each(slow_shell, is_playbook) \
	each(poll_delay, is_playbook) \
	each(pause, is_playbook) \
	each(facts_gathered_again, is_playbook) \
	each(fact_gathering, is_playbook) \
	each(slow_loop, is_playbook) \
	each(no_pipelining, is_playbook) \
	each(module_startup, is_playbook) \
	each(straggler, is_playbook) \
	each(lockstep, is_playbook) \
	each(too_few_forks, is_playbook) \
	each(too_many_forks, is_playbook) \
	each(busy_controller, is_playbook) \
	each(hung, is_job) \
	/* cpu/: a spinning thread looks like a shortage of cores */ \
	each(busy_wait, is_job) \
	/* machine/: limits that held the job back */ \
	each(short_of_memory, is_job) \
	each(cpu_quota, is_job) \
	each(affinity, is_job) \
	each(oversubscribed, is_job) \
	/* cpu/: waste, some of which looks like waits or like time in the kernel */ \
	each(tracer, is_job) \
	each(gil, is_job) \
	each(slow_import, is_job) \
	each(wasted_work, is_job) \
	/* waits/ */ \
	each(ignored_signal, is_job) \
	each(held_pipe, is_job) \
	each(file_lock, is_job) \
	each(lock_contention, is_job) \
	each(name_lookup, is_job) \
	each(timeout, is_job) \
	each(job_slots, is_job) \
	each(delayed_ack, is_job) \
	each(connections, is_job) \
	each(round_trips, is_job) \
	each(slow_reply, is_job) \
	each(backoff, is_job) \
	each(polling, is_job) \
	each(sleep, is_job) \
	each(slow_pipe, is_job) \
	each(fsync, is_job) \
	each(disk, is_job) \
	each(terminal, is_job) \
	each(stopped, is_job) \
	/* kernel/: time in system calls */ \
	each(repeated_reads, is_job) \
	each(file_lookups, is_job) \
	each(tiny_io, is_job) \
	each(page_faults, is_job) \
	/* order/: work that need not have run */ \
	each(needless_rebuild, is_job) \
	/* starts/ */ \
	each(costly_forks, is_job) \
	each(repeated_work, is_job) \
	each(shared_input, is_job) \
	each(run_per_item, is_job) \
	each(many_starts, is_job) \
	/* These take what no known waste explains, since its remedy saves its queueing too. */ \
	each(system_time, is_job) \
	each(other_load, is_job) \
	/* parallelism/ and order/ */ \
	each(late_start, is_job) \
	each(slow_worker, is_job) \
	each(sub_make, is_job) \
	each(in_turn, is_job) \
	each(needless_wait, is_job) \
	each(independent_steps, is_job) \
	/* starts/: for compiles that already use the cores */ \
	each(shared_headers, is_job) \
	/* The general ones, for what is left. */ \
	each(blocked, is_job) \
	each(gating_step, is_job) \
	each(hot_function, is_job) \
	each(remote_work, is_job) \
	each(serial, is_job) \
	each(out_of_sight, is_job) \
	each(vm_wait, is_of_vms)
/* clang-format on */

/* What price.h needs to know of a finding. */
struct quote {
	struct claims claims;
	int64_t removed_ns; /* of those, by the remedy; UNKNOWN if that is its estimated saving */
	int64_t cores;	    /* that the remedy gives the job all to itself, or 0 */
	bool is_final;
};

struct findings {
	finding_list earlier;
	finding_list list;	     /* of the present kind */
	VECTOR(struct quote) quotes; /* for each of that list */
	struct claims claims;
	struct claims
		upheld; /* those that stand, though a finding of the present kind be dropped */
	bool is_hung;	/* and a finding says why */
};

/* Adds any number of findings of its kind, and claims the time that they explain. */
typedef void finder(const struct report *report, struct findings *findings);

#define DECLARE_FINDER(name, when) finder find_##name;
FINDINGS(DECLARE_FINDER)

/*
 * The caller may set the result's subject, an estimate of its saving, and a cost above `wall_ns`.
 * What is claimed from now on is this finding's.
 */
struct finding *finding_add(struct findings *findings, int64_t wall_ns, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* What is claimed from now on is explained, but not worth a finding. */
void finding_pass_over(struct findings *findings);
/* Whether an earlier finder made one. */
bool finding_was_made(const struct findings *findings, const char *kind);

static inline struct quote *finding_latest_quote(const struct findings *findings)
{
	return &findings->quotes.items[findings->quotes.count - 1];
}

char *finding_subject(const struct report *report, string_id id);
/* The name in backquotes, cut short if need be. */
char *finding_quote(const struct report *report, string_id id);
/* Its label, and the command too if that is a file's: "`a.o` (`cc1 a.c`)". */
char *finding_quote_step(const struct report *report, const struct step *step);

struct phrase {
	char text[40];
};

/* "84% of the job", or of the selection in a narrowed report. */
struct phrase finding_share(const struct report *report, int64_t wall_ns);
/* "2.00 s (84% of the job)" */
struct phrase finding_time(const struct report *report, int64_t wall_ns);
/* Whether a label, or the name of a command, is that of one of `programs`. */
bool finding_is_run_of(const struct report *report, string_id name, const char *programs);

/* The rest is for jobs. */

/* A job is healthy, and gets no finding, unless a remedy would save this much. */
bool finding_is_worthwhile(const struct report *report, int64_t saving_ns);

typedef bool segment_test(const struct report *report, const struct segment *segment,
			  const void *context);
/* The time in the segments that pass a test, less what earlier kinds of finding have claimed. */
int64_t finding_open_ns(const struct report *report, const struct findings *findings,
			segment_test *test, const void *context);
void finding_claim(const struct report *report, struct findings *findings, segment_test *test,
		   const void *context);

/* Whether two processes are in different steps of one scheduler. */
bool finding_are_scheduled_apart(const struct report *report, process_id a, process_id b);

/* On average. */
double finding_runnable_threads(const struct report *report);
/* How long the path queued for a core, if that is long and the job's own doing; or else 0. */
int64_t finding_core_shortage_ns(const struct report *report);

/* Whether it is in a task in which the slowest host held up the others. */
bool finding_is_in_late_task(const struct report *report, const struct segment *segment);

/* Time is reported once, under the finding with the best remedy. These say whose it is. */
bool finding_blames_straggler(const struct report *report, const struct segment *segment);
/* For a sleep: it is how a task waits or polls. */
bool finding_blames_polling(const struct report *report, const struct segment *segment);
/* For a shortage of cores: Ansible's forks outnumbered them. */
bool finding_blames_forks(const struct report *report);
/* Ansible's own processes have other remedies than the user's commands. */
bool finding_is_of_ansible(const struct report *report, process_id id);
