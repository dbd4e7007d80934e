#include "capture/sampling/mapped_files.h"

#include <inttypes.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "base/bytes.h"
#include "base/io/file.h"
#include "base/io/safe_path.h"
#include "base/units.h"
#include "runtimes/runtime.h"
#include "symbols/elf/excerpt.h"

#define DELETED_SUFFIX " (deleted)"
#define EXCERPTS_LIMIT (32 * MIB) /* for all that have yet to be read */
#define OLD_FILE_EXCERPT_LIMIT MIB
#define IDLE_LIFE (2 * SECOND)
#define MOST_IDLE 128
/* What has been read is kept for the next process to run it, up to this much. */
#define IDLE_BYTES_LIMIT (32 * MIB)
/* A file's times come from a coarser clock. */
#define TIME_STAMP_SLACK (10 * MILLISECOND)

void mapped_files_deinit(struct mapped_files *files)
{
	vector_for_each(file, &files->all)
		binary_release(file->binary);
	keyed_vector_deinit(&files->all);
}

static uint64_t key_of(const struct perf_map *map)
{
	uint64_t identity[] = { map->device, map->inode, map->generation, text_hash(map->path) };

	return text_hash((struct bytes){ (const char *)identity, sizeof(identity) });
}

/*
 * A job can choose an inode's number on a tmpfs of its own, and so pass off a file that only root
 * may read as the one that it mapped. Other file systems may give stat a device of their own.
 */
static bool is_on_other_device(int fd, const struct stat *status, const struct perf_map *map)
{
	uint64_t device = (uint64_t)minor(status->st_dev) << 32 | major(status->st_dev);
	struct statfs system;

	return map->device && map->device != device && !fstatfs(fd, &system) &&
	       (system.f_type == EXT4_SUPER_MAGIC || system.f_type == XFS_SUPER_MAGIC ||
		system.f_type == TMPFS_MAGIC);
}

static bool is_what_was_mapped(int fd, const struct perf_map *map, int64_t time_ns)
{
	int64_t now_ns = clock_ns(CLOCK_REALTIME);
	int64_t mapped_ns = now_ns - (clock_ns(CLOCK_MONOTONIC) - time_ns);
	struct stat status;

	if (!file_has_inode(fd, map->inode, map->generation) || fstat(fd, &status) ||
	    is_on_other_device(fd, &status, map))
		return false;
	int64_t modified_ns = timespec_ns(status.st_mtim);

	/* A time in the future was set by hand, and shows nothing. */
	return modified_ns <= mapped_ns || modified_ns > now_ns + TIME_STAMP_SLACK;
}

static int open_by_any_route(pid_t pid, const char *path, const struct perf_map *map,
			     int64_t time_ns)
{
	char *routes[] = {
		xasprintf("/proc/%d/root%s", pid, path),
		xstrdup(path),
		xasprintf("/proc/%d/exe", pid),
		xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, map->start,
			  map->start + map->size),
	};
	int fd = -1;

	for (size_t i = 0; i < ARRAY_SIZE(routes); i++) {
		if (fd < 0 && (fd = file_open_regular(routes[i], 0)) >= 0 &&
		    !is_what_was_mapped(fd, map, time_ns))
			close_at(&fd);
		free(routes[i]);
	}
	return fd;
}

/* What the job made may soon be gone, and so may a file that our own mounts do not show. */
static int64_t largest_excerpt(const struct mapped_files *files, const char *path,
			       const struct stat *status)
{
	struct stat at_path;

	if (timespec_ns(status->st_ctim) >= files->start_unix_ns - TIME_STAMP_SLACK ||
	    stat(path, &at_path) || !is_same_file(status, &at_path))
		return EXCERPTS_LIMIT;
	return text_starts_with(bytes_of(path), "/usr/") ? 0 : OLD_FILE_EXCERPT_LIMIT;
}

