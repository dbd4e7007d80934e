/*
 * Which file each path led to, as of the record in hand. BPF tells of a rename or a removal only by
 * its paths, and by the time that is read, they may lead to something else or to nothing. So this
 * is a copy of those parts of the tree of folders that the job has touched.
 */
#pragma once

#include "capture/files/table.h"
#include "model/strings.h"

struct cached_inode {
	struct file_id id;
	int64_t link_count;
	bool is_folder;
};

struct cached_name {
	uint32_t parent; /* a root is its own */
	string_id text;
	uint32_t inode;	 /* or NO_ID */
	uint32_t target; /* itself, unless it is a symbolic link; NO_ID if that is not known */
	uint32_t target_version; /* of the cache, when a link was followed */
	bool is_gone;		 /* then `inode` is what was there */
	bool is_ours; /* its root is the recorder's, so the file system can be asked about it */
};

/* Zeroed at first. Names and inodes are given by their indexes. */
struct name_cache {
	VECTOR(struct cached_name) names;
	VECTOR(struct cached_inode) inodes;
	struct strings texts;
	struct map name_by_place;
	struct map root_by_identity;
	struct map inode_by_number; /* the latest, whatever its device */
	uint32_t version;	    /* counts the changes that may make a link lead elsewhere */
	int64_t made_up_count;
	int64_t now_ns; /* on CLOCK_MONOTONIC */
	struct buffer path;
};

enum walk_flag {
	WALK_FOLLOWS_LAST = 1 << 0,
	WALK_ONLY_CACHED = 1 << 1, /* adds no name, and makes no system call */
};

void name_cache_deinit(struct name_cache *cache);
/* Call this before each record. A cache that is full starts again, so no index lasts beyond it. */
void name_cache_advance(struct name_cache *cache, int64_t now_ns);

uint32_t name_cache_root(struct name_cache *cache, uint32_t mount, uint64_t inode);
/* For a name that the kernel gave as part of a real path, so that it is no symbolic link. */
uint32_t name_cache_step(struct name_cache *cache, uint32_t folder, struct bytes text);
/* `flags` is a set of enum walk_flag. NO_ID only with WALK_ONLY_CACHED. */
uint32_t name_cache_walk(struct name_cache *cache, uint32_t from, struct bytes path, int flags);
/* Valid until the cache is next used. Empty if it is too long. */
struct bytes name_cache_path(struct name_cache *cache, uint32_t name);

/* Notes what the kernel found at a name. */
void name_cache_learn(struct name_cache *cache, uint32_t name, struct cached_inode inode);
/* What is at a name. If need be, the file system is asked, and believed if nothing changed since.
 */
uint32_t name_cache_identify(struct name_cache *cache, uint32_t name);
/* The same, but what can no longer be found gets an identity that no real file has. */
uint32_t name_cache_identify_or_make_up(struct name_cache *cache, uint32_t name, bool is_folder);

/* Puts a name that is gone, with nothing below it, in this one's place, and returns that. */
uint32_t name_cache_unlink(struct name_cache *cache, uint32_t name);
/* Each takes the other's place, with all that is below it. */
void name_cache_swap(struct name_cache *cache, uint32_t one, uint32_t other);

/* NO_ID if nothing is known to be there. */
static inline uint32_t name_cache_inode_at(const struct name_cache *cache, uint32_t name)
{
	return cache->names.items[name].is_gone ? NO_ID : cache->names.items[name].inode;
}
