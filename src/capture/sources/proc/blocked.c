#include "capture/sources/proc/blocked.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>

#include "base/bytes.h"
#include "capture/sources/proc/operands.h"
#include "capture/sources/proc/procfs.h"
#include "capture/sources/proc/wchan.h"

static bool is_uninterruptible(pid_t pid, pid_t tid)
{
	struct procfs_stat stat;

	return procfs_read_thread_stat(pid, tid, &stat) && stat.state == 'D';
}

/* A thread that is ending gives up its memory, and then only root may read its files. */
static bool has_memory(pid_t tid)
{
	return is_known(procfs_peak_rss(tid));
}

static struct bytes read_wchan(pid_t pid, pid_t tid, struct buffer *text)
{
	procfs_read(pid, tid, "wchan", text);
	return buffer_bytes(text);
}

/* An open sleeps for the other end of a FIFO, as well as for a disk. */
static void check_for_fifo(struct blocked *blocked, struct bytes wchan, uint64_t flags)
{
	if (!text_starts_with(wchan, "wait_for_partner") && !text_starts_with(wchan, "fifo_open"))
		return;
	blocked->object.ref.kind = OBJECT_FIFO;
	blocked->object.ref.writes = (flags & O_ACCMODE) == O_WRONLY;
	blocked->reason = blocked->object.ref.writes ? WAIT_PIPE_WRITE : WAIT_PIPE_READ;
}

/* These have no inode of their own. */
static void identify_by_process(struct descriptor *object, pid_t pid)
{
	bool is_anonymous =
		object->ref.kind == OBJECT_EVENTFD || object->ref.kind == OBJECT_TIMERFD;

	if (is_anonymous)
		object->ref.inode = object->fd;
	if (is_anonymous || object->ref.kind == OBJECT_FUTEX)
		object->ref.device = pid;
}

static enum wait_reason reason_of(struct syscall_info info, struct object_ref ref)
{
	if (info.reason != WAIT_PIPE_READ && info.reason != WAIT_PIPE_WRITE)
		return info.reason;
	if (ref.kind != OBJECT_UNKNOWN)
		return call_reason(info.call, OUTCOME_PENDING, ref.kind, ref.writes);
	/* Of the objects that have no kind, only a socket has an inode. */
	return is_known(ref.inode) ? WAIT_SOCKET : WAIT_UNKNOWN;
}

static void inspect_call(struct fd_inspector *inspector, pid_t pid, pid_t tid,
			 struct blocked *blocked, struct buffer *name)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	struct remote_memory memory = { tid };
	struct syscall_line line;

	if (!procfs_read(pid, tid, "syscall", &text)) {
		if ((errno != EACCES && errno != EPERM) || !has_memory(tid))
			return;
		blocked->access =
			procfs_read(pid, tid, "auxv", &text) ? ACCESS_RESTRICTED : ACCESS_DENIED;
		if (blocked->access == ACCESS_RESTRICTED)
			wchan_inspect(inspector, pid, read_wchan(pid, tid, &text), blocked, name);
		return;
	}
	if (!syscall_line_parse(buffer_bytes(&text), &line))
		return;
	/* A 32-bit program numbers its calls in another way. */
	long number = line.sp > UINT32_MAX ? line.number : -1;
	struct syscall_info info =
		number == SYS_restart_syscall
			? syscall_info_of_restart(read_wchan(pid, tid, &text), line.arguments)
			: syscall_info_of(number, line.arguments);

	blocked->call = info.call;
	blocked->object =
		operand_read(inspector, &memory, info, line.arguments, name, &blocked->candidates);
	identify_by_process(&blocked->object, pid);
	blocked->timeout = timeout_read(&memory, info, line.arguments);
	blocked->reason = reason_of(info, blocked->object.ref);
	blocked->access = memory.is_refused ? ACCESS_DENIED : ACCESS_FULL;
	if (info.call == CALL_OPEN && name->size)
		check_for_fifo(blocked, read_wchan(pid, tid, &text),
			       line.arguments[info.operand == OPERAND_PATH ? 1 : 2]);
	if (blocked->reason == WAIT_UNKNOWN && is_uninterruptible(pid, tid))
		blocked->reason = WAIT_DISK;
}

struct blocked blocked_inspect(struct fd_inspector *inspector, pid_t pid, pid_t tid, int state,
			       struct buffer *name)
{
	struct blocked blocked = { state == 'T' ? WAIT_STOPPED : WAIT_UNKNOWN, CALL_UNKNOWN,
				   NO_DESCRIPTOR, .timeout = { UNKNOWN } };

	/* One that its tracer holds is in no call that says what it will wait for. */
	if (state == 'R' || state == 'T' || state == 't')
		return blocked;
	struct blocked unseen = blocked;

	if (user_can_inspect(inspector->user, tid))
		inspect_call(inspector, pid, tid, &blocked, name);
	/* It may have become setuid while it was being read. */
	if (!user_can_inspect(inspector->user, tid)) {
		blocked = unseen;
		blocked.access = has_memory(tid) ? ACCESS_DENIED : ACCESS_FULL;
		name->size = 0;
	}
	if (blocked.reason == WAIT_UNKNOWN && state == 'D')
		blocked.reason = WAIT_DISK;
	return blocked;
}
