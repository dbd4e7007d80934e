/* What the file of a finding has to work with. It also lists them all. */
#pragma once

#include "analysis/report.h"

/*
 * NAME.c holds find_NAME(), and NAME is the kind in the JSON. It is called only for reports that
 * pass the test beside its name. The tests are in findings.c.
 */
/* clang-format off */
#define FINDINGS(each) \
	each(straggler, is_playbook) \
	each(too_few_forks, is_playbook) \
	each(too_many_forks, is_playbook) \
	each(module_startup, is_playbook) \
	each(fact_gathering, is_playbook) \
	each(slow_loop, is_playbook) \
	each(busy_controller, is_playbook) \
	each(serial, is_job) \
	each(many_starts, is_job) \
	each(sleep, is_job) \
	each(oversubscribed, is_job) \
	each(costly_forks, is_job) \
	each(out_of_sight, is_job) \
	each(vm_wait, is_of_vms)
/* clang-format on */

/* Adds any number of findings of its kind. `findings` holds no other kind. */
typedef void finder(const struct report *report, finding_list *findings);

#define DECLARE_FINDER(name, when) finder find_##name;
FINDINGS(DECLARE_FINDER)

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
