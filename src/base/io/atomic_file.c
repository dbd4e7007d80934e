#include "base/io/atomic_file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>

#include "base/io/file.h"
#include "base/signals.h"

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
static int open_replacement(const struct safe_path *place)
{
	return S_ISREG(place->status.st_mode) && faccessat(place->folder, place->name, W_OK, 0)
		       ? -1
		       : safe_path_open_nameless(place);
}

static int open_attended(const struct safe_path *place)
{
	return safe_path_is_stream(place) ? safe_path_open(place, 0) : open_replacement(place);
}

/* What is there may be left from a run as another user, and nobody is at hand to remove it. */
static int open_unattended(const struct safe_path *place)
{
	return safe_path_is_stream(place) ? safe_path_open(place, O_NONBLOCK)
					  : safe_path_open_nameless(place);
}

static struct error *start(struct atomic_file *draft, enum safe_path_kind kind,
			   int (*open_place)(const struct safe_path *place))
{
	struct safe_path *place = &draft->place;
	struct error *error = safe_path_init(place, draft->name, kind, ACTION);
	int fd = error ? -1 : open_place(place);

	if (fd >= 0 && (draft->out = fdopen(fd, "w")))
		return NULL;
	error = error ?: cannot_write(draft->name);
	close_at(&fd);
	safe_path_deinit(place);
	return error;
}

struct error *atomic_file_open(struct atomic_file *draft, const char *name)
{
	if (!strcmp(name, "-")) {
		*draft = (struct atomic_file){ stdout, "standard output" };
		return NULL;
	}
	*draft = (struct atomic_file){ .name = name, .mode = PRIVATE_MODE };
	return start(draft, SAFE_PATH_FILE, open_attended);
}

static struct error *publish(const struct atomic_file *draft)
{
	const struct safe_path *place = &draft->place;
	int fd = fileno(draft->out);

	fchmod(fd, draft->mode); /* some file systems have no modes */
	if (safe_path_link(place, place->name, fd))
		return NULL;
	/* A link cannot replace a file, so for a moment there has to be another name. */
	AUTO(signals_release) sigset_t before = signals_hold();
	AUTO_FREE char *passing = safe_path_temporary_name();

	if (safe_path_link_or_copy(place, passing, fd) &&
	    !renameat(place->folder, passing, place->folder, place->name))
		return NULL;
	struct error *error = cannot_write(draft->name);

	unlinkat(place->folder, passing, 0);
	return error;
}

struct error *atomic_file_close(struct atomic_file *draft, struct error *error)
{
	error = error ?: stream_flush(draft->out, draft->name);
	if (draft->out == stdout)
		return error;
	bool is_stream = safe_path_is_stream(&draft->place);

	if (!error && !is_stream)
		error = publish(draft);
	if (fclose(draft->out) && !error && is_stream)
		error = cannot_write(draft->name);
	safe_path_deinit(&draft->place);
	return error;
}

struct error *atomic_file_try(const char *name)
{
	if (!strcmp(name, "-"))
		return NULL;
	AUTO(safe_path_deinit) struct safe_path place;
	struct error *error = safe_path_init(&place, name, SAFE_PATH_FILE, ACTION);

	if (!error && S_ISDIR(place.status.st_mode))
		return error_from_errno(EISDIR, ACTION " %s", name);
	if (error || safe_path_is_stream(&place))
		return error;
	AUTO_CLOSE int fd = open_replacement(&place);

	return fd < 0 ? cannot_write(name) : NULL;
}

struct error *atomic_file_replace(const char *path, struct bytes contents, unsigned int mode)
{
	struct atomic_file draft = { .name = path, .mode = mode };
	struct error *error = start(&draft, SAFE_PATH_ENTRY, open_unattended);

	if (error)
		return error;
	return atomic_file_close(
		&draft, file_write_all(fileno(draft.out), contents) ? NULL : cannot_write(path));
}

static struct error *append_to_file(const struct safe_path *place, const char *path,
				    struct bytes text)
{
	AUTO(signals_release) sigset_t before = signals_hold();
	bool is_new = !place->status.st_mode;
	AUTO_CLOSE int fd =
		is_new ? openat(place->folder, place->name,
				O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0666)
		       : safe_path_open(place, O_NONBLOCK);
	off_t size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);

	if (fd >= 0 && file_write_all(fd, text))
		return NULL;
	struct error *error = cannot_write(path);

	if (fd >= 0 && (is_new ? unlinkat(place->folder, place->name, 0) : ftruncate(fd, size)))
		return error_advise(error, "It may end in a part of what was to be added.");
	return error;
}

static struct error *append_once(const char *path, struct bytes text)
{
	AUTO(safe_path_deinit) struct safe_path place;
	struct error *error = safe_path_init(&place, path, SAFE_PATH_FILE, ACTION);

	if (error || !safe_path_is_stream(&place))
		return error ?: append_to_file(&place, path, text);
	AUTO_CLOSE int fd = safe_path_open(&place, 0);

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
