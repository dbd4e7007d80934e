#include "capture/sources/ptrace/exec_stack.h"

#include <elf.h>
#include <linux/audit.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "base/system/seccomp.h"
#include "base/units.h"

/* The stack holds argc, then argv and envp, each ended by a null, and then the auxiliary vector. */
#define MOST_WORDS 512
#define MOST_BYTES MIB
#define LONGEST_STRING (128 * KIB)

/* Returns how much it got, which is less if the stack ends sooner. */
static size_t read_memory(pid_t pid, uint64_t address, void *out, size_t size)
{
	struct iovec ours = { out, size };
	struct iovec theirs = { (void *)address, size };

	return (size_t)max64(
		seccomp_guard(SYS_process_vm_readv, process_vm_readv(pid, &ours, 1, &theirs, 1, 0)),
		0);
}

/* 0 unless it is a 64-bit program. The request is from Linux 5.3. */
static uint64_t stack_pointer_of(pid_t pid)
{
	struct __ptrace_syscall_info info = { 0 };

	if (ptrace(PTRACE_GET_SYSCALL_INFO, pid, sizeof(info), &info) < 0)
		return 0;
	return info.arch & __AUDIT_ARCH_64BIT ? info.stack_pointer : 0;
}

bool exec_stack_read(pid_t pid, struct buffer *argv, struct buffer *variables, bool *is_secure)
{
	uint64_t words[MOST_WORDS], top = stack_pointer_of(pid);
	size_t count = top ? read_memory(pid, top, words, sizeof(words)) / sizeof(*words) : 0;

	if (!count || !words[0] || words[0] >= count || count - words[0] <= 2)
		return false;
	size_t envp = words[0] + 2, at = envp;

	while (at < count && words[at])
		at++;
	size_t room = words[at - 1] - words[envp] + LONGEST_STRING;

	for (at++; at < count && words[at] != AT_NULL && words[at] != AT_SECURE;)
		at += 2;
	/* The strings of the environment follow those of argv, and so show where they end. */
	if (at + 1 >= count || words[at] != AT_SECURE || words[envp] <= words[1])
		return false;
	size_t size = words[envp] - words[1];

	if (size > MOST_BYTES || room > MOST_BYTES ||
	    read_memory(pid, words[1], buffer_reserve(argv, size), size) != size)
		return false;
	argv->size += size;
	variables->size += read_memory(pid, words[envp], buffer_reserve(variables, room), room);
	*is_secure = words[at + 1];
	return true;
}
