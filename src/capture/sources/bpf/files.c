#include "capture/sources/bpf/files.h"

#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "base/bytes.h"

/* A file server stamps its files by its own clock. */
#define MOST_CLOCK_SKEW_S 3600
#define KERNEL_MINOR_BITS 20

struct kernel_file_settings bpf_file_settings(void)
{
	return (struct kernel_file_settings){ time(NULL) - MOST_CLOCK_SKEW_S,
					      {
						      [SYS_openat] = { ACTION_OPEN, true },
						      [SYS_openat2] = { ACTION_OPEN_HOW, true },
						      [SYS_newfstatat] = { ACTION_STAT, true },
						      [SYS_statx] = { ACTION_STATX, true },
						      [SYS_getdents64] = { ACTION_LIST },
						      [SYS_faccessat] = { ACTION_LOOK_UP, true },
						      [SYS_faccessat2] = { ACTION_LOOK_UP, true },
						      [SYS_readlinkat] = { ACTION_LOOK_UP, true },
						      [SYS_fchmodat] = { ACTION_LOOK_UP, true },
						      [SYS_fchownat] = { ACTION_LOOK_UP, true },
						      [SYS_utimensat] = { ACTION_LOOK_UP, true },
						      [SYS_chdir] = { ACTION_LOOK_UP },
						      [SYS_truncate] = { ACTION_TRUNCATE },
						      [SYS_unlinkat] = { ACTION_REMOVE, true },
						      [SYS_mkdirat] = { ACTION_MAKE_FOLDER, true },
						      [SYS_mknodat] = { ACTION_MAKE_NODE, true },
						      [SYS_symlinkat] = { ACTION_SYMLINK, true },
						      [SYS_linkat] = { ACTION_LINK, true },
						      [SYS_renameat] = { ACTION_RENAME, true },
						      [SYS_renameat2] = { ACTION_RENAME_WITH_FLAGS,
									  true },
						      [SYS_connect] = { ACTION_SOCKET },
						      [SYS_bind] = { ACTION_SOCKET },
						      [SYS_sendto] = { ACTION_SEND_TO },
						      [SYS_sendmsg] = { ACTION_SEND_MESSAGE },
						      [SYS_sendmmsg] = { ACTION_SEND_MESSAGE },
						      [SYS_flock] = { ACTION_LOCK },
						      [SYS_fcntl] = { ACTION_FCNTL },
						      [SYS_io_uring_enter] = { ACTION_UNSEEN },
						      [SYS_open_by_handle_at] = { ACTION_UNSEEN },
#ifdef SYS_open /* newer architectures never had these */
						      [SYS_open] = { ACTION_OPEN },
						      [SYS_creat] = { ACTION_CREATE },
						      [SYS_stat] = { ACTION_STAT },
						      [SYS_lstat] = { ACTION_STAT },
						      [SYS_getdents] = { ACTION_LIST },
						      [SYS_access] = { ACTION_LOOK_UP },
						      [SYS_readlink] = { ACTION_LOOK_UP },
						      [SYS_chmod] = { ACTION_LOOK_UP },
						      [SYS_chown] = { ACTION_LOOK_UP },
						      [SYS_unlink] = { ACTION_REMOVE },
						      [SYS_rmdir] = { ACTION_REMOVE },
						      [SYS_mkdir] = { ACTION_MAKE_FOLDER },
						      [SYS_mknod] = { ACTION_MAKE_NODE },
						      [SYS_symlink] = { ACTION_SYMLINK },
						      [SYS_link] = { ACTION_LINK },
						      [SYS_rename] = { ACTION_RENAME },
#endif
					      } };
}

/* The record in hand. */
struct file_call {
	struct tracker *tracker;
	struct tracked *process;
	struct name_cache *cache;
	const struct kernel_file *record;
	struct bytes paths; /* that have yet to be taken */
};

/* `flags` is a set of enum walk_flag, and is for a path as it was given to the call. */
static uint32_t take_path(struct file_call *call, int flags)
{
	struct bytes parts[KERNEL_PATH_STEPS + 1];
	size_t count = 0;
	uint32_t name =
		name_cache_root(call->cache, call->record->root_mount, call->record->root_inode);

	while (count < ARRAY_SIZE(parts) &&
	       (parts[count] = text_take_until(&call->paths, '\0')).size)
		count++;
	if (!count)
		return name;
	while (--count)
		name = name_cache_step(call->cache, name, parts[count]);
	return call->record->action < ACTION_LOOK_UP
		       ? name_cache_step(call->cache, name, parts[0])
		       : name_cache_walk(call->cache, name, parts[0], flags);
}

