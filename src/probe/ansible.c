#include "probe/ansible.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "probe/probe.h"

#define LONGEST_LIST (4 * PATH_MAX)
#define INVENTORY_PLUGINS "ANSIBLE_INVENTORY_ENABLED"
#define INVENTORY_HOOK "longpole_hook"

/* Adds the hook's folder, with `suffix`, to the end or to the start of a list of folders. */
static bool add_to_path(const char *variable, const char *suffix, bool is_first)
{
	const char *hook = environment_get(environ, ANSIBLE_HOOK_VARIABLE);
	const char *path = environment_get(environ, variable);
	size_t path_length = path ? string_length(path) : 0;
	char value[LONGEST_LIST], *end = value;

	/* A hook that cannot be read could not put the user's path back. */
	if (!hook ||
	    path_length + string_length(hook) + string_length(suffix) + 2 > sizeof(value) ||
	    string_find(path, path_length, hook) || sys(faccessat, AT_FDCWD, hook, R_OK | X_OK))
		return false;
	if (path && !is_first)
		end = string_put(string_put(end, path), ":");
	end = string_put(string_put(end, hook), suffix);
	if (path && is_first)
		end = string_put(string_put(end, ":"), path);
	*end = '\0';
	return !setenv(variable, value, true);
}

static void enable_inventory_hook(void)
{
	const char *theirs = environment_get(environ, INVENTORY_PLUGINS);
	char value[LONGEST_LIST], *end = string_put(value, INVENTORY_HOOK);

	if (theirs && string_length(theirs) + sizeof(INVENTORY_HOOK ",") > sizeof(value))
		return;
	if (theirs)
		end = string_put(string_put(end, ","), theirs);
	*end = '\0';
	if (add_to_path("ANSIBLE_INVENTORY_PLUGINS", "/../inventory", true))
		setenv(INVENTORY_PLUGINS, value, true);
}

/* Whether this Python will import sitecustomize from PYTHONPATH. */
static bool uses_python_path(char *const *argv)
{
	char *const *script = ansible_skip_python(argv);

	for (char *const *option = argv + 1; option < script; option++)
		for (const char *letter = *option; *letter; letter++)
			if (*letter == 'E' || *letter == 'I' || *letter == 'S')
				return false;
	return true;
}

/* This runs before main(), where it is safe to let libc allocate. */
void ansible_enable_callback(char *const *argv)
{
	if (!argv)
		return;
	if (ansible_is_playbook_command(argv))
		add_to_path(ANSIBLE_PATH_VARIABLE, "", false);
	else if (!ansible_is_adhoc_command(argv) || ansible_skip_python(argv) == argv)
		return;
	else if (uses_python_path(argv))
		add_to_path("PYTHONPATH", "/../adhoc", true);
	else
		enable_inventory_hook();
}
