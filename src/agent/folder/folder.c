#include "agent/folder/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "agent/window/window.h"
#include "base/bytes.h"
#include "base/io/file.h"
#include "base/io/safe_path.h"
#include "base/units.h"
#include "store/format.h"
#include "store/reader.h"
#include "store/window_name.h"
#include "symbols/kallsyms.h"

#define KALLSYMS_PREFIX "kallsyms-"
#define KALLSYMS_UNFINISHED "kallsyms.part"
#define BOOT_ID_SIZE 36
/* `longpole run -o` holds the same lock for a moment, and a killed agent's last child may. */
#define LOCK_TRIES 20
#define LOCK_PAUSE_US 10000

static struct window_name name_of(const struct window_file *file, enum window_state state)
{
	return window_name_of((struct window_id){ file->unix_ms, state });
}

/* It does not name the window, so that the same failure gives the same message each time. */
static struct error *cannot_write(const struct folder *folder, int errnum)
{
	return error_from_errno(errnum, "cannot write a window in %s", folder->path);
}

static int create_private(const struct folder *folder, const char *name)
{
	return openat(folder->fd, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

static bool is_complete(int fd)
{
	struct source *source = NULL;
	struct error *error = window_open(fd, &source);
	bool has_end = false;

	for (struct batch batch; !error && !(error = source->read(source, &batch)) && batch.count;)
		has_end = batch.events[batch.count - 1].kind == EVENT_JOB_END;
	error_destroy(error);
	source_destroy(source);
	return has_end;
}

static struct error *publish(struct folder *folder, const struct window_file *file, bool is_whole)
{
	struct window_name unfinished = name_of(file, WINDOW_UNFINISHED);
	struct extent extent = reader_measure(file->fd);

	if (!extent.size)
		return unlinkat(folder->fd, unfinished.text, 0) ? cannot_write(folder, errno)
								: NULL;
	if (!extent.is_whole_file && ftruncate(file->fd, extent.size))
		return cannot_write(folder, errno);
	struct window_name name =
		name_of(file, is_whole || is_complete(file->fd) ? WINDOW_WHOLE : WINDOW_CUT);

	if (!faccessat(folder->fd, name.text, F_OK, AT_SYMLINK_NOFOLLOW))
		return cannot_write(folder, EEXIST);
	if (renameat(folder->fd, unfinished.text, folder->fd, name.text))
		return cannot_write(folder, errno);
	retention_add(&folder->retention, name.text, extent.size, file->created_ns, true);
	return NULL;
}

/* A crash may leave one that is empty. */
static bool starts_as_recording(int fd)
{
	char start[FILE_MAGIC_SIZE];
	ssize_t size = pread(fd, start, sizeof(start), 0);

	return !size || (size > 0 && reader_recognises((struct bytes){ start, (size_t)size }));
}

static bool is_kallsyms_name(const char *name)
{
	return text_starts_with(bytes_of(name), KALLSYMS_PREFIX) &&
	       strlen(name) == strlen(KALLSYMS_PREFIX) + BOOT_ID_SIZE &&
	       strspn(name + strlen(KALLSYMS_PREFIX), "0123456789abcdef-") == BOOT_ID_SIZE;
}

/* The date is trusted only here, for what was there before us. */
static int64_t boot_time_at(int64_t unix_ns)
{
	return clock_ns(CLOCK_BOOTTIME) - max64(clock_ns(CLOCK_REALTIME) - unix_ns, 0);
}

static void add_existing(struct folder *folder, const char *name)
{
	struct window_id id;
	struct stat status;

	if (fstatat(folder->fd, name, &status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status.st_mode))
		return;
	/* It was touched with each window of its boot, and so lasts as long as they do. */
	if (is_kallsyms_name(name) && strcmp(name, folder->kallsyms_name) != 0)
		retention_add(&folder->retention, name, status.st_size,
			      boot_time_at(timespec_ns(status.st_mtim)), false);
	if (!window_name_parse(name, &id))
		return;
	AUTO_CLOSE int fd = openat(folder->fd, name,
				   (id.state == WINDOW_UNFINISHED ? O_RDWR : O_RDONLY) |
					   O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct window_file file = { fd, id.unix_ms, boot_time_at(id.unix_ms * MILLISECOND) };
	size_t kept_count = folder->retention.files.count;

	if (fd < 0 || !starts_as_recording(fd))
		return;
	if (id.state != WINDOW_UNFINISHED) {
		retention_add(&folder->retention, name, status.st_size, file.created_ns, true);
		return;
	}
	/* One that cannot be recovered stays as it is, for the next start. */
	error_destroy(publish(folder, &file, false));
	folder->recovered_count += folder->retention.files.count > kept_count;
}

static struct error *scan(struct folder *folder)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandirat(folder->fd, ".", &entries, NULL, alphasort);

	retention_deinit(&folder->retention);
	for (int i = 0; i < count; i++) {
		add_existing(folder, entries[i]->d_name);
		free(entries[i]);
	}
	return count < 0 ? error_from_errno(errno, "cannot list %s", folder->path) : NULL;
}

static struct error *acquire(struct folder *folder)
{
	const char *path = folder->path;
	AUTO(safe_path_deinit) struct safe_path safe;
	struct error *error =
		safe_path_init(&safe, path, SAFE_PATH_NEW_FOLDER, "cannot use the folder");

	if (error)
		return error->remedy ? error : error_advise(error, "Name another with --dir.");
	AUTO_CLOSE int fd = openat(safe.folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 || faccessat(fd, ".", W_OK, AT_EACCESS))
		return error_advise(error_from_errno(errno, "cannot use the folder %s", path),
				    "Name another with --dir.");
	for (int tries = 0; flock(fd, LOCK_EX | LOCK_NB); tries++) {
		if (errno != EWOULDBLOCK)
			return error_from_errno(errno, "cannot lock %s", path);
		if (tries == LOCK_TRIES)
			return error_advise(
				error_create(ERROR_SYSTEM, "another agent is using %s", path),
				"Stop it, or name another folder with --dir.");
		usleep(LOCK_PAUSE_US);
	}
	close_at(&folder->fd);
	folder->fd = fd;
	fd = -1;
	return scan(folder);
}

static bool is_at(int fd, int directory, const char *path)
{
	struct stat held, named;

	return !fstat(fd, &held) && !fstatat(directory, path, &named, 0) &&
	       is_same_file(&held, &named);
}

static struct error *ensure_held(struct folder *folder)
{
	return is_at(folder->fd, AT_FDCWD, folder->path) ? NULL : acquire(folder);
}

struct error *folder_init(struct folder *folder, const char *path, struct retention_limits limits)
{
	AUTO(buffer_deinit) struct buffer boot_id = { 0 };

	file_read_at(AT_FDCWD, "/proc/sys/kernel/random/boot_id", &boot_id);
	*folder = (struct folder){
		path, -1, { limits }, xasprintf(KALLSYMS_PREFIX "%.*s", BOOT_ID_SIZE, boot_id.data)
	};
	return acquire(folder);
}

void folder_deinit(struct folder *folder)
{
	close_at(&folder->fd);
	retention_deinit(&folder->retention);
	free(folder->kallsyms_name);
}

static bool is_taken(const struct folder *folder, const struct window_file *file)
{
	for (enum window_state state = 0; state < WINDOW_STATE_COUNT; state++)
		if (!faccessat(folder->fd, name_of(file, state).text, F_OK, AT_SYMLINK_NOFOLLOW))
			return true;
	return false;
}

/* A clock that was set back comes to the same times again. */
static struct error *create_unfinished(const struct folder *folder, struct window_file *file)
{
	while (is_taken(folder, file))
		file->unix_ms++;
	file->fd = create_private(folder, name_of(file, WINDOW_UNFINISHED).text);
	return file->fd < 0 ? cannot_write(folder, errno) : NULL;
}

struct error *folder_begin_window(struct folder *folder, int64_t delay_ns, struct window_file *file)
{
	*file = (struct window_file){ -1, (clock_ns(CLOCK_REALTIME) + delay_ns) / MILLISECOND,
				      clock_ns(CLOCK_BOOTTIME) + delay_ns };
	return ensure_held(folder) ?: create_unfinished(folder, file);
}

/* Its name went with the folder, but its descriptor still has what was written. */
static struct error *restore(const struct folder *folder, struct window_file *file)
{
	AUTO_CLOSE int nameless = file->fd;

	file->fd = -1;
	struct error *error = create_unfinished(folder, file);

	/* What a failure leaves is kept as a window that was cut. */
	if (!error)
		(void)!file_copy(nameless, file->fd);
	return error;
}

struct error *folder_end_window(struct folder *folder, struct window_file *file, bool is_whole)
{
	struct error *error = ensure_held(folder);

	if (!error && !is_at(file->fd, folder->fd, name_of(file, WINDOW_UNFINISHED).text)) {
		error = restore(folder, file);
		is_whole = false;
	}
	error = error ?: publish(folder, file, is_whole);
	close_at(&file->fd);
	return error;
}

struct error *folder_prune(struct folder *folder)
{
	int errnum = retention_apply(&folder->retention, folder->fd, clock_ns(CLOCK_BOOTTIME));

	return errnum ? error_from_errno(errnum, "cannot delete an old window in %s", folder->path)
		      : NULL;
}

struct error *folder_keep_kallsyms(struct folder *folder)
{
	AUTO(buffer_deinit) struct buffer symbols = { 0 };

	if (!utimensat(folder->fd, folder->kallsyms_name, NULL, AT_SYMLINK_NOFOLLOW))
		return NULL;
	unlinkat(folder->fd, KALLSYMS_UNFINISHED, 0);
	AUTO_CLOSE int fd = create_private(folder, KALLSYMS_UNFINISHED);

	if (fd >= 0 && file_read_at(AT_FDCWD, KALLSYMS_PATH, &symbols) &&
	    file_write_all(fd, buffer_bytes(&symbols)) &&
	    !renameat(folder->fd, KALLSYMS_UNFINISHED, folder->fd, folder->kallsyms_name))
		return NULL;
	struct error *error =
		error_from_errno(errno, "cannot copy " KALLSYMS_PATH " to %s", folder->path);

	unlinkat(folder->fd, KALLSYMS_UNFINISHED, 0);
	return error;
}
