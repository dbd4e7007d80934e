/* Applies the masker to a live recording. */
#pragma once

#include "model/event.h"
#include "privacy/mask.h"

/* For a process that may have no probe inside it, and none in its parent. */
void masking_learn_environment(struct masker *masker, pid_t pid);

/* Masks the paths and the names that a job chose. The event's text may then lie in `storage`. */
void masking_apply(struct masker *masker, struct event *event, struct buffer *storage);
