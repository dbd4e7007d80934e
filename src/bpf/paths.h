/* Puts together a record of the use of a file, whose size depends on the paths in it. */
#pragma once

#include <linux/fcntl.h>
#include <linux/limits.h>

#include "bpf/records.h"

#define PATHS_SIZE (2ULL * PATH_MAX)

/* No program runs twice at once on a CPU, but one may preempt another. So each has its own. */
enum draft_id {
	DRAFT_OF_CALL,
	DRAFT_OF_EXEC,
	DRAFT_END
};

struct draft {
	__u64 text_size;
	struct kernel_file record;
	char text[PATHS_SIZE + PATH_MAX];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, DRAFT_END);
	__type(key, __u32);
	__type(value, struct draft);
} drafts SEC(".maps");

static __always_inline struct draft *draft_of(__u32 id)
{
	return bpf_map_lookup_elem(&drafts, &id);
}

/* The mask is for the verifier. */
static __always_inline char *end_of_text(struct draft *draft)
{
	return draft->text + (*(volatile __u64 *)&draft->text_size & (PATHS_SIZE - 1));
}

static __always_inline void grow_text(struct draft *draft, long size)
{
	if (size > 0 && draft->text_size + size < PATHS_SIZE)
		draft->text_size += size;
	else
		draft->record.flags |= FILE_PATH_IS_CUT;
}

static __always_inline void end_path(struct draft *draft)
{
	*end_of_text(draft) = '\0';
	grow_text(draft, 1);
}

static __always_inline const struct mount *mount_of(const struct vfsmount *inner)
{
	return (const void *)inner - bpf_core_field_offset(struct mount, mnt);
}

/*
 * This and others are global, so that the verifier goes through each only once. Such a function
 * takes its pointers as numbers, and must return one.
 */
__noinline int append_name(__u32 id, __u64 dentry)
{
	struct draft *draft = draft_of(id);
	const void *name = BPF_CORE_READ((const struct dentry *)dentry, d_name.name);

	if (draft)
		grow_text(draft, bpf_probe_read_kernel_str(end_of_text(draft), NAME_MAX + 1, name));
	return 0;
}

/* Appends the names from a struct path up to the process's root. */
__noinline int append_ancestry(__u32 id, __u64 path)
{
	const struct fs_struct *fs = bpf_get_current_task_btf()->fs;
	const struct dentry *root = BPF_CORE_READ(fs, root.dentry);
	const struct mount *root_mount = mount_of(BPF_CORE_READ(fs, root.mnt));
	const struct dentry *dentry = BPF_CORE_READ((const struct path *)path, dentry);
	const struct mount *mount = mount_of(BPF_CORE_READ((const struct path *)path, mnt));
	struct draft *draft = draft_of(id);

	if (!draft)
		return 0;
#pragma nounroll
	for (int step = 0; step < KERNEL_PATH_STEPS; step++) {
		const struct dentry *below = dentry;

		if (dentry == root && mount == root_mount) {
			end_path(draft);
			return 0;
		}
		if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
			dentry = BPF_CORE_READ(mount, mnt_mountpoint);
			mount = BPF_CORE_READ(mount, mnt_parent);
			continue;
		}
		append_name(id, (__u64)dentry);
		dentry = BPF_CORE_READ(dentry, d_parent);
		if (dentry == below) /* it is in no folder, as a memfd is */
			break;
	}
	draft->record.flags |= FILE_PATH_IS_CUT;
	return 0;
}

static __always_inline __u64 path_of(const struct file *file)
{
	return (__u64)file + bpf_core_field_offset(struct file, f_path);
}

/* Appends a path that was given to a call. The kernel has just read it, so it is in memory. */
__noinline int append_argument(int folder_fd, __u64 string)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	struct draft *draft = draft_of(DRAFT_OF_CALL);

	if (!draft)
		return 0;
	char *text = end_of_text(draft);
	long size = string ? bpf_probe_read_user_str(text, PATH_MAX, (const void *)string) : 1;

	if (size != 1) /* else the descriptor itself is meant */
		grow_text(draft, size);
	if (size > 1 && text[0] == '/')
		end_path(draft);
	else if (folder_fd == AT_FDCWD)
		append_ancestry(DRAFT_OF_CALL,
				(__u64)BPF_CORE_READ(task, fs) +
					bpf_core_field_offset(struct fs_struct, pwd));
	else
		append_ancestry(DRAFT_OF_CALL, path_of(file_of(task, (__u32)folder_fd)));
	return 0;
}