/* One that has no excerpt is opened again when it is needed. */
static void attach_file(struct mapped_files *files, struct mapped_file *entry, int fd, pid_t pid)
{
	AUTO(elf_file_deinit) struct elf_file file;
	struct binary *binary = entry->binary;
	struct stat status;

	if (!elf_file_init(&file, fd) || fstat(fd, &status))
		return;
	binary->build_id = file.build_id;
	binary->pid = pid;
	binary->device = status.st_dev;
	binary->inode = status.st_ino;
	binary->modified_ns = timespec_ns(status.st_mtim);

	int64_t room = min64(largest_excerpt(files, binary->path, &status),
			     EXCERPTS_LIMIT - files->excerpt_bytes);
	int64_t left = room;

	if (room > 0)
		binary->fd = elf_excerpt(&file, fd, runtime_code_table_in(&file), &left);
	entry->excerpt_bytes = room - left;
	files->excerpt_bytes += entry->excerpt_bytes;
}

static void find_contents(struct mapped_files *files, struct mapped_file *entry, pid_t pid,
			  const struct perf_map *map, int64_t time_ns)
{
	struct binary *binary = entry->binary;

	if (binary->kind != BINARY_FILE || binary->state != BINARY_UNREAD)
		return;
	if (binary->path[0] != '/') {
		/* The vDSO of a 32-bit program is not ours. */
		if (map->start > UINT32_MAX)
			binary->fd = open_own_vdso();
		else
			binary->state = BINARY_READ;
		return;
	}
	AUTO_CLOSE int fd = open_by_any_route(pid, binary->path, map, time_ns);

	attach_file(files, entry, fd, pid);
	if (fd < 0 && text_starts_with(bytes_of(binary->path), "/memfd:"))
		binary->kind = BINARY_JIT;
}

/* A file that is written over in place keeps its inode. */
static bool is_current(const struct mapped_file *file, uint64_t inode)
{
	const struct binary *binary = file->binary;
	struct stat status;

	return file->was_found &&
	       (!is_known(file->modified_ns) || stat(binary->path, &status) ||
		status.st_ino != inode || timespec_ns(status.st_mtim) == file->modified_ns);
}

/* It is freed when the binary is read or released. */
static void forget_excerpt(struct mapped_files *files, struct mapped_file *file)
{
	files->excerpt_bytes -= file->excerpt_bytes;
	file->excerpt_bytes = 0;
}

static void renew(struct mapped_files *files, struct mapped_file *file, pid_t pid,
		  const struct perf_map *map, int64_t time_ns)
{
	struct bytes path = text_without_suffix(map->path, DELETED_SUFFIX);
	struct binary *binary = binary_create_mapped(path, ++files->last_serial);
	struct stat status;

	forget_excerpt(files, file);
	binary_release(file->binary);
	file->binary = binary;
	find_contents(files, file, pid, map, time_ns);
	bool is_file = binary->kind == BINARY_FILE && binary->path[0] == '/';

	file->was_found = !is_file || binary->inode;
	file->modified_ns =
		is_file && !stat(binary->path, &status) ? timespec_ns(status.st_mtim) : UNKNOWN;
}

struct binary *mapped_files_open(struct mapped_files *files, pid_t pid, const struct perf_map *map,
				 int64_t time_ns)
{
	uint64_t key = key_of(map) + (map->start <= UINT32_MAX && !map->inode);

	if (!keyed_vector_find(&files->all, key))
		keyed_vector_add(&files->all, key, (struct mapped_file){ key });
	struct mapped_file *file = keyed_vector_find(&files->all, key);

	/* Within one tick of the file's clock, a second look could show nothing new. */
	if (!file->was_found || time_ns > file->checked_ns + TIME_STAMP_SLACK) {
		if (!file->binary || !is_current(file, map->inode))
			renew(files, file, pid, map, time_ns);
		file->checked_ns = time_ns;
	}
	return binary_hold(file->binary);
}

void mapped_files_sweep(struct mapped_files *files, int64_t now_ns)
{
	size_t idle_bytes = 0;

	for (size_t i = files->all.count; i--;) {
		struct mapped_file *file = &files->all.items[i];
		size_t bytes = file->binary->bytes_in_memory;

		if (bytes)
			forget_excerpt(files, file);
		if (file->binary->references > 1)
			continue;
		idle_bytes += bytes ? bytes + 64 * KIB : 0;
		if (bytes ? idle_bytes <= IDLE_BYTES_LIMIT
			  : now_ns - file->checked_ns < IDLE_LIFE && i < MOST_IDLE)
			continue;
		forget_excerpt(files, file);
		binary_release(file->binary);
		keyed_vector_remove(&files->all, file->key);
	}
}
