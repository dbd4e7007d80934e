/* What `longpole stat` was asked to do. */
#pragma once

#include "capture/counting/counting.h"
#include "cli/target_options.h"

enum stat_action {
	STAT_COUNT,
	STAT_CHECK,
	STAT_LIST
};

struct stat_options {
	enum stat_action action;
	struct counting counting;
	bool wants_json;
	const char *separator;
	const char *output_path;

	/* What the request points to. */
	struct buffer events;
	pid_list pids;
	name_list cgroups;
};

/* `counting.argv` is set even on failure. Call stat_options_deinit() either way. */
MUST_USE struct error *stat_options_parse(struct stat_options *options, int argc, char **argv);
void stat_options_deinit(struct stat_options *options);
