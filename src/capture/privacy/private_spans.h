/*
 * Decides which processes keep only their program's name, because they ran, or may have run, for a
 * private span such as Ansible's no_log task. In doubt, they do. The rules are in
 * docs/reference/privacy.md.
 */
#pragma once

#include "model/event.h"

struct tracker;
struct tracked;
struct tracked_span;

/* Zeroed at first. */
struct private_spans {
	int64_t open_private_spans;
	int64_t last_private_end_ns;
	bool expects_secrets; /* a playbook or a private span has begun */
	bool expects_values;  /* a playbook has begun, whose callback sends values to mask */
	bool is_behind;	      /* span messages are waiting that may be older than what is tracked */

	int64_t withheld;	   /* processes */
	int64_t unheard_playbooks; /* that ran tasks and sent no spans */
};

/* Call each just after the fact. */
void private_spans_note_playbook(struct tracker *tracker, struct tracked *controller);
void private_spans_note_span(struct tracker *tracker, const struct tracked_span *span);
void private_spans_note_birth(struct tracker *tracker, struct tracked *process);
/* It still runs its parent's program. */
void private_spans_note_copy(struct tracker *tracker, struct tracked *process);
void private_spans_note_move(struct tracker *tracker, struct tracked *process);

/* Whether this argv, and the directory that comes with it, must be kept out of the recording. */
bool private_spans_withholds(struct tracker *tracker, struct tracked *process, struct bytes argv,
			     enum argv_origin origin);
/* Whether what a process says of a span may be as secret as its arguments. */
bool private_spans_withholds_attributes(const struct tracker *tracker,
					const struct tracked *sender);
