#include "capture/sources/bpf/name_cache.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/system/seccomp.h"
#include "base/units.h"

#define MOST_ITEMS (1 << 19)
#define MADE_UP_DEVICE INT64_MAX

void name_cache_deinit(struct name_cache *cache)
{
	vector_deinit(&cache->names);
	vector_deinit(&cache->inodes);
	strings_deinit(&cache->texts);
	map_deinit(&cache->name_by_place);
	map_deinit(&cache->root_by_identity);
	map_deinit(&cache->inode_by_number);
	buffer_deinit(&cache->path);
}

void name_cache_advance(struct name_cache *cache, int64_t now_ns)
{
	if (cache->names.count + cache->inodes.count > MOST_ITEMS) {
		name_cache_deinit(cache);
		*cache = (struct name_cache){ .made_up_count = cache->made_up_count };
	}
	cache->now_ns = now_ns;
}

static struct cached_name *at(const struct name_cache *cache, uint32_t name)
{
	return &cache->names.items[name];
}

static uint64_t place_of(uint32_t parent, string_id text)
{
	return (uint64_t)parent << 32 | text;
}

static void put(struct name_cache *cache, uint32_t name, uint32_t parent, string_id text)
{
	at(cache, name)->parent = parent;
	at(cache, name)->text = text;
	map_put(&cache->name_by_place, place_of(parent, text), name);
}

static uint32_t add(struct name_cache *cache, uint32_t parent, string_id text)
{
	struct cached_name fresh = { .inode = NO_ID,
				     .target = NO_ID,
				     .is_ours = at(cache, parent)->is_ours };
	uint32_t name = (uint32_t)vector_push(&cache->names, fresh);

	put(cache, name, parent, text);
	return name;
}

uint32_t name_cache_root(struct name_cache *cache, uint32_t mount, uint64_t inode)
{
	uint64_t identity = (uint64_t)mount << 40 ^ inode;
	uint32_t root = map_get(&cache->root_by_identity, identity);
	struct statx ours;

	if (root != NO_ID)
		return root;
	bool is_ours = !seccomp_guard(SYS_statx,
				      statx(AT_FDCWD, "/", 0, STATX_INO | STATX_MNT_ID, &ours)) &&
		       ours.stx_mnt_id == mount && ours.stx_ino == inode;

	root = (uint32_t)cache->names.count;
	vector_push(&cache->names,
		    (struct cached_name){ root, NO_ID, NO_ID, root, .is_ours = is_ours });
	map_put(&cache->root_by_identity, identity, root);
	return root;
}

static uint32_t find(const struct name_cache *cache, uint32_t folder, struct bytes text)
{
	return map_get(&cache->name_by_place, place_of(folder, strings_find(&cache->texts, text)));
}

static uint32_t find_or_add(struct name_cache *cache, uint32_t folder, struct bytes text)
{
	string_id id = strings_intern(&cache->texts, text);
	uint32_t name = map_get(&cache->name_by_place, place_of(folder, id));

	return name == NO_ID ? add(cache, folder, id) : name;
}

uint32_t name_cache_step(struct name_cache *cache, uint32_t folder, struct bytes text)
{
	uint32_t name = find_or_add(cache, folder, text);

	return at(cache, name)->target = name;
}

/* Returns the root above it, or NO_ID if there is no room for the path. */
static uint32_t write_path(struct name_cache *cache, uint32_t name)
{
	char path[PATH_MAX], *end = path + sizeof(path), *start = end;

	cache->path.size = 0;
	for (; at(cache, name)->text != NO_ID; name = at(cache, name)->parent) {
		struct bytes text = strings_get(&cache->texts, at(cache, name)->text);

		if (text.size >= (size_t)(start - path))
			return NO_ID;
		start = memcpy(start - text.size, text.data, text.size);
		*--start = '/';
	}
	if (start == end)
		*--start = '/';
	buffer_append(&cache->path, start, (size_t)(end - start));
	return name;
}

struct bytes name_cache_path(struct name_cache *cache, uint32_t name)
{
	write_path(cache, name);
	return buffer_bytes(&cache->path);
}

static int64_t ns_of(struct statx_timestamp time)
{
	return (int64_t)((uint64_t)time.tv_sec * SECOND + time.tv_nsec);
}

/*
 * False unless what is there now was there at the time. Giving a file a name changes its ctime.
 * So does each new entry of a folder, which is therefore judged by its birth.
 */
