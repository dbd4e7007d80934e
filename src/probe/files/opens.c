/* What it means to open a file. */
#include "probe/files/files.h"

#define WATCHED_FILES 8

/*
 * Files that are open for both reading and writing. Many are never written, such as locks and
 * databases, so a change is reported at the first write, or if it shows by the time of the close.
 */
static struct watch {
	atomic_int fd_plus_one; /* 0 if unused */
	int64_t inode;
	int64_t modified_ns;
	int64_t size_bytes;
} watches[WATCHED_FILES];
static bool has_watched;

void opens_forget(void)
{
	if (has_watched)
		memset(watches, 0, sizeof(watches));
}

static __attribute__((noinline)) void end_watch(struct watch *watch, bool was_written)
{
	int fd = atomic_exchange(&watch->fd_plus_one, 0) - 1;
	struct file_status status;

	if (fd < 0 || !files_are_followed() || !status_at((struct place){ fd }, 0, &status) ||
	    status.file.inode != watch->inode)
		return;
	if (!was_written && status.file.modified_ns == watch->modified_ns &&
	    status.file.size_bytes == watch->size_bytes)
		return;
	status_add_generation(fd, &status);
	report_use(USE_MODIFY, &status, (struct place){ fd }, 0);
}

static struct watch *find_watch(int fd)
{
	for (struct watch *watch = watches; has_watched && watch < watches + WATCHED_FILES; watch++)
		if (atomic_load_explicit(&watch->fd_plus_one, memory_order_relaxed) - 1 == fd)
			return watch;
	return NULL;
}

/* False if there is no room. */
static bool begin_watch(int fd, const struct file_status *status)
{
	has_watched = true;
	struct watch *watch = find_watch(fd);

	if (!watch && (!(watch = find_watch(-1)) ||
		       !atomic_compare_exchange_strong(&watch->fd_plus_one, &(int){ 0 }, fd + 1)))
		return false;
	watch->inode = status->file.inode;
	watch->modified_ns = status->file.modified_ns;
	watch->size_bytes = status->file.size_bytes;
	return true;
}

void files_note_write(int fd)
{
	struct watch *watch = find_watch(fd);

	if (watch)
		end_watch(watch, true);
}

bool files_may_be_watched(void)
{
	return has_watched;
}

void files_before_close(int fd, bool will_write)
{
	struct watch *watch = find_watch(fd);

	if (watch && timing_begin())
		end_watch(watch, will_write);
}

void opens_settle(void)
{
	for (struct watch *watch = watches; has_watched && watch < watches + WATCHED_FILES; watch++)
		end_watch(watch, false);
}

static bool is_in_any(const char *path, const char *folders)
{
	for (; path && *folders; folders += string_length(folders) + 1)
		if (string_after(path, folders))
			return true;
	return false;
}

/* Most of what a job reads is here, and little of what it changes. */
static bool is_of_system(const char *path)
{
	return is_in_any(path, "/usr/\0/lib/\0/lib64/\0/bin/\0/sbin/\0/etc/\0");
}

static bool is_of_kernel(const char *path)
{
	return is_in_any(path, "/proc/\0/sys/\0");
}

/* Whoever made a link that leads to the file is needed too. */
static __attribute__((noinline)) void note_followed_link(struct place place)
{
	struct file_status link;

	if (place.path && status_at(place, AT_SYMLINK_NOFOLLOW, &link) && link.type == S_IFLNK &&
	    may_have_changed(&link) && is_first_use(USE_READ, &link))
		report_use(USE_READ, &link, place, 0);
}

/* `fd` is -1 for a file that was loaded. */
static void note_read(struct place place, int fd, struct file_status *status)
{
	bool is_old = !may_have_changed(status);

	if (status->is_virtual)
		return;
	if (is_old ? (fd >= 0 || !is_of_system(place.path)) && is_newest_input(status)
		   : is_first_use(USE_READ, status)) {
		if (!is_old && fd >= 0)
			status_add_generation(fd, status);
		report_use(USE_READ, status, place, 0);
	}
	if (channel_has_links() && !(is_old && is_of_system(place.path)))
		note_followed_link(place);
}

void files_note_loaded(const char *path)
{
	struct place place = { AT_FDCWD, path };
	struct file_status status;

	if (files_are_followed() && status_at(place, 0, &status) && status.type == S_IFREG)
		note_read(place, -1, &status);
}

void files_note_special(const char *path, const struct file_status *status)
{
	/* A plain pipe has nothing on a disk, and is opened only by a name such as /dev/stdin. */
	bool is_fifo = status->type == S_IFIFO &&
		       (!status->is_virtual || (path && !is_in_any(path, "/dev/\0/proc/\0")));

	if ((is_fifo || status->type == S_IFBLK) &&
	    !channel_is_log(status->file.device, status->file.inode))
		files_report(USE_SOCKET, 0);
}

int64_t files_before_open(struct place place, int flags)
{
	struct file_status old;

	if (!(flags & (O_CREAT | O_TRUNC)) || flags & O_EXCL || !files_are_followed() ||
	    !status_at(place, 0, &old))
		return -1;
	return old.file.modified_ns > 0 ? old.file.modified_ns : 0;
}

static void note_opened_file(struct place place, int flags, int fd, int64_t old_ns,
			     struct file_status *status)
{
	bool is_nameless = (flags & O_TMPFILE) == O_TMPFILE;
	bool is_new = is_nameless || (flags & O_CREAT && old_ns < 0);
	bool keeps_contents = !is_new && !(flags & O_TRUNC);
	int access = flags & O_ACCMODE;

	/* By its status alone, an empty file on a remote file system may look like one of these. */
	if (status->is_virtual && is_of_kernel(place.path)) {
		if (access != O_RDONLY)
			files_report(USE_SOCKET, 0);
		return;
	}
	if (keeps_contents && access != O_WRONLY)
		note_read(place, fd, status);
	if (keeps_contents && (access == O_RDONLY || (access == O_RDWR && begin_watch(fd, status))))
		return;
	status_add_generation(fd, status);
	status->file.flags |= is_new ? WIRE_FILE_IS_NEW : 0;
	status->file.modified_ns = old_ns;
	/* Two that append can both find that there is no file yet. */
	report_use(flags & (O_TRUNC | O_EXCL) ? USE_REPLACE : USE_MODIFY, status, place, 0);
	if (is_new && !is_nameless)
		report_folder_around(place);
}

int64_t files_note_open(struct place place, int flags, int fd, int64_t old_ns)
{
	bool is_followed = files_are_followed();
	struct file_status status;

	if (flags & O_PATH || (flags & O_TMPFILE) == O_DIRECTORY ||
	    (!is_followed && !timing_may_check(timing_now())) ||
	    !status_at((struct place){ fd }, 0, &status))
		return -1;
	if (status.type != S_IFREG) {
		files_note_special(place.path, &status);
		return -1;
	}
	if (is_followed)
		note_opened_file(place, flags, fd, old_ns, &status);
	return status.file.size_bytes;
}
