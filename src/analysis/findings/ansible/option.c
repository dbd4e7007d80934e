#include "analysis/findings/ansible/option.h"

#include "analysis/ansible/settings.h"

const struct ansible_option option_ssh_args = { "ssh_args", "ssh_connection", "ANSIBLE_SSH_ARGS",
						"ansible_ssh_args" };
const struct ansible_option option_gathering = { "gathering", "defaults", "ANSIBLE_GATHERING" };

char *option_line(const struct report *report, const struct span *task,
		  const struct ansible_option *option, const char *value)
{
	enum origin origin = setting_origin(report->spans, task, option->name);
	const char *quote = value && strchr(value, ' ') ? "'" : "";
	const char *text = value ?: "";

	if (origin == ORIGIN_VARIABLE && option->variable)
		return xasprintf("`%s%s%s%s%s` in the variables, which override ansible.cfg",
				 option->variable, value ? ": " : "", quote, text, quote);
	if (origin == ORIGIN_ENVIRONMENT)
		return xasprintf("`%s%s%s%s%s` in the environment, which overrides ansible.cfg",
				 option->environment, value ? "=" : "", quote, text, quote);
	return xasprintf("`%s%s%s` under `[%s]` in ansible.cfg", option->name, value ? " = " : "",
			 text, option->section);
}