static bool ask(struct name_cache *cache, uint32_t name, struct statx *status)
{
	struct bytes path = name_cache_path(cache, name);
	int64_t age_ns = clock_ns(CLOCK_MONOTONIC) - cache->now_ns;
	int64_t then_ns = clock_ns(CLOCK_REALTIME) - age_ns;

	/* These two lead elsewhere for each process. */
	if (!at(cache, name)->is_ours || text_starts_with(path, "/proc/") ||
	    text_starts_with(path, "/dev/fd") ||
	    statx(AT_FDCWD, buffer_string(&cache->path),
		  AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC,
		  STATX_BASIC_STATS | STATX_BTIME, status))
		return false;
	if (!S_ISDIR(status->stx_mode))
		return ns_of(status->stx_ctime) <= then_ns;
	return !(status->stx_mask & STATX_BTIME) || ns_of(status->stx_btime) <= then_ns;
}

static void find_target(struct name_cache *cache, uint32_t name)
{
	struct statx status;
	char real[PATH_MAX];
	uint32_t target = name;

	if (ask(cache, name, &status) && S_ISLNK(status.stx_mode) &&
	    realpath(buffer_string(&cache->path), real)) {
		target = write_path(cache, name);
		for (struct bytes rest = text_after(bytes_of(real), 1); rest.size;)
			target = name_cache_step(cache, target, text_take_until(&rest, '/'));
	}
	at(cache, name)->target = target;
	at(cache, name)->target_version = cache->version;
}

static bool needs_target(const struct name_cache *cache, uint32_t name)
{
	const struct cached_name *cached = at(cache, name);

	return cached->target == NO_ID ||
	       (cached->target != name && cached->target_version != cache->version);
}

uint32_t name_cache_walk(struct name_cache *cache, uint32_t from, struct bytes path, int flags)
{
	uint32_t name = from;

	for (path = text_trim(path, "/"); path.size && name != NO_ID;) {
		struct bytes text = text_take_until(&path, '/');

		if (text_equals(text, ".."))
			name = at(cache, name)->parent;
		else if (text.size && !text_equals(text, "."))
			name = flags & WALK_ONLY_CACHED ? find(cache, name, text)
							: find_or_add(cache, name, text);
		if (name == NO_ID || !(path.size || flags & WALK_FOLLOWS_LAST))
			break;
		if (needs_target(cache, name) && !(flags & WALK_ONLY_CACHED))
			find_target(cache, name);
		if (at(cache, name)->target != NO_ID)
			name = at(cache, name)->target;
	}
	return name;
}

/* The kernel gives a generation and statx() does not, so a file that is alive may lack one. */
static bool is_same_inode(const struct cached_inode *old, struct file_id id)
{
	if (is_known(old->id.generation) && is_known(id.generation) &&
	    old->id.generation != id.generation)
		return false;
	return old->link_count && old->id.device == id.device;
}

void name_cache_learn(struct name_cache *cache, uint32_t name, struct cached_inode inode)
{
	uint32_t index = map_get(&cache->inode_by_number, (uint64_t)inode.id.inode);

	/* All its names must share one count of links. */
	if (index == NO_ID || !is_same_inode(&cache->inodes.items[index], inode.id))
		index = (uint32_t)vector_push(&cache->inodes, inode);
	cache->inodes.items[index] = inode;
	if (inode.id.device != MADE_UP_DEVICE)
		map_put(&cache->inode_by_number, (uint64_t)inode.id.inode, index);
	at(cache, name)->inode = index;
	at(cache, name)->is_gone = false;
}

uint32_t name_cache_identify(struct name_cache *cache, uint32_t name)
{
	struct statx status;

	if (name_cache_inode_at(cache, name) == NO_ID && ask(cache, name, &status)) {
		struct file_id id = { (int64_t)makedev(status.stx_dev_major, status.stx_dev_minor),
				      (int64_t)status.stx_ino,
				      status.stx_mask & STATX_BTIME ? ns_of(status.stx_btime)
								    : UNKNOWN,
				      UNKNOWN };

		name_cache_learn(
			cache, name,
			(struct cached_inode){ id, status.stx_nlink, S_ISDIR(status.stx_mode) });
	}
	return name_cache_inode_at(cache, name);
}

uint32_t name_cache_identify_or_make_up(struct name_cache *cache, uint32_t name, bool is_folder)
{
	if (name_cache_identify(cache, name) == NO_ID) {
		struct file_id id = { MADE_UP_DEVICE, ++cache->made_up_count, UNKNOWN, 0 };

		name_cache_learn(cache, name, (struct cached_inode){ id, 1, is_folder });
	}
	return at(cache, name)->inode;
}

uint32_t name_cache_unlink(struct name_cache *cache, uint32_t name)
{
	struct cached_name old = *at(cache, name);
	uint32_t gone = add(cache, old.parent, old.text);

	cache->version++;
	at(cache, gone)->inode = old.inode;
	at(cache, gone)->is_gone = true;
	return gone;
}

void name_cache_swap(struct name_cache *cache, uint32_t one, uint32_t other)
{
	struct cached_name first = *at(cache, one), second = *at(cache, other);

	cache->version++;
	put(cache, one, second.parent, second.text);
	put(cache, other, first.parent, first.text);
}
