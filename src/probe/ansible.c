#include "probe/ansible.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "probe/probe.h"

/* Adds the hook's folder, with `suffix`, to the end or to the start of a list of folders. */
static void add_to_path(const char *variable, const char *suffix, bool is_first)
{
	const char *hook = environment_get(environ, ANSIBLE_HOOK_VARIABLE);
	const char *path = environment_get(environ, variable);
	size_t path_length = path ? string_length(path) : 0;
	char value[4 * PATH_MAX], *end = value;

	/* A hook that cannot be read could not put the user's path back. */
	if (!hook ||
	    path_length + string_length(hook) + string_length(suffix) + 2 > sizeof(value) ||
	    string_find(path, path_length, hook) || sys(faccessat, AT_FDCWD, hook, R_OK | X_OK))
		return;
	if (path && !is_first)
		end = string_put(string_put(end, path), ":");
	end = string_put(string_put(end, hook), suffix);
	if (path && is_first)
		end = string_put(string_put(end, ":"), path);
	*end = '\0';
	setenv(variable, value, true);
}

/* Whether this is a Python that will import sitecustomize from PYTHONPATH. */
static bool uses_python_path(char *const *argv)
{
	char *const *script = ansible_skip_python(argv);

	for (char *const *option = argv + 1; option < script; option++)
		for (const char *letter = *option; *letter; letter++)
			if (*letter == 'E' || *letter == 'I' || *letter == 'S')
				return false;
	return script > argv;
}

/* This runs before main(), where it is safe to let libc allocate. */
void ansible_enable_callback(char *const *argv)
{
	if (!argv)
		return;
	if (ansible_is_playbook_command(argv))
		add_to_path(ANSIBLE_PATH_VARIABLE, "", false);
	else if (ansible_is_adhoc_command(argv) && uses_python_path(argv))
		add_to_path("PYTHONPATH", "/../adhoc", true);
}
