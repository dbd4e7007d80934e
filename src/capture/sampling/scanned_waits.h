/*
 * Takes the stacks of the threads that scans find blocked, with neither BPF nor privilege. A long
 * wait gets one stack. A thread that is found in one short wait after another gets one now and
 * then.
 */
#pragma once

#include "capture/sampling/wait_sample.h"

struct scanned_waits;

/* `is_thorough` is for when the waits are what was asked for: each long one gets a stack. */
struct scanned_waits *scanned_waits_create(bool is_thorough);
void scanned_waits_destroy(struct scanned_waits *waits);

/* What a scan found of a thread that has run since the last. */
void scanned_waits_note(struct scanned_waits *waits, pid_t pid, pid_t tid, enum wait_reason reason);
/* At each tick. */
void scanned_waits_sample(struct scanned_waits *waits, struct sampling *sampling);
