/* What the file of a finding has to work with. list.h lists those files. */
#pragma once

#include "analysis/report.h"

/* Adds any number of findings of its kind. It sees none of another. */
typedef void finder(const struct report *report, finding_list *findings);

#define FINDING(name, when) finder find_##name;
#include "analysis/findings/list.h"
#undef FINDING

/* Its cost is `wall_ns`, unless the caller sets another in the result. */
struct finding *finding_add(finding_list *findings, int64_t wall_ns, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* The name in backquotes, cut short if need be. */
char *finding_quote(const struct report *report, string_id id);
/* Whether a label, or the name of a command, is that of one of `programs`. */
bool finding_is_run_of(const struct report *report, string_id name, const char *programs);

/* The rest is for jobs. */

/* On average. */
double finding_runnable_threads(const struct report *report);
/* How long the path queued for a core, if that is long and the job's own doing; or else 0. */
int64_t finding_core_shortage_ns(const struct report *report);

/* Time is reported once, under the finding with the best remedy. These say whose it is. */
bool finding_blames_straggler(const struct report *report, const struct segment *segment);
/* For a shortage of cores: Ansible's forks outnumbered them. */
bool finding_blames_forks(const struct report *report);
/* Ansible's own processes have other remedies than the user's commands. */
bool finding_is_of_ansible(const struct report *report, process_id id);
