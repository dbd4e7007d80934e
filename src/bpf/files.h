/*
 * Reports what the job's threads do with files, as each system call returns. Hooks inside the file
 * system would know more, but many kernels refuse them. Here a file is known by its inode only if
 * the call has a descriptor for it, and otherwise by the path that was given.
 */
#pragma once

#include <asm/stat.h>
#include <linux/errno.h>
#include <linux/fs.h>
#include <linux/stat.h>

#include "bpf/paths.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct kernel_file_settings);
} file_settings SEC(".maps");

static __always_inline const struct kernel_file_settings *settings(void)
{
	return bpf_map_lookup_elem(&file_settings, &(__u32){ 0 });
}

static __always_inline int is_recent(__s64 unix_s)
{
	const struct kernel_file_settings *all = settings();

	return all && unix_s >= all->start_unix_s;
}

static __always_inline __s64 ctime_of(const struct inode *inode)
{
	const struct inode___public_ctime *oldest = (const void *)inode;
	const struct inode___private_ctime *older = (const void *)inode;

	if (bpf_core_field_exists(oldest->i_ctime))
		return BPF_CORE_READ(oldest, i_ctime.tv_sec);
	if (bpf_core_field_exists(older->__i_ctime))
		return BPF_CORE_READ(older, __i_ctime.tv_sec);
	return BPF_CORE_READ(inode, i_ctime_sec);
}

/* For an action that has no file. */
__noinline int send_once(__u32 action)
{
	struct kernel_member *member = member_of(bpf_get_current_task_btf());

	if (!member || member->told_actions & 1 << action)
		return 0;
	struct kernel_file *file = begin_record(sizeof(*file), KERNEL_FILE, member->tid, now_ns());

	if (!file)
		return 0;
	member->told_actions |= 1 << action;
	*file = (struct kernel_file){ file->head, member->pid, action };
	end_record(file, sizeof(*file));
	return 0;
}

static __always_inline struct kernel_file *begin_draft(__u32 id, enum kernel_file_action action)
{
	struct draft *draft = draft_of(id);

	if (!draft)
		return NULL;
	draft->text_size = 0;
	draft->record = (struct kernel_file){ .action = action };
	return &draft->record;
}

/* Files may fill only half of the ring, so that they cannot crowd out processes and switches. */
__noinline int send_draft(__u32 id)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct kernel_member *member = member_of(task);
	const struct fs_struct *fs = task->fs;
	struct draft *draft = draft_of(id);

	if (!member || !draft)
		return 0;
	const struct mount *root_mount = mount_of(BPF_CORE_READ(fs, root.mnt));
	__u64 size = sizeof(draft->record) + (draft->text_size & (PATHS_SIZE - 1));
	__u64 padded = (size + 7) & ~7;

	draft->record.head = (struct kernel_head){ now_ns(), KERNEL_FILE, member->tid };
	draft->record.pid = member->pid;
	draft->record.root_inode = BPF_CORE_READ(fs, root.dentry, d_inode, i_ino);
	draft->record.root_mount = BPF_CORE_READ(root_mount, mnt_id);
	if (bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) >
		    bpf_ringbuf_query(&records, BPF_RB_RING_SIZE) / 2 ||
	    bpf_ringbuf_output(&records, &draft->record, size,
			       wakeup_flag(padded, padded + BPF_RINGBUF_HDR_SZ)))
		send_once(ACTION_UNSEEN);
	return 0;
}

/*
 * Most opens are for reading what the job never changed, and those go no further than this. `may`
 * has the flags that the record is to have, as far as the way the file is open bears them out.
 */
__noinline int send_open_file(__u32 id, __u64 address, __u32 action, __u32 may)
{
	const struct file *file = (const void *)address;
	const struct inode *inode = BPF_CORE_READ(file, f_inode);
	__u32 type = BPF_CORE_READ(inode, i_mode) >> FILE_TYPE_SHIFT;
	__u32 mode = BPF_CORE_READ(file, f_mode);
	__u32 flags = may & ~((mode & FMODE_READ ? 0 : FILE_READS) |
			      (mode & FMODE_WRITE ? 0 : FILE_WRITES) |
			      (mode & FMODE_CREATED ? 0 : FILE_CREATED));
	int needs_path = action == ACTION_LIST ||
			 (flags & (FILE_WRITES | FILE_CREATED) && !(flags & FILE_INHERITED));

	if (type != (action == ACTION_LIST ? DIRECTORY : REGULAR_FILE) ||
	    (!needs_path && !is_recent(ctime_of(inode))))
		return 0;
	struct kernel_file *record = begin_draft(id, action);

	if (!record)
		return 0;
	record->flags = flags;
	record->inode = BPF_CORE_READ(inode, i_ino);
	record->device = BPF_CORE_READ(inode, i_sb, s_dev);
	record->generation = BPF_CORE_READ(inode, i_generation);
	record->size_bytes = BPF_CORE_READ(inode, i_size);
	record->link_count = BPF_CORE_READ(inode, i_nlink);
	if (needs_path)
		append_ancestry(id, path_of(file));
	return send_draft(id);
}

static __always_inline void send_descriptor(__u32 id, __u32 fd, __u32 action, __u32 may)
{
	send_open_file(id, (__u64)file_of(bpf_get_current_task_btf(), fd), action, may);
}

static __always_inline void send_open(__u32 fd, __u64 open_flags)
{
	send_descriptor(DRAFT_OF_CALL, fd, ACTION_OPEN,
			FILE_READS | FILE_WRITES | FILE_CREATED |
				(open_flags & O_TRUNC ? FILE_TRUNCATED : 0));
}

