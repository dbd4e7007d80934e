#include "import/detect.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/bytes.h"
#include "base/io/file.h"
#include "import/acrn/acrn.h"
#include "import/perf_data/folder.h"
#include "import/perf_data/perf_data.h"
#include "import/perf_stat.h"
#include "import/trace_event/json.h"
#include "import/trace_event/trace_event.h"
#include "store/reader.h"

#define MAGIC_SIZE 64
/* JSON has no magic number, and its keys come in any order. */
#define BYTES_TO_RECOGNISE 4096

/* The first that recognises a file takes it over. Text has no magic number, so it is last. */
static const struct format {
	size_t start_size;
	bool (*recognises)(struct bytes start);
	struct error *(*create)(struct input *input, struct source **result);
	bool is_text;
} formats[] = {
	{ MAGIC_SIZE, reader_recognises, reader_create },
	{ MAGIC_SIZE, perf_file_recognises, perf_data_create },
	{ ACRN_BYTES_TO_RECOGNISE, acrn_recognises, acrn_create },
	{ BYTES_TO_RECOGNISE, trace_json_may_start, trace_create, .is_text = true },
	{ MAGIC_SIZE, perf_stat_may_start, perf_stat_create, .is_text = true },
};

static const struct format *format_of(struct bytes start)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats) && start.size; i++) {
		size_t size =
			start.size < formats[i].start_size ? start.size : formats[i].start_size;

		if (formats[i].recognises((struct bytes){ start.data, size }))
			return &formats[i];
	}
	return NULL;
}

struct error *source_open_fd(int fd, const char *name, struct source **result)
{
	struct input *input;
	struct bytes start;
	struct error *error = input_create(fd, name, &input);

	if (error)
		return error;
	error = input_peek(input, BYTES_TO_RECOGNISE, &start);
	const struct format *format = error ? NULL : format_of(start);

	*result = NULL;
	if (format)
		error = format->create(input, result);
	else
		input_destroy(input);
	if (error || *result)
		return error;
	if (!start.size)
		return error_create(ERROR_FORMAT, "%s is empty", name);
	return error_create(
		ERROR_FORMAT,
		"%s is not a longpole recording, a perf.data, Trace Event JSON, an ACRN "
		"trace, or perf stat's counts: none of them starts as it does at byte 0",
		name);
}

const char *folder_format(const char *path)
{
	return perf_is_folder(path)   ? "perf's records"
	       : acrn_is_folder(path) ? "ACRN traces"
				      : NULL;
}

/* No first bytes show what a folder is, or an empty file. */
static bool is_acrn_by_path(const char *path, bool allows_empty)
{
	struct stat status;

	if (stat(path, &status))
		return false;
	if (S_ISREG(status.st_mode))
		return !status.st_size && (allows_empty || acrn_is_in_folder(path));
	return acrn_is_folder(path);
}

struct error *source_open_path(const char *path, const struct open_options *options,
			       struct source **result)
{
	bool is_stdin = !strcmp(path, "-");
	AUTO_FREE char *header = is_stdin ? NULL : perf_folder_header(path);
	const char *name = header ?: options->name;

	if (!is_stdin && !header && is_acrn_by_path(path, options->allows_empty)) {
		*result = acrn_create_from_path(path);
		return NULL;
	}
	int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
			  : open(header ?: path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return error_from_errno(errno, "cannot open %s", name);
	options->watch(options->context, fd, name);
	return source_open_fd(fd, name, result);
}

bool file_holds_source(const char *path, bool counts_text)
{
	int fd = file_open_regular(path, 0);
	struct input *input = NULL;
	struct source *source = NULL;
	struct bytes start = { 0 };

	if (fd >= 0)
		error_destroy(input_create(fd, path, &input)
				      ?: input_peek(input, BYTES_TO_RECOGNISE, &start));
	const struct format *format = format_of(start);

	/* Searching all of an earlier page for perf stat's counts would take seconds. */
	if (!format || !format->is_text || !counts_text || text_starts_with(start, "<!")) {
		input_destroy(input);
		return (format && !format->is_text) || acrn_is_in_folder(path) ||
		       perf_is_in_folder(path);
	}
	error_destroy(format->create(input, &source));
	bool is_one = source != NULL;

	source_destroy(source);
	return is_one;
}
