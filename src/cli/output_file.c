#include "cli/output_file.h"

#include <signal.h>

#include "base/io/atomic_file.h"
#include "capture/destination/destination.h"
#include "cli/cli.h"
#include "import/detect.h"

static struct output_file page_at(const char *path)
{
	return (struct output_file){ path, "--html", "the page" };
}

static struct error *would_overwrite(const struct output_file *output)
{
	return error_advise(error_create(ERROR_USAGE, "will not write %s over the recording %s",
					 output->what, output->path),
			    "%s names the file to write, and would overwrite this one.",
			    output->flag);
}

static bool is_descriptor(const char *path)
{
	AUTO(safe_path_deinit) struct safe_path resolved;

	error_destroy(safe_path_init(&resolved, path, SAFE_PATH_FILE, "cannot find"));
	return resolved.is_descriptor;
}

struct error *output_file_guard(const struct output_file *output, char *const *inputs)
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

struct error *output_file_check(const struct output_file *output, char *const *inputs)
{
	struct error *error = output_file_guard(output, inputs) ?: atomic_file_try(output->path);

	return error && !error->remedy
		       ? error_advise(error, "Name another file with %s.", output->flag)
		       : error;
}

struct error *output_file_write(const char *path, report_writer *write, const struct report *report)
{
	struct atomic_file file;

	signal(SIGXFSZ, SIG_IGN); /* an error says more */
	return atomic_file_open(&file, path)
		       ?: atomic_file_close(&file, write(file.out, report, cli_warn_and_destroy));
}

struct error *html_file_check(const char *path, char *const *inputs)
{
	struct output_file page = page_at(path);

	return output_file_check(&page, inputs);
}

/* Neither file need exist. */
static bool is_at(const struct safe_path *resolved, const char *path)
{
	AUTO(safe_path_deinit) struct safe_path other;
	struct error *error = safe_path_init(&other, path, SAFE_PATH_ENTRY, "cannot find");
	struct stat a, b;
	bool is_same = !error && !strcmp(resolved->name, other.name) &&
		       !fstat(resolved->folder, &a) && !fstat(other.folder, &b) &&
		       is_same_file(&a, &b);

	error_destroy(error);
	return is_same;
}

struct error *html_file_check_for_job(const char *path, const char *recording)
{
	if (destination_is_stdout(path))
		return error_create(ERROR_USAGE,
				    "--html needs a file: standard output is the job's");
	struct output_file page = page_at(path);
	AUTO_FREE char *old = xasprintf("%s.old", recording);
	AUTO(safe_path_deinit) struct safe_path resolved;
	struct error *error = safe_path_init(&resolved, path, SAFE_PATH_FILE, "cannot write")
				      ?: output_file_check(&page, NULL);

	if (error || S_ISCHR(resolved.status.st_mode))
		return error;
	/* We close all other descriptors as the job starts, and a FIFO could hold us for ever. */
	if (safe_path_is_stream(&resolved) &&
	    !(resolved.is_descriptor && !strcmp(resolved.name, "2")))
		return error_create(ERROR_USAGE, "cannot write the page to %s, which is not a file",
				    path);
	return is_at(&resolved, recording) || is_at(&resolved, old) ? would_overwrite(&page) : NULL;
}
