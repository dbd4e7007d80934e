/*
 * Decides which processes keep only their program's name, because they ran, or may have run, for a
 * private span such as Ansible's no_log task. In doubt, they do. The rules are in
 * docs/reference/privacy.md.
 */
#pragma once

#include "base/containers/vector.h"
#include "base/units.h"
#include "model/event.h"

struct tracker;
struct tracked;

/* A private process that moves less than this may have moved only a secret of that length. */
#define LEAST_PRIVATE_BYTES (4 * KIB)

typedef uint32_t span_number;
#define NO_SPAN 0

struct span_node {
	span_number parent;
	span_number task; /* itself, or the nearest above it in the same playbook */
	bool is_open;
	bool is_private; /* as are all below it */
};

/* What is kept for each process. */
struct process_privacy {
	bool is_private;
	bool was_withheld;
	bool has_joined_private_span; /* with a program that it had started outside it */
	bool runs_ansible;
	bool is_controller; /* it began a playbook */
	bool was_heard;	    /* it is a controller, or a copy of one */
	bool is_unheard;    /* it is counted in `unheard_playbooks` */
};

/* Zeroed at first. */
struct private_spans {
	VECTOR(struct span_node) nodes; /* by number, from 1 */
	int64_t open_private_spans;
	int64_t last_private_end_ns;
	bool covers_all;      /* the whole job is a command of a private task */
	bool expects_secrets; /* a playbook or a private span has begun */
	bool expects_values;  /* a playbook has begun, whose callback sends values to mask */

	/* The source of spans sets these. */
	bool is_behind;	       /* lines are waiting that may be older than what is tracked */
	bool has_unread_lines; /* that were lost or malformed */
	bool has_stray_lines;  /* about an unknown span */

	int64_t withheld;	   /* processes */
	int64_t unheard_playbooks; /* that ran tasks and sent no spans */
};

/* NULL for NO_SPAN. */
struct span_node *private_spans_node(const struct tracker *tracker, span_number number);
/* Numbers a span that is not open yet, and is as private as its parent. NO_SPAN if too many are. */
span_number private_spans_add(struct tracker *tracker, span_number parent);
void private_spans_set_open(struct tracker *tracker, span_number number, bool is_open);

/* Call each just after the fact. */
void private_spans_note_playbook(struct tracker *tracker, struct tracked *controller);
void private_spans_note_birth(struct tracker *tracker, struct tracked *process);
void private_spans_note_exec(struct tracked *process);
/* It still runs its parent's program. */
void private_spans_note_copy(struct tracker *tracker, struct tracked *process);
void private_spans_note_move(struct tracker *tracker, struct tracked *process);

/* Whether this argv, and the directory that comes with it, must be kept out of the recording. */
bool private_spans_withholds(struct tracker *tracker, struct tracked *process, struct bytes argv,
			     enum argv_origin origin);
/* Whether it is private, or has done a private span's work itself, as Ansible's workers do. */
bool private_spans_includes(const struct tracked *process);
/* Whether the names that a process uses as it runs, such as paths and hosts, may be secret. */
bool private_spans_withholds_names(const struct tracker *tracker, const struct tracked *process);
/* Whether what a process says of a span may be as secret as its arguments. */
bool private_spans_withholds_attributes(const struct tracker *tracker,
					const struct tracked *sender);
