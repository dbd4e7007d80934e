/*
 * Sends, from inside a job, to every recorder that is an ancestor of this process. It never blocks
 * and never fails: outside a recording, nothing happens.
 */
#pragma once

#include "capture/sources/proc/procfs.h"

/* Says that the start-up of our parent is over. */
void send_parent_booted(void);

struct span_sender {
	pid_list recorders;
	int64_t lost; /* lines that did not get through since the last that did */
};

void span_sender_init(struct span_sender *sender);
void span_sender_deinit(struct span_sender *sender);

/* Sends a line of the span protocol. The time and the line feed are added here. */
void span_sender_send(struct span_sender *sender, const char *line);
