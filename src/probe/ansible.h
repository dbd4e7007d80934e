/*
 * How a recording gets its callback into ansible-playbook. The probe and the recorder share this.
 *
 * Ansible has no setting that adds to a plugin path: a variable replaces what ansible.cfg says,
 * and which ansible.cfg that is depends on what wrapper scripts do after we have started them.
 * PYTHONPATH is no way in, since pipx runs Ansible with -E. But ansible-playbook imports every
 * become plugin before it needs one, and before it loads callbacks. So that one process gets a
 * folder of ours on its become path. The module there puts the path back and adds the callback.
 *
 * The ad-hoc command imports no plugin that it does not need. For it, PYTHONPATH has to do.
 * Where Python ignores that, a module of ours is enabled as the first inventory plugin. That is the
 * second choice, since it shows in the output of -vvv.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Holds that folder. */
#define ANSIBLE_HOOK_VARIABLE "LONGPOLE_ANSIBLE"
#define ANSIBLE_PATH_VARIABLE "ANSIBLE_BECOME_PLUGINS"

/* What follows `prefix` in the last part of `path`, or NULL if that starts otherwise. */
static inline const char *ansible_name_after(const char *path, const char *prefix)
{
	const char *name = path;

	for (; path && *path; path++)
		if (*path == '/')
			name = path + 1;
	for (; name && *prefix; prefix++)
		name = *name == *prefix ? name + 1 : NULL;
	return name;
}

static inline bool ansible_name_is(const char *path, const char *name)
{
	const char *rest = ansible_name_after(path, name);

	return rest && !*rest;
}

/* Passes over Python and its options, if the command starts with them. */
static inline char *const *ansible_skip_python(char *const *argv)
{
	if (ansible_name_after(*argv, "python") || ansible_name_after(*argv, "platform-python"))
		for (argv++; *argv && **argv == '-'; argv++)
			argv += argv[1] &&
				(ansible_name_is(*argv, "-X") || ansible_name_is(*argv, "-W"));
	return argv;
}

static inline bool ansible_is_playbook_command(char *const *argv)
{
	argv = ansible_skip_python(argv);
	return ansible_name_is(argv[0], "ansible-playbook") ||
	       ansible_name_after(argv[0], "ansible-playbook-3") ||
	       ansible_name_is(argv[0], ".ansible-playbook-wrapped") ||
	       ansible_name_is(argv[0], "ansible.cli.playbook") ||
	       (ansible_name_is(argv[0], "ansible") && ansible_name_is(argv[1], "playbook"));
}

/* Ask about a playbook first. */
static inline bool ansible_is_adhoc_command(char *const *argv)
{
	argv = ansible_skip_python(argv);
	return ansible_name_is(*argv, "ansible") || ansible_name_after(*argv, "ansible-3") ||
	       ansible_name_is(*argv, ".ansible-wrapped") ||
	       ansible_name_is(*argv, "ansible.cli.adhoc") ||
	       ansible_name_is(*argv, "ansible-console");
}
