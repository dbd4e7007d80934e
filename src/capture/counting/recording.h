/* A recording that holds only counts. Each result is on disk as soon as it is added. */
#pragma once

#include "capture/destination/destination.h"
#include "longpole/longpole.h"

struct count_recording;

/* With no `path`, it goes to a scratch file. `argv` may be NULL. */
MUST_USE struct error *count_recording_create(const char *path, char *const *argv,
					      warning_handler *warn,
					      struct count_recording **result);
void count_recording_destroy(struct count_recording *recording);

MUST_USE struct error *count_recording_add(struct count_recording *recording,
					   const struct longpole_counts *counts);
/* `status` is the command's, or UNKNOWN. */
MUST_USE struct error *count_recording_finish(struct count_recording *recording, int64_t status);
/* For a command that never started. */
void count_recording_discard(struct count_recording *recording);

const struct destination *count_recording_destination(const struct count_recording *recording);
