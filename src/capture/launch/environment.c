#include "capture/launch/environment.h"

#include <errno.h>

#include "probe/ansible.h"

#define ANSIBLE_HOOK "share/longpole/ansible/run/become"

void environment_deinit(struct environment *environment)
{
	vector_for_each(entry, &environment->added)
		free(*entry);
	vector_deinit(&environment->added);
	vector_deinit(&environment->entries);
}

void environment_set(struct environment *environment, char *entry)
{
	size_t name_size = strcspn(entry, "=") + 1;
	bool is_set = false;

	if (!environment->added.count) {
		for (char **own = environ; *own; own++)
			vector_push(&environment->entries, *own);
		vector_push(&environment->entries, NULL);
	}
	vector_push(&environment->added, entry);
	vector_for_each(old, &environment->entries) {
		if (*old && !strncmp(*old, entry, name_size)) {
			*old = entry;
			is_set = true;
		}
	}
	if (!is_set) {
		environment->entries.items[environment->entries.count - 1] = entry;
		vector_push(&environment->entries, NULL);
	}
}

char *const *environment_entries(const struct environment *environment)
{
	return environment->entries.items ?: environ;
}

struct error *installed_path(const char *relative, char **result)
{
	AUTO_FREE char *program = realpath("/proc/self/exe", NULL);

	if (!program)
		return error_advise(
			error_from_errno(errno, "cannot find %s: /proc/self/exe", relative),
			"Mount /proc.");
	*strrchr(program, '/') = '\0';
	AUTO_FREE char *location = xasprintf("%s/../%s", program, relative);

	*result = realpath(location, NULL);
	if (*result)
		return NULL;
	return error_advise(error_from_errno(errno, "cannot find %s", location),
			    "Run `make install` again, and move its folders only together.");
}

void environment_enable_ansible(struct environment *environment, char *const *argv, bool has_probe)
{
	const char *path = getenv(ANSIBLE_PATH_VARIABLE);
	AUTO_FREE char *hook = NULL;

	/* If it cannot be enabled, a playbook is reported as unheard. */
	error_destroy(installed_path(ANSIBLE_HOOK, &hook));
	/* Ansible splits a path at colons, and expands variables in it. */
	if (!hook || strpbrk(hook, ":$"))
		return;
	if (has_probe)
		environment_set(environment, xasprintf(ANSIBLE_HOOK_VARIABLE "=%s", hook));
	else if (ansible_is_playbook_command(argv))
		environment_set(environment, xasprintf(ANSIBLE_PATH_VARIABLE "=%s%s%s", path ?: "",
						       path ? ":" : "", hook));
}
