/* What the playbooks in a job cost, in Ansible's own terms. */
#pragma once

#include "analysis/path/ranking.h"

struct job_report;

/* What a process is to Ansible. */
enum part {
	PART_SHARED, /* in no task, and not the controller */
	PART_CONTROLLER,
	PART_WORKER,
	PART_TRANSPORT,	  /* makes, fills or removes a module's temporary folder */
	PART_INTERPRETER, /* runs a module on this machine */
	PART_COMMAND,	  /* anything else in a task */
};

/* Time on the critical path: a task's, the controller's, or that of some other process. */
struct task_row {
	struct path_row time;
	string_id host; /* that had most of it, or NO_ID */
	span_id span;	/* the run of the task that had most, on that host if any; or NO_ID */
	int64_t host_count;
	bool is_shared;	 /* other hosts had over a tenth */
	string_id cause; /* the command or SSH phase that had most of it, or NO_ID */
};

/* The host that most held up the others, if that took a notable part of the job. */
struct straggler {
	const struct span *worst_task; /* NULL if there is no such host */
	int64_t lateness_ns;	       /* in all its tasks */
};

struct playbook {
	enum part *parts;		   /* by process; NULL if the job ran no playbook */
	VECTOR(struct task_row) path_rows; /* longest first */
	struct straggler straggler;

	int64_t startup_ns;
	/* These four add up to the job's CPU. */
	int64_t controller_cpu_ns;
	int64_t worker_cpu_ns;
	int64_t command_cpu_ns;
	int64_t shared_cpu_ns;
	int64_t fork_ns;	/* part of the controller's CPU */
	int64_t serving_cpu_ns; /* the part of the shared CPU that was inside a playbook */

	/* Sums over all hosts. */
	int64_t task_ns;
	int64_t runqueue_ns;
	int64_t blocked_ns; /* the part of `task_ns` that was neither CPU nor a wait for a core */
	int64_t slot_wait_ns;
	int64_t host_wait_ns;
};

/* It needs the path, ranking and groups of `job`. */
void playbook_init(struct playbook *playbook, const struct job_report *job, int64_t wall_ns);
void playbook_deinit(struct playbook *playbook);
