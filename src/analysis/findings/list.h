/*
 * Every kind of finding: FINDING(NAME, WHEN). NAME.c holds find_NAME(), and NAME is the kind in
 * the JSON. It is looked for only in reports of which WHEN, in findings.c, holds.
 */
FINDING(straggler, is_playbook)
FINDING(too_few_forks, is_playbook)
FINDING(too_many_forks, is_playbook)
FINDING(module_startup, is_playbook)
FINDING(fact_gathering, is_playbook)
FINDING(slow_loop, is_playbook)
FINDING(busy_controller, is_playbook)

FINDING(serial, is_job)
FINDING(many_starts, is_job)
FINDING(sleep, is_job)
FINDING(oversubscribed, is_job)
FINDING(costly_forks, is_job)
FINDING(out_of_sight, is_job)

FINDING(vm_wait, is_of_vms)
