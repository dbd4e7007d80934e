#include "cli/output.h"

#include <signal.h>

#include "base/io/atomic_file.h"
#include "capture/destination/destination.h"
#include "import/detect.h"
#include "output/html/html.h"

static struct output page_at(const char *path)
{
	return (struct output){ path, "--html", "the page" };
}

static struct error *would_overwrite(const struct output *output)
{
	return error_advise(error_create(ERROR_USAGE, "will not write %s over the recording %s",
					 output->what, output->path),
			    "%s names the file to write, and would overwrite this one.",
			    output->flag);
}

static bool is_descriptor(const char *path)
{
	AUTO(safe_path_deinit) struct safe_path place;

	error_destroy(safe_path_init(&place, path, SAFE_PATH_FILE, "cannot find"));
	return place.is_descriptor;
}

struct error *output_guard(const struct output *output, char *const *inputs)
{
	struct stat target, input;

	if (!strcmp(output->path, "-") || stat(output->path, &target) || !S_ISREG(target.st_mode))
		return NULL;
	for (; inputs && *inputs; inputs++)
		if (!(strcmp(*inputs, "-") ? stat(*inputs, &input) : fstat(STDIN_FILENO, &input)) &&
		    is_same_file(&target, &input))
			return would_overwrite(output);
	/* Empty files with numbers for names, as in /dev/fd, would pass for an ACRN trace. */
	if (!target.st_size && is_descriptor(output->path))
		return NULL;
	return file_holds_source(output->path, !output->may_replace_text) ? would_overwrite(output)
									  : NULL;
}

struct error *output_check(const struct output *output, char *const *inputs)
{
	struct error *error = output_guard(output, inputs) ?: atomic_file_try(output->path);

	return error && !error->remedy
		       ? error_advise(error, "Name another file with %s.", output->flag)
		       : error;
}

struct error *html_file_check(const char *path, char *const *inputs)
{
	struct output page = page_at(path);

	return output_check(&page, inputs);
}

/* Neither file need exist. */
static bool is_at(const struct safe_path *place, const char *path)
{
	AUTO(safe_path_deinit) struct safe_path other;
	struct error *error = safe_path_init(&other, path, SAFE_PATH_ENTRY, "cannot find");
	struct stat a, b;
	bool is_same = !error && !strcmp(place->name, other.name) && !fstat(place->folder, &a) &&
		       !fstat(other.folder, &b) && is_same_file(&a, &b);

	error_destroy(error);
	return is_same;
}

struct error *html_file_check_for_job(const char *path, const char *recording)
{
	if (destination_is_stdout(path))
		return error_create(ERROR_USAGE,
				    "--html needs a file: standard output is the job's");
	struct output page = page_at(path);
	AUTO_FREE char *old = xasprintf("%s.old", recording);
	AUTO(safe_path_deinit) struct safe_path place;
	struct error *error = safe_path_init(&place, path, SAFE_PATH_FILE, "cannot write")
				      ?: output_check(&page, NULL);

	if (error || S_ISCHR(place.status.st_mode))
		return error;
	/* We close all other descriptors as the job starts, and a FIFO could hold us for ever. */
	if (safe_path_is_stream(&place) && !(place.is_descriptor && !strcmp(place.name, "2")))
		return error_create(ERROR_USAGE, "cannot write the page to %s, which is not a file",
				    path);
	return is_at(&place, recording) || is_at(&place, old) ? would_overwrite(&page) : NULL;
}

struct error *html_file_write(const char *path, const struct report *report)
{
	AUTO(buffer_deinit) struct buffer page = { 0 };
	struct atomic_file draft;
	struct error *error = atomic_file_open(&draft, path);

	if (error)
		return error;
	signal(SIGXFSZ, SIG_IGN); /* an error says more */
	html_append_report(&page, report);
	fwrite(page.data, 1, page.size, draft.out);
	return atomic_file_close(&draft, NULL);
}