static struct file_observation observation_of(const struct file_call *call, enum file_use use,
					      uint32_t inode)
{
	const struct cached_inode *cached = &call->cache->inodes.items[inode];
	struct file_observation seen = file_observation_of(use);

	seen.id = cached->id;
	seen.is_folder = cached->is_folder;
	seen.link_count = cached->link_count;
	return seen;
}

/* `inode` and `name` may be NO_ID. The name is only for the file to be known by. */
static void observe(struct file_call *call, enum file_use use, uint32_t inode, uint32_t name)
{
	if (inode == NO_ID)
		return;
	struct file_observation seen = observation_of(call, use, inode);

	if (name != NO_ID)
		seen.path = name_cache_path(call->cache, name);
	files_observe(call->tracker, call->process, &seen);
}

static void change_folder_of(struct file_call *call, uint32_t name)
{
	uint32_t folder = call->cache->names.items[name].parent;

	observe(call, USE_CHANGE_ENTRIES, name_cache_identify_or_make_up(call->cache, folder, true),
		NO_ID);
}

static struct cached_inode inode_in(const struct kernel_file *record)
{
	dev_t device = makedev(record->device >> KERNEL_MINOR_BITS,
			       record->device & ((1U << KERNEL_MINOR_BITS) - 1));
	/* A file system that keeps no generations leaves them 0. */
	struct file_id id = { (int64_t)device, (int64_t)record->inode, UNKNOWN,
			      record->generation ? (int64_t)record->generation : UNKNOWN };

	return (struct cached_inode){ id, record->link_count, record->action == ACTION_LIST };
}

static void track_open(struct file_call *call)
{
	int flags = call->record->flags;
	bool is_emptied = flags & (FILE_CREATED | FILE_TRUNCATED);
	struct file_observation seen =
		file_observation_of(flags & FILE_READS ? USE_READ : USE_LOOK_UP);

	seen.id = inode_in(call->record).id;
	seen.is_new = flags & FILE_CREATED;
	seen.is_inherited = flags & FILE_INHERITED;
	seen.size_bytes = call->record->size_bytes;
	seen.link_count = call->record->link_count;
	if (!is_emptied && (flags & FILE_READS || !(flags & FILE_WRITES)))
		files_observe(call->tracker, call->process, &seen);
	if (!is_emptied && !(flags & FILE_WRITES))
		return;
	if (call->paths.size && !(flags & FILE_PATH_IS_CUT) && seen.link_count) {
		uint32_t name = take_path(call, 0);

		name_cache_learn(call->cache, name, inode_in(call->record));
		if (seen.is_new)
			change_folder_of(call, name);
		seen.path = name_cache_path(call->cache, name);
	}
	seen.use = is_emptied ? USE_REPLACE : USE_MODIFY;
	files_observe(call->tracker, call->process, &seen);
}

/* A folder keeps the identity that it was first given, even one that was made up. */
static void track_list(struct file_call *call)
{
	uint32_t name = take_path(call, 0);

	if (name_cache_identify(call->cache, name) == NO_ID)
		name_cache_learn(call->cache, name, inode_in(call->record));
	observe(call, USE_LIST, name_cache_inode_at(call->cache, name), NO_ID);
}

/* To find that a file is gone is a use of it too. */
static void track_look_up(struct file_call *call)
{
	uint32_t name = take_path(call, WALK_FOLLOWS_LAST | WALK_ONLY_CACHED);

	if (name != NO_ID)
		observe(call, USE_LOOK_UP, call->cache->names.items[name].inode, NO_ID);
}

static void track_make(struct file_call *call, bool is_folder)
{
	uint32_t name = name_cache_unlink(call->cache, take_path(call, 0));
	struct file_observation seen =
		observation_of(call, is_folder ? USE_CHANGE_ENTRIES : USE_REPLACE,
			       name_cache_identify_or_make_up(call->cache, name, is_folder));

	change_folder_of(call, name);
	seen.is_new = true;
	seen.path = name_cache_path(call->cache, name);
	files_observe(call->tracker, call->process, &seen);
}

/* Another thread can be given the inode before the call that freed it has returned. */
static bool is_reused(const struct name_cache *cache, const struct cached_inode *inode)
{
	uint32_t latest = map_get(&cache->inode_by_number, (uint64_t)inode->id.inode);

	return latest != NO_ID && &cache->inodes.items[latest] != inode &&
	       cache->inodes.items[latest].id.device == inode->id.device;
}

