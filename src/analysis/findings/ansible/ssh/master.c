#include "analysis/findings/ansible/ssh/master.h"

#include "analysis/findings/ansible/option.h"

/*
 * The user's own arguments are not recorded, so a whole line, once pasted, would drop them. Ours go
 * first, since ssh takes the first value.
 */
char *master_advice(const struct report *report, const struct span *task, const char *time)
{
	bool is_default = setting_origin(report->spans, task, "ssh_args") == ORIGIN_DEFAULT;
	AUTO_FREE char *value = xasprintf("%s-o ControlMaster=auto -o ControlPersist=%s",
					  is_default ? "-C " : "", time);
	AUTO_FREE char *line =
		option_line(report, task, &option_ssh_args, is_default ? value : NULL);
	const char *also = task_is_set_to(report, task, SETTING_CONTROL_PATH, "0")
				   ? " Also remove `ControlPath=none`."
				   : "";

	if (is_default)
		return xasprintf("Set %s.%s", line, also);
	return xasprintf("Add `%s` to the front of %s, and keep the present arguments.%s", value,
			 line, also);
}
