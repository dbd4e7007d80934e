/*
 * What needs the network is in a second executable, since libcurl alone would add milliseconds to
 * every start of this one. `longpole` passes its whole command line on to that.
 */
#pragma once

#include "agent/plan.h"
#include "cli/push_options.h"
#include "cli/target_options.h"

/* `argv[0]` is the verb. It returns only on failure. */
MUST_USE struct error *agent_hand_over(int argc, char **argv);

struct agent_options {
	struct agent_plan plan;
	bool only_counts;
	bool wants_host;

	/* What the plan points to. */
	struct buffer events;
	pid_list pids;
	name_list cgroups;
	struct push_target push;
};

/* Call agent_options_deinit() either way. `plan.argv` is set even on failure. */
MUST_USE struct error *agent_options_parse(struct agent_options *options, int argc, char **argv);
void agent_options_deinit(struct agent_options *options);

typedef struct error *report_pusher(struct push_target target, const struct export_format *format,
				    const struct report *report);

/* The verb `export`, for both executables. With no `push`, it hands over if it needs one. */
int export_run(int argc, char **argv, report_pusher *push);