/* Returns the name that takes its place. */
static uint32_t remove_name(struct file_call *call, uint32_t name)
{
	uint32_t inode = name_cache_inode_at(call->cache, name);

	if (inode != NO_ID) {
		struct cached_inode *cached = &call->cache->inodes.items[inode];

		if (!is_reused(call->cache, cached))
			observe(call, USE_REMOVE, inode, name);
		cached->link_count = cached->is_folder ? 0 : max64(cached->link_count - 1, 0);
	}
	change_folder_of(call, name);
	return name_cache_unlink(call->cache, name);
}

/* For a use that later readers depend on, and which must not go missing unnoticed. */
static void change_file_at(struct file_call *call, enum file_use use, uint32_t name)
{
	uint32_t inode = name_cache_identify(call->cache, name);

	if (inode == NO_ID)
		files_note(call->tracker, call->process, USE_UNSEEN);
	observe(call, use, inode, name);
}

static void track_link(struct file_call *call)
{
	uint32_t inode = name_cache_inode_at(call->cache, take_path(call, 0));
	uint32_t name = name_cache_unlink(call->cache, take_path(call, 0));

	if (inode != NO_ID) {
		call->cache->inodes.items[inode].link_count++;
		call->cache->names.items[name].inode = inode;
		call->cache->names.items[name].is_gone = false;
	}
	change_folder_of(call, name);
	change_file_at(call, USE_MOVE, name);
}

static void track_rename(struct file_call *call, bool is_exchange)
{
	struct name_cache *cache = call->cache;
	uint32_t moved = take_path(call, 0), other = take_path(call, 0);
	uint32_t inode = name_cache_inode_at(cache, moved);

	/* Between two names of one file, the kernel does nothing. */
	if (moved == other || (inode != NO_ID && inode == name_cache_inode_at(cache, other)))
		return;
	change_folder_of(call, moved);
	if (is_exchange) {
		change_folder_of(call, other);
	} else {
		other = remove_name(call, other);
		cache->names.items[other].inode = inode;
	}
	name_cache_swap(cache, moved, other);
	change_file_at(call, USE_MOVE, moved);
	if (is_exchange)
		change_file_at(call, USE_MOVE, other);
}

static void track_call(struct file_call *call)
{
	enum kernel_file_action action = call->record->action;

	switch (action) {
	case ACTION_OPEN:
		return track_open(call);
	case ACTION_STAT:
		/* Not by device, since on btrfs and overlays stat() gives another than an open
		 * does. */
		return observe(call, USE_LOOK_UP,
			       map_get(&call->cache->inode_by_number, call->record->inode), NO_ID);
	case ACTION_LIST:
		return track_list(call);
	case ACTION_LOOK_UP:
		return track_look_up(call);
	case ACTION_TRUNCATE:
		return change_file_at(call, USE_MODIFY, take_path(call, WALK_FOLLOWS_LAST));
	case ACTION_REMOVE:
		return (void)remove_name(call, take_path(call, 0));
	case ACTION_MAKE_FOLDER:
	case ACTION_MAKE_NODE:
	case ACTION_SYMLINK:
		return track_make(call, action == ACTION_MAKE_FOLDER);
	case ACTION_LINK:
		return track_link(call);
	case ACTION_RENAME:
	case ACTION_EXCHANGE:
		return track_rename(call, action == ACTION_EXCHANGE);
	case ACTION_SOCKET:
		return files_note(call->tracker, call->process, USE_SOCKET);
	case ACTION_LOCK:
		return files_note(call->tracker, call->process, USE_LOCK);
	default:
		return files_note(call->tracker, call->process, USE_UNSEEN);
	}
}

void bpf_track_file(struct tracker *tracker, struct name_cache *cache, struct bytes record)
{
	const struct kernel_file *file = (const void *)record.data;
	struct file_call call = { tracker, tracker_find_process(tracker, file->pid), cache, file,
				  text_after(record, sizeof(*file)) };
	/* A file that is in no folder, such as a memfd, has no path to miss. */
	bool lacks_path =
		file->flags & FILE_PATH_IS_CUT && (file->action != ACTION_OPEN || file->link_count);

	if (!call.process)
		return;
	name_cache_advance(cache, file->head.time_ns);
	if (lacks_path)
		files_note(tracker, call.process, USE_UNSEEN);
	if (!lacks_path || file->action == ACTION_OPEN)
		track_call(&call);
}
