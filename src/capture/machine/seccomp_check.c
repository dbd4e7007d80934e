#include "capture/machine/seccomp_check.h"

#include <linux/netlink.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/core.h"
#include "base/system/seccomp.h"

/* Each real call fails, and does nothing, if all of its arguments are -1. */
static const long calls[] = {
	SYS_perf_event_open, SYS_bpf,	    SYS_process_vm_readv, SYS_sched_setattr, SYS_pidfd_open,
	SYS_shmget,	     SYS_shmat,	    SYS_shmctl,		  SYS_memfd_create,  SYS_socket,
	SYS_pipe2,	     SYS_signalfd4, SYS_getxattr,	  SECCOMP_NETLINK,   SYS_statx,
};

static __attribute__((noreturn)) void try_from(volatile size_t *index)
{
	prctl(PR_SET_DUMPABLE, 0);
	for (; *index < ARRAY_SIZE(calls); ++*index)
		if (calls[*index] == SECCOMP_NETLINK)
			syscall(SYS_socket, AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC,
				NETLINK_SOCK_DIAG);
		else
			syscall(calls[*index], -1L, -1L, -1L, -1L, -1L, -1L);
	_exit(EXIT_SUCCESS);
}

void seccomp_check_calls(void)
{
	if (!prctl(PR_GET_SECCOMP))
		return;
	size_t *index = mmap(NULL, sizeof(*index), PROT_READ | PROT_WRITE,
			     MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (index == MAP_FAILED)
		return;
	while (*index < ARRAY_SIZE(calls)) {
		pid_t child = fork();

		if (!child)
			try_from(index);
		if (child < 0)
			break;
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
		if (*index < ARRAY_SIZE(calls))
			seccomp_note_fatal(calls[(*index)++]);
	}
	munmap(index, sizeof(*index));
}
