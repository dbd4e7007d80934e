#include "capture/sources/fds/fd_table.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/bytes.h"
#include "capture/sources/proc/procfs.h"

struct bytes fd_link(pid_t pid, int64_t fd, char storage[PATH_MAX])
{
	char name[32];

	snprintf(name, sizeof(name), "fd/%" PRId64, fd);
	return procfs_link(pid, name, storage);
}

int64_t fd_link_inode(struct bytes link, const char *prefix)
{
	if (!text_starts_with(link, prefix))
		return UNKNOWN;
	return text_to_number(text_trim(text_after(link, strlen(prefix)), "[]"));
}

/* The link's own permissions are the descriptor's mode. */
bool fd_is_open_for(pid_t pid, int64_t fd, bool writing)
{
	struct stat status;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/fd/%" PRId64, pid, fd);
	return !lstat(path, &status) && status.st_mode & (writing ? S_IWUSR : S_IRUSR);
}

void fd_table_init(struct fd_table *table, const struct user *user, pid_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	table->directory = opendir(path);
	table->is_denied = table->directory ? !user_can_inspect(user, pid) : errno != ENOENT;
}

void fd_table_deinit(struct fd_table *table)
{
	if (table->directory)
		closedir(table->directory);
}

/* We may be let list a table and yet not read its links, as when its process has a capability. */
bool fd_table_next(struct fd_table *table)
{
	const struct dirent *entry;

	while (table->directory && !table->is_denied && (entry = readdir(table->directory))) {
		if (entry->d_name[0] == '.')
			continue;
		ssize_t size = readlinkat(dirfd(table->directory), entry->d_name, table->storage,
					  sizeof(table->storage));

		if (size > 0) {
			table->fd = (int)text_to_number(bytes_of(entry->d_name));
			table->link = (struct bytes){ table->storage, (size_t)size };
			return true;
		}
		table->is_denied = errno == EACCES;
	}
	return false;
}

bool fdinfo_read(pid_t pid, int64_t fd, struct buffer *out)
{
	char name[32];

	snprintf(name, sizeof(name), "fdinfo/%" PRId64, fd);
	return procfs_read(pid, 0, name, out);
}

/* A line is like "tfd:        5 events:       19 data: ...". */
bool fdinfo_take_watch(struct bytes *text, struct watch *watch)
{
	while (text->size) {
		struct bytes line = text_take_line(text);

		if (!text_equals(text_take_word(&line), "tfd:"))
			continue;
		watch->fd = text_to_number(text_take_word(&line));
		if (is_known(watch->fd) && text_equals(text_take_word(&line), "events:") &&
		    text_to_hex(text_take_word(&line), &watch->events))
			return true;
	}
	return false;
}
