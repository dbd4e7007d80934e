/* The files and folders that a job has changed or listed, by inode, in bounded memory. */
#pragma once

#include "base/containers/map.h"
#include "base/containers/vector.h"
#include "model/event.h"

struct file_id {
	int64_t device; /* as `st_dev` has it */
	int64_t inode;
	/* Inodes are reused, often at once. Either of these tells, and may be UNKNOWN. */
	int64_t birth_ns;
	int64_t generation; /* the kernel's 32 bits, unsigned */
};

static inline uint64_t file_id_hash(struct file_id id)
{
	return (uint64_t)id.device * UINT64_C(0xff51afd7ed558ccd) + (uint64_t)id.inode;
}

struct file_entry {
	struct file_id id;
	int64_t number;
	char *path;	     /* until it is stored, if it may be */
	int64_t replaced_ns; /* the mtime of what `writer` replaced, if that was from before the job
			      */
	uint32_t name_hash;  /* of the last part of its path, or 0 */
	uint32_t version;    /* counts its changes */
	track_id writer;     /* the last; of a folder, the one that made it */
	pid_t writer_pid;
	track_id last_user;
	uint16_t last_uses; /* a set of what that one has done since any other's use */
	bool has_other_writers;
	bool is_named;
	bool is_withheld;
	bool is_removed;
};

#define KEPT_REMOVALS 1024

/* Zeroed at first. */
struct file_table {
	VECTOR(struct file_entry) entries;
	struct map index_by_inode;
	VECTOR(uint32_t) unused;
	/* The latest are kept, as a file can stay open, and several sources report its removal. */
	uint32_t removals[KEPT_REMOVALS];
	size_t removal_count;
	size_t eviction_count;
	size_t path_bytes;
};

void file_table_deinit(struct file_table *table);

/* The last file that had this inode, or NULL. It is valid until the next is added or removed. */
struct file_entry *file_table_find(const struct file_table *table, struct file_id id);
/* A blank entry, which takes the place of any with that inode. A full table evicts another. */
struct file_entry *file_table_add(struct file_table *table, struct file_id id);
void file_table_remove(struct file_table *table, struct file_entry *entry);
/* The entry is left with no path if this one is empty, or there is no room for it. */
void file_table_set_path(struct file_table *table, struct file_entry *entry, struct bytes path);
