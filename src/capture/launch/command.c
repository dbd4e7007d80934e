#include "capture/launch/command.h"

#include <errno.h>
#include <sys/stat.h>

static int why_not_executable(const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return errno;
	return S_ISREG(status.st_mode) && !eaccess(path, X_OK) ? 0 : EACCES;
}

struct error *command_check(const char *command)
{
	const char *directories = getenv("PATH") ?: "/bin:/usr/bin";
	int cause = ENOENT;

	if (strchr(command, '/') || !*command) {
		cause = why_not_executable(command);
		directories = NULL;
	}
	while (directories && cause) {
		const char *end = strchrnul(directories, ':');
		int size = (int)(end - directories);
		AUTO_FREE char *path =
			xasprintf("%.*s%s%s", size, directories, size ? "/" : "", command);

		if (!access(path, F_OK))
			cause = why_not_executable(path);
		directories = *end ? end + 1 : NULL;
	}
	return cause ? error_from_errno(cause, "cannot run %s", command) : NULL;
}
