/*
 * fail_call NUMBER ERRNO LONGPOLE...: runs longpole, and fails one system call with ERRNO. Calls
 * are counted from 1 over all of its processes, but not the job's. With an ERRNO of 0 only the
 * recorder's are counted, and it is killed instead. Names the call on descriptor 3, if there is
 * such a call, and ends as longpole did.
 */
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __x86_64__
#define REPORT_FD 3

struct plan {
	long countdown;
	long errnum;
	pid_t first;
	pid_t victim; /* is between the entry and the exit of the failed call */
	bool has_begun;
};

/* With good arguments, the kernel never fails these. The job's exec is its own affair. */
static bool can_fail(unsigned long long number)
{
	static const int sure[] = {
		SYS_rt_sigprocmask,
		SYS_rt_sigaction,
		SYS_rt_sigpending,
		SYS_rt_sigtimedwait,
		SYS_getpid,
		SYS_getppid,
		SYS_gettid,
		SYS_getpgrp,
		SYS_getpgid,
		SYS_getsid,
		SYS_getuid,
		SYS_geteuid,
		SYS_getgid,
		SYS_wait4,
		SYS_waitid,
		SYS_kill,
		SYS_tgkill,
		SYS_close,
		SYS_close_range,
		SYS_exit,
		SYS_exit_group,
		SYS_execve,
		SYS_futex,
		SYS_clock_gettime,
		SYS_prlimit64,
		SYS_prctl,
		SYS_set_robust_list,
		SYS_rseq,
		SYS_brk,
	};

	for (size_t i = 0; i < sizeof(sure) / sizeof(sure[0]); i++)
		if (number == (unsigned long long)sure[i])
			return false;
	return true;
}

static bool is_recorder(pid_t tid)
{
	char text[64] = "";

	snprintf(text, sizeof(text), "/proc/%d/stat", tid);
	FILE *file = fopen(text, "re");

	if (!file)
		return false;
	bool is_named = fgets(text, sizeof(text), file) && strstr(text, "(lp-recorder)");

	fclose(file);
	return is_named;
}

static void at_call(struct plan *plan, pid_t tid, pid_t recorder)
{
	struct __ptrace_syscall_info info = { 0 };
	struct user_regs_struct registers = { 0 };

	ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof(info), &info);
	ptrace(PTRACE_GETREGS, tid, NULL, &registers);
	/* The loader does not make this call, and main() makes it first. */
	plan->has_begun |= registers.orig_rax == SYS_fcntl;
	if (tid == plan->victim) {
		registers.rax = (unsigned long long)-plan->errnum;
		plan->victim = 0;
	} else if (info.op == PTRACE_SYSCALL_INFO_ENTRY && plan->has_begun &&
		   (plan->errnum ? can_fail(registers.orig_rax) : tid == recorder) &&
		   !--plan->countdown) {
		dprintf(REPORT_FD, "%llu\n", registers.orig_rax);
		if (!plan->errnum)
			kill(tid, SIGKILL);
		registers.orig_rax = (unsigned long long)-1;
		plan->victim = tid;
	} else {
		return;
	}
	ptrace(PTRACE_SETREGS, tid, NULL, &registers);
}

static int follow(struct plan *plan)
{
	pid_t recorder = 0;
	int status, result = 0;

	for (pid_t tid; (tid = waitpid(-1, &status, __WALL)) > 0;) {
		int event = status >> 16, signal = WSTOPSIG(status);

		if (!WIFSTOPPED(status)) {
			result = tid == plan->first ? status : result;
			continue;
		}
		if (!plan->errnum && !recorder && is_recorder(tid))
			recorder = tid;
		if (signal == (SIGTRAP | 0x80))
			at_call(plan, tid, recorder);
		bool is_job = event == PTRACE_EVENT_EXEC && plan->has_begun;

		ptrace(is_job ? PTRACE_DETACH : PTRACE_SYSCALL, tid, NULL,
		       event || signal == (SIGTRAP | 0x80) ? 0 : signal);
	}
	return WIFEXITED(result) ? WEXITSTATUS(result) : 128 + WTERMSIG(result);
}

int main(int argc, char **argv)
{
	if (argc < 4)
		return 2;
	struct plan plan = { strtol(argv[1], NULL, 10), strtol(argv[2], NULL, 10), fork() };

	if (!plan.first) {
		close(REPORT_FD);
		setpgid(0, 0);
		raise(SIGSTOP);
		execvp(argv[3], argv + 3);
		_exit(2);
	}
	waitpid(plan.first, NULL, WUNTRACED);
	if (ptrace(PTRACE_SEIZE, plan.first, NULL,
		   PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACECLONE |
			   PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL)) {
		kill(plan.first, SIGKILL);
		return 2;
	}
	kill(plan.first, SIGCONT);
	return follow(&plan);
}
#else
int main(void)
{
	return 2;
}
#endif
