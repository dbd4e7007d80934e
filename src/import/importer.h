/* What a file format provides to be read as a source, and the list of all formats. */
#pragma once

#include "base/io/input.h"
#include "model/source.h"

/* Each is a `const struct importer`. An error names them in this order. */
/* clang-format off */
#define IMPORTERS(each) \
	each(recording_importer) \
	each(perf_data_importer) \
	each(trace_event_importer) \
	each(acrn_importer) \
	each(ninja_log_importer) \
	each(perf_stat_importer) /* it takes any text, so it stays last */
/* clang-format on */

/* How much of a file is shown to `recognises`. JSON has no magic number, and keys in any order. */
#define IMPORTER_START_SIZE 4096

struct open_options {
	const char *name; /* for messages */
	/* The user has said what it is, so an empty file is an offline CPU's trace. */
	bool allows_empty;
	/* Called as a file is about to be read. */
	void (*watch)(void *context, int fd, const char *name);
	void *context;
};

/* For a format in which the files of a folder are one source between them. */
struct folder_format {
	const char *name;	   /* of those files, as "ACRN traces" */
	bool is_run;		   /* in a folder of runs, it counts as one */
	bool yields_to_recordings; /* that are in the same folder */
	const char *sole_file;	   /* that the folder stands for, if it is only one */
	bool (*is_folder)(const char *path);
	bool (*is_in_folder)(const char *path); /* may be NULL */
	/* Is offered each path before any bytes are read. It leaves `*result` NULL to decline. */
	struct error *(*open)(const char *path, const struct open_options *options,
			      struct source **result);
	/* Unless NULL, it is offered the paths that the user names together. It declines likewise.
	 */
	struct error *(*open_several)(char *const *paths, size_t count,
				      const struct open_options *options, struct source **result);
};

struct importer {
	const char *name; /* as it follows "FILE is not" */
	bool is_text;	  /* it has no magic number, so it is tried after the binary formats */
	/* `start` is not empty, and any gzip or zstd is off. The first to say yes gets the file. */
	bool (*recognises)(struct bytes start);
	/* Takes over `input`, even on failure. It leaves `*result` NULL if the guess was wrong. */
	struct error *(*create)(struct input *input, struct source **result);
	const struct folder_format *folder; /* NULL for most */
};

#define DECLARE_IMPORTER(name) extern const struct importer name;
IMPORTERS(DECLARE_IMPORTER)

/* The start of a regular file, empty if it cannot be read. The caller destroys the input. */
struct input *importer_peek(const char *path, struct bytes *start);
