#include "capture/launch/helper_process.h"

#include <errno.h>
#include <sys/prctl.h>

#include "capture/sources/proc/procfs.h"

void helper_take_name(const char *name)
{
	AUTO(buffer_deinit) struct buffer arguments = { 0 };

	prctl(PR_SET_NAME, name);
	if (procfs_read(getpid(), 0, "cmdline", &arguments) && arguments.size > strlen(name) &&
	    !strcmp(arguments.data, program_invocation_name))
		strncpy(program_invocation_name, name, arguments.size);
}
