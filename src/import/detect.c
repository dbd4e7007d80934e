#include "import/detect.h"

#include <errno.h>
#include <fcntl.h>

#include "base/bytes.h"

#define ADDRESS_OF(importer) &(importer),
static const struct importer *const importers[] = { IMPORTERS(ADDRESS_OF) NULL };

static struct error *peek(struct input *input, struct bytes *start)
{
	struct error *error = input_peek(input, IMPORTER_START_SIZE, start);

	start->size = (size_t)min64((int64_t)start->size, IMPORTER_START_SIZE);
	return error;
}

struct input *importer_peek(const char *path, struct bytes *start)
{
	struct input *input = NULL;

	*start = (struct bytes){ 0 };
	error_destroy(input_open_regular(path, &input) ?: peek(input, start));
	return input;
}

static const struct importer *importer_for(struct bytes start)
{
	for (int is_text = false; is_text <= true && start.size; is_text++)
		for (size_t i = 0; importers[i]; i++)
			if (importers[i]->is_text == is_text && importers[i]->recognises(start))
				return importers[i];
	return NULL;
}

static struct error *unknown_format(const char *name)
{
	AUTO(buffer_deinit) struct buffer list = { 0 };

	for (size_t i = 0; importers[i]; i++)
		buffer_printf(&list, importers[i + 1] ? "%s, " : "or %s", importers[i]->name);
	return error_create(ERROR_FORMAT, "%s is not %s: none of them starts as it does at byte 0",
			    name, buffer_string(&list));
}

struct error *source_open_fd(int fd, const char *name, struct source **result)
{
	struct input *input;
	struct bytes start;
	struct error *error = input_create(fd, name, &input);

	if (error)
		return error;
	error = peek(input, &start);
	const struct importer *importer = error ? NULL : importer_for(start);

	*result = NULL;
	if (importer)
		error = importer->create(input, result);
	else
		input_destroy(input);
	if (error || *result)
		return error;
	return start.size ? unknown_format(name) : error_create(ERROR_FORMAT, "%s is empty", name);
}

struct error *source_open_path(const char *path, const struct open_options *options,
			       struct source **result)
{
	bool is_stdin = !strcmp(path, "-");

	*result = NULL;
	for (size_t i = 0; importers[i] && !is_stdin; i++) {
		const struct folder_format *folder = importers[i]->folder;
		struct error *error = folder ? folder->open(path, options, result) : NULL;

		if (error || *result)
			return error;
	}
	int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
			  : open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return error_from_errno(errno, "cannot open %s", options->name);
	options->watch(options->context, fd, options->name);
	return source_open_fd(fd, options->name, result);
}

struct error *source_open_several(char *const *paths, size_t count,
				  const struct open_options *options, struct source **result)
{
	struct error *error = NULL;

	*result = NULL;
	for (size_t i = 0; importers[i] && !error && !*result; i++)
		if (importers[i]->folder && importers[i]->folder->open_several)
			error = importers[i]->folder->open_several(paths, count, options, result);
	return error;
}

const struct folder_format *folder_format_of(const char *path)
{
	for (size_t i = 0; importers[i]; i++)
		if (importers[i]->folder && importers[i]->folder->is_folder(path))
			return importers[i]->folder;
	return NULL;
}

static bool is_in_folder(const char *path)
{
	for (size_t i = 0; importers[i]; i++)
		if (importers[i]->folder && importers[i]->folder->is_in_folder &&
		    importers[i]->folder->is_in_folder(path))
			return true;
	return false;
}

bool file_holds_source(const char *path, bool counts_text)
{
	struct source *source = NULL;
	struct bytes start;
	struct input *input = importer_peek(path, &start);
	const struct importer *importer = importer_for(start);

	/* Searching all of an earlier HTML page for a source would take seconds. */
	if (!importer || !importer->is_text || !counts_text || text_starts_with(start, "<!")) {
		input_destroy(input);
		return (importer && !importer->is_text) || is_in_folder(path);
	}
	error_destroy(importer->create(input, &source));
	bool is_one = source != NULL;

	source_destroy(source);
	return is_one;
}
