/* Small questions about one process or command of a report, once its programs have their labels. */
#pragma once

#include "analysis/process/programs.h"

struct report;

/* One that outlived the recording ends with it. */
int64_t process_end_ns(const struct report *report, process_id id);
int64_t process_life_ns(const struct report *report, process_id id);
/* The average number of its threads that were running or queued. */
double process_load(const struct report *report, process_id id);
/* Its parent; or the client, if a daemon started it for one. */
process_id process_caller(const struct report *report, process_id id);
/* What its parent was running when it was born. */
program_id process_starter_id(const struct report *report, process_id id);
struct program process_starter(const struct report *report, process_id id);
/* Whether it wrote to a pipe that it had not inherited, as in `$(…)` or a pipeline. */
bool process_output_is_piped(const struct report *report, process_id id);

/* `command` may be NO_ID. See patterns.h. */
bool command_matches(const struct report *report, uint32_t command, const char *patterns);
string_id command_name(const struct report *report, uint32_t command);
/* Its label; or its command if `other` is that label too, as it is for a wrapper and its child. */
string_id program_name_beside(const struct report *report, struct program program, string_id other);