static __always_inline __u64 user_word(__u64 address)
{
	__u64 word = 0;

	bpf_probe_read_user(&word, sizeof(word), (const void *)address);
	return word;
}

/* From the answer that the call has just written. With no path, it is of a file that is open. */
static __always_inline void send_status(__u64 path, __u64 answer, __u64 inode_offset,
					__u64 ctime_offset)
{
	char first = '\0';

	if (!is_recent((__s64)user_word(answer + ctime_offset)) ||
	    bpf_probe_read_user(&first, 1, (const void *)path) || !first)
		return;
	struct kernel_file *record = begin_draft(DRAFT_OF_CALL, ACTION_STAT);

	if (!record)
		return;
	record->inode = user_word(answer + inode_offset);
	send_draft(DRAFT_OF_CALL);
}

/* A call's arguments, as if it were of the kind that has a descriptor before each path. */
struct operands {
	__u64 folder, path, third, fourth, fifth;
};

static __always_inline struct operands operands_of(const struct call *call, __u32 action,
						   int has_folders)
{
	const __u64 *given = call->arguments;

	if (action == ACTION_SYMLINK) /* its target comes first, and is only text */
		return has_folders ? (struct operands){ given[1], given[2] }
				   : (struct operands){ AT_FDCWD, given[1] };
	if (has_folders)
		return (struct operands){ given[0], given[1], given[2], given[3], given[4] };
	if (action >= ACTION_LINK)
		return (struct operands){ AT_FDCWD, given[0], AT_FDCWD, given[1] };
	return (struct operands){ AT_FDCWD, given[0], given[1] };
}

static __always_inline void send_paths(__u32 action, const struct operands *at)
{
	if (!begin_draft(DRAFT_OF_CALL, action))
		return;
	append_argument((int)at->folder, at->path);
	if (action >= ACTION_LINK)
		append_argument((int)at->third, at->fourth);
	send_draft(DRAFT_OF_CALL);
}

static __always_inline void follow_path_call(__u32 action, const struct operands *at, long result)
{
	/* Even a failure tells the caller whether something is there. */
	if (result == -ENOENT || result == -EEXIST)
		action = ACTION_LOOK_UP;
	else if (result < 0)
		return;
	switch (action) {
	case ACTION_OPEN:
		return send_open(result, at->third);
	case ACTION_OPEN_HOW:
		return send_open(result, user_word(at->third));
	case ACTION_CREATE:
		return send_open(result, O_TRUNC);
	case ACTION_STAT:
		return send_status(at->path, at->third, offsetof(struct stat, st_ino),
				   offsetof(struct stat, st_ctime));
	case ACTION_STATX:
		return send_status(at->path, at->fifth, offsetof(struct statx, stx_ino),
				   offsetof(struct statx, stx_ctime));
	case ACTION_RENAME_WITH_FLAGS:
		action = at->fifth & RENAME_EXCHANGE ? ACTION_EXCHANGE : ACTION_RENAME;
	}
	send_paths(action, at);
}

static __always_inline int is_lock_command(__u32 command)
{
	return command == F_SETLK || command == F_SETLKW || command == F_OFD_SETLK ||
	       command == F_OFD_SETLKW;
}

static __always_inline void follow_call(struct kernel_file_call kind, const struct call *call,
					long result)
{
	switch (kind.action) {
	case ACTION_LIST:
		if (result > 0)
			send_descriptor(DRAFT_OF_CALL, call->arguments[0], ACTION_LIST, 0);
		return;
	case ACTION_SEND_TO:
		if (call->arguments[4])
			send_once(ACTION_SOCKET);
		return;
	case ACTION_SEND_MESSAGE:
		if (user_word(call->arguments[1])) /* msg_name */
			send_once(ACTION_SOCKET);
		return;
	case ACTION_FCNTL:
		if (is_lock_command(call->arguments[1]))
			send_once(ACTION_LOCK);
		return;
	case ACTION_SOCKET:
	case ACTION_LOCK:
	case ACTION_UNSEEN:
		/* libc tries nscd's socket at each look-up of a user, though it is seldom there. */
		if (result != -ENOENT)
			send_once(kind.action);
		return;
	}
	struct operands at = operands_of(call, kind.action, kind.has_folders);

	follow_path_call(kind.action, &at, result);
}

/* This runs for every call on the machine, so the cheapest test comes first. */
SEC("tp_btf/sys_exit")
int file_call(const __u64 *arguments)
{
	const struct pt_regs *regs = (const struct pt_regs *)arguments[0];
	const struct kernel_file_settings *all = settings();
	struct call call = call_of(regs);
	__u64 number = call.number;

	if (is_32_bit(regs)) /* whose calls have other numbers */
		send_once(ACTION_UNSEEN);
	barrier_var(number);
	if (!all || number >= KERNEL_CALL_NUMBERS)
		return 0;
	struct kernel_file_call kind = all->calls[number];

	if (kind.action && member_of(bpf_get_current_task_btf()))
		follow_call(kind, &call, (long)arguments[1]);
	return 0;
}

/* A program uses its own file, and those that it was given, with no call that names them. */
SEC("tp_btf/sched_process_exec")
int file_exec(const __u64 *arguments)
{
	const struct linux_binprm *program = (const struct linux_binprm *)arguments[2];

	if (!member_of((struct task_struct *)arguments[0]))
		return 0;
	send_open_file(DRAFT_OF_EXEC, (__u64)BPF_CORE_READ(program, file), ACTION_OPEN, FILE_READS);
	for (__u32 fd = 0; fd < 3; fd++)
		send_descriptor(DRAFT_OF_EXEC, fd, ACTION_OPEN,
				FILE_INHERITED | (fd ? FILE_WRITES : FILE_READS));
	return 0;
}
