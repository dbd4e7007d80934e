/* How the verbs read a file into a report, and the options that they share for it. */
#pragma once

#include "analysis/narrow/narrowing.h"
#include "capture/destination/destination.h"
#include "cli/input/files.h"
#include "cli/input/progress.h"
#include "cli/target_options.h"

enum {
	OPTION_SYMBOLS = 1024,
	OPTION_TSC_MHZ,
	OPTION_SINCE,
	OPTION_UNTIL,
	OPTION_KALLSYMS,
	OPTION_TASK,
	OPTION_HOST
};

#define READ_OPTIONS                                                    \
	{ "symbols", required_argument, NULL, OPTION_SYMBOLS },         \
		{ "tsc-mhz", required_argument, NULL, OPTION_TSC_MHZ }, \
		{ "since", required_argument, NULL, OPTION_SINCE },     \
		{ "until", required_argument, NULL, OPTION_UNTIL },     \
	{                                                               \
		"kallsyms", required_argument, NULL, OPTION_KALLSYMS    \
	}

#define READ_HELP                                                                           \
	"For samples and counts, as in an agent's folder:\n"                                \
	"  --since TIME     such as '2026-03-01 14:30', 14:30, 2h (ago) or +5s (into it)\n" \
	"  --until TIME     likewise\n"                                                     \
	"\n"                                                                                \
	"For an ACRN trace, or a folder of them:\n"                                         \
	"  --tsc-mhz MHZ    the TSC's frequency (default 1881.6)\n"                         \
	"\n"                                                                                \
	"For sampled stacks:\n"                                                             \
	"  --symbols DIR    look here for the symbols of stripped or missing binaries\n"    \
	"  --kallsyms FILE  a copy of /proc/kallsyms from where a perf.data was made\n"

#define NARROW_OPTIONS                                       \
	{ "task", required_argument, NULL, OPTION_TASK },    \
	{                                                    \
		"host", required_argument, NULL, OPTION_HOST \
	}

#define NARROW_HELP                                                                  \
	"For a playbook, or a job with spans. Each may be repeated, or be a glob:\n" \
	"  --task NAME      only this task: its name, 'ROLE : NAME' or FILE:LINE\n"  \
	"  --host NAME      only the tasks of this host\n"

/* Zeroed at first. */
struct read_options {
	name_list symbol_folders; /* ends in NULL, unless it is empty */
	const char *kallsyms;
	struct time_range range;
	struct narrow_request narrow;
	int64_t tsc_hz;	   /* 0 unless it was given */
	bool allows_empty; /* as in struct open_options */
	bool wants_only_totals;
	bool wants_only_replay;
	/* These are borrowed, and may be NULL. */
	struct progress *progress;
	const struct narrowing *narrowing;
	const int *copy; /* a descriptor to read in place of the path */
};

void read_options_deinit(struct read_options *reading);
/* For an option from OPTION_SYMBOLS on, with its value in `optarg`. */
MUST_USE struct error *read_options_apply(struct read_options *reading, int option);
/* `flag` is for messages. */
MUST_USE struct error *read_options_set_tsc(struct read_options *reading, const char *flag,
					    const char *megahertz);

MUST_USE struct error *parse_time_option(const char *flag, const char *text,
					 struct time_point *result);

/* The operands that the options have left, or else the default recording. They end in NULL. */
char *const *operands_of(char **argv);
/* What messages call the input at `path`, where "-" is standard input. */
const char *input_name_of(const char *path);

/* Analyses one file, and prints nothing but its progress. */
MUST_USE struct error *read_path(const struct read_options *reading, const char *path,
				 const struct report **result);
/* Analyses several as one, which `name` stands for in messages. */
MUST_USE struct error *read_merged(const struct read_options *reading,
				   const struct input_files *inputs, const char *name,
				   const struct report **result);
/* Analyses the files and folders that the operands name, and warns of what is not whole. */
MUST_USE struct error *read_operand(const struct read_options *reading, const struct verb *verb,
				    int argc, char **argv, const struct report **result);
/* The same for the one operand of a verb that needs a job's processes. */
MUST_USE struct error *read_job(const struct verb *verb, int argc, char **argv,
				const struct report **result);
/* Analyses a recording that we have just written. */
MUST_USE struct error *read_back(const struct destination *destination,
				 const struct report **result);
