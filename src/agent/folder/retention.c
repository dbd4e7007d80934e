#include "agent/folder/retention.h"

#include <errno.h>

void retention_deinit(struct retention *retention)
{
	vector_for_each(file, &retention->files)
		free(file->name);
	vector_deinit(&retention->files);
	retention->size = 0;
}

void retention_add(struct retention *retention, const char *name, int64_t size, int64_t created_ns,
		   bool is_window)
{
	struct kept_file file = { xstrdup(name), size, created_ns, is_window };
	size_t at = vector_push(&retention->files, file);
	struct kept_file *files = retention->files.items;

	for (; at && files[at - 1].created_ns > created_ns; at--)
		files[at] = files[at - 1];
	files[at] = file;
	retention->size += size;
}

static void forget(struct retention *retention, struct kept_file *file)
{
	retention->size -= file->size;
	free(file->name);
}

/* What someone else has removed takes no room, and must not push out what is still there. */
static void forget_missing(struct retention *retention, int folder_fd)
{
	size_t kept = 0;

	vector_for_each(file, &retention->files) {
		if (faccessat(folder_fd, file->name, F_OK, 0) && errno == ENOENT)
			forget(retention, file);
		else
			retention->files.items[kept++] = *file;
	}
	retention->files.count = kept;
}

static size_t count_before_newest_window(const struct retention *retention)
{
	for (size_t i = retention->files.count; i--;)
		if (retention->files.items[i].is_window)
			return i;
	return retention->files.count;
}

int retention_apply(struct retention *retention, int folder_fd, int64_t now_ns)
{
	const struct retention_limits *limits = &retention->limits;
	int failure = 0;

	if (retention->size > limits->size)
		forget_missing(retention, folder_fd);
	size_t count = count_before_newest_window(retention), gone = 0;
	struct kept_file *files = retention->files.items;

	for (; gone < count && !failure; gone++) {
		struct kept_file *file = &files[gone];

		if (retention->size <= limits->size && now_ns - file->created_ns <= limits->age_ns)
			break;
		if (!unlinkat(folder_fd, file->name, 0))
			retention->deleted_count++;
		else if (errno != ENOENT)
			failure = errno;
		/* Even one that would not go, lest it shield all the rest. */
		forget(retention, file);
	}
	retention->files.count -= gone;
	if (gone)
		memmove(files, files + gone, retention->files.count * sizeof(*files));
	return failure;
}
