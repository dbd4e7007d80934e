#include "base/io/atomic_file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>

#include "base/io/file.h"
#include "base/system/signals.h"

#define ACTION "cannot write"
#define PRIVATE_MODE 0600

static struct error *cannot_write(const char *name)
{
	return error_from_errno(errno, ACTION " %s", name);
}

struct error *stream_flush(FILE *out, const char *name)
{
	struct pollfd end = { fileno(out), POLLOUT };

	if (fflush(out))
		return cannot_write(name);
	if (!ferror(out))
		return NULL;
	/* The write that failed may be long past, and errno with it. */
	if (poll(&end, 1, 0) > 0 && end.revents & POLLERR)
		errno = EPIPE;
	return cannot_write(name);
}

/* A rename would get past the lack of permission, which the file's owner meant as a guard. */
static int open_replacement(const struct safe_path *target)
{
	return S_ISREG(target->status.st_mode) && faccessat(target->folder, target->name, W_OK, 0)
		       ? -1
		       : safe_path_open_nameless(target);
}

static int open_attended(const struct safe_path *target)
{
	return safe_path_is_stream(target) ? safe_path_open(target, 0) : open_replacement(target);
}

/* What is there may be left from a run as another user, and nobody is at hand to remove it. */
static int open_unattended(const struct safe_path *target)
{
	return safe_path_is_stream(target) ? safe_path_open(target, O_NONBLOCK)
					   : safe_path_open_nameless(target);
}

static struct error *start(struct atomic_file *file, enum safe_path_kind kind,
			   int (*open_target)(const struct safe_path *target))
{
	struct safe_path *target = &file->target;
	struct error *error = safe_path_init(target, file->name, kind, ACTION);
	int fd = error ? -1 : open_target(target);

	if (fd >= 0 && (file->out = fdopen(fd, "w")))
		return NULL;
	error = error ?: cannot_write(file->name);
	close_at(&fd);
	safe_path_deinit(target);
	return error;
}

struct error *atomic_file_open(struct atomic_file *file, const char *name)
{
	if (!strcmp(name, "-")) {
		*file = (struct atomic_file){ stdout, "standard output" };
		return NULL;
	}
	*file = (struct atomic_file){ .name = name, .mode = PRIVATE_MODE };
	return start(file, SAFE_PATH_FILE, open_attended);
}

static struct error *publish(const struct atomic_file *file)
{
	const struct safe_path *target = &file->target;
	int fd = fileno(file->out);

	fchmod(fd, file->mode); /* some file systems have no modes */
	if (safe_path_link(target, target->name, fd))
		return NULL;
	/* A link cannot replace a file, so for a moment there has to be another name. */
	AUTO(signals_restore) sigset_t before = signals_block();
	AUTO_FREE char *temporary = safe_path_temporary_name();

	if (safe_path_link_or_copy(target, temporary, fd) &&
	    !renameat(target->folder, temporary, target->folder, target->name))
		return NULL;
	struct error *error = cannot_write(file->name);

	unlinkat(target->folder, temporary, 0);
	return error;
}

struct error *atomic_file_close(struct atomic_file *file, struct error *error)
{
	error = error ?: stream_flush(file->out, file->name);
	if (file->out == stdout)
		return error;
	bool is_stream = safe_path_is_stream(&file->target);

	if (!error && !is_stream)
		error = publish(file);
	if (fclose(file->out) && !error && is_stream)
		error = cannot_write(file->name);
	safe_path_deinit(&file->target);
	return error;
}

struct error *atomic_file_try(const char *name)
{
	if (!strcmp(name, "-"))
		return NULL;
	AUTO(safe_path_deinit) struct safe_path target;
	struct error *error = safe_path_init(&target, name, SAFE_PATH_FILE, ACTION);

	if (!error && S_ISDIR(target.status.st_mode))
		return error_from_errno(EISDIR, ACTION " %s", name);
	if (error || safe_path_is_stream(&target))
		return error;
	AUTO_CLOSE int fd = open_replacement(&target);

	return fd < 0 ? cannot_write(name) : NULL;
}

struct error *atomic_file_replace(const char *path, struct bytes contents, unsigned int mode)
{
	struct atomic_file file = { .name = path, .mode = mode };
	struct error *error = start(&file, SAFE_PATH_ENTRY, open_unattended);

	if (error)
		return error;
	return atomic_file_close(
		&file, file_write_all(fileno(file.out), contents) ? NULL : cannot_write(path));
}

static struct error *append_to_file(const struct safe_path *target, const char *path,
				    struct bytes text)
{
	AUTO(signals_restore) sigset_t before = signals_block();
	bool is_new = !target->status.st_mode;
	AUTO_CLOSE int fd =
		is_new ? openat(target->folder, target->name,
				O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0666)
		       : safe_path_open(target, O_NONBLOCK);
	off_t size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);

	if (fd >= 0 && file_write_all(fd, text))
		return NULL;
	struct error *error = cannot_write(path);

	if (fd >= 0 && (is_new ? unlinkat(target->folder, target->name, 0) : ftruncate(fd, size)))
		return error_advise(error, "It may end in a part of what was to be added.");
	return error;
}

static struct error *append_once(const char *path, struct bytes text)
{
	AUTO(safe_path_deinit) struct safe_path target;
	struct error *error = safe_path_init(&target, path, SAFE_PATH_FILE, ACTION);

	if (error || !safe_path_is_stream(&target))
		return error ?: append_to_file(&target, path, text);
	AUTO_CLOSE int fd = safe_path_open(&target, 0);

	return fd >= 0 && file_write_all(fd, text) ? NULL : cannot_write(path);
}

struct error *atomic_file_append(const char *path, struct bytes text)
{
	struct error *error = append_once(path, text);

	if (!error || error->errnum != EEXIST)
		return error;
	error_destroy(error); /* another run has just made it */
	return append_once(path, text);
}
