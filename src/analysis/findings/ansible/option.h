/* Says where to set one of Ansible's options, so that no value now in force overrides it. */
#pragma once

#include "analysis/findings/finder.h"

/* Where Ansible reads several sections or names, these are the ones that win. */
struct ansible_option {
	const char *name;
	const char *section;
	const char *environment;
	const char *variable;
};

extern const struct ansible_option option_ssh_args, option_gathering;

/*
 * "`gathering = smart` under `[defaults]` in ansible.cfg", or with a NULL value only the place.
 * The caller frees it.
 */
char *option_line(const struct report *report, const struct span *task,
		  const struct ansible_option *option, const char *value);
