/* kill_for CALL,... COMMAND...: runs COMMAND under a filter that kills, as systemd's do. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CALL(name)                \
	{                         \
#name, SYS_##name \
	}

static const struct {
	const char *name;
	unsigned int number;
	unsigned int first_argument; /* 0 for any */
} calls[] = {
	CALL(perf_event_open),
	CALL(bpf),
	CALL(process_vm_readv),
	CALL(ptrace),
	CALL(shmget),
	CALL(shmat),
	CALL(shmctl),
	CALL(socket),
	CALL(memfd_create),
	CALL(sched_setattr),
	CALL(pidfd_open),
	CALL(signalfd4),
	CALL(epoll_create1),
	CALL(timerfd_create),
	CALL(getxattr),
	CALL(statx),
	{ "netlink", SYS_socket, AF_NETLINK },
};

static int kill_for(unsigned int number, unsigned int first_argument)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, first_argument, 0, first_argument != 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof(rules) / sizeof(rules[0]), rules };

	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

int main(int argc, char **argv)
{
	const size_t count = sizeof(calls) / sizeof(calls[0]);

	if (argc < 3)
		return 2;
	for (char *name; (name = strsep(&argv[1], ","));) {
		size_t i = 0;

		while (i < count && strcmp(name, calls[i].name) != 0)
			i++;
		if (i == count || kill_for(calls[i].number, calls[i].first_argument))
			return 2;
	}
	execvp(argv[2], argv + 2);
	perror("kill_for");
	return 1;
}
