/* What the playbooks in a job cost, in Ansible's own terms. */
#pragma once

#include "analysis/path/ranking.h"

struct report;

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
struct task_step {
	struct step step;
	string_id host; /* that had most of it, or NO_ID */
	int64_t host_count;
	bool is_shared;	 /* other hosts had over a tenth */
	string_id cause; /* the label of a command that had most of it, or NO_ID */
};

struct playbook {
	enum part *parts;		/* by process; NULL if the job ran no playbook */
	VECTOR(struct task_step) steps; /* longest first */

	int64_t startup_ns;
	/* These four add up to the job's CPU. */
	int64_t controller_cpu_ns;
	int64_t worker_cpu_ns;
	int64_t command_cpu_ns;
	int64_t shared_cpu_ns;
	int64_t fork_ns; /* part of the controller's CPU */

	/* Sums over all hosts. */
	int64_t task_ns;
	int64_t runqueue_ns;
	int64_t slot_wait_ns;
	int64_t host_wait_ns;
};

/* After groups_init(). */
void playbook_derive(struct report *report);
void playbook_deinit(struct playbook *playbook);
