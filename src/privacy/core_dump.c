#include "privacy/core_dump.h"

#include <fcntl.h>
#include <sys/prctl.h>

#include "base/core.h"

void core_dump_omit_memory(void)
{
	AUTO_CLOSE int fd = open("/proc/self/coredump_filter", O_WRONLY | O_CLOEXEC);

	/* The second way also closes our /proc entries to a recorder that encloses us. */
	if (fd < 0 || write(fd, "0", 1) != 1)
		prctl(PR_SET_DUMPABLE, 0);
}
