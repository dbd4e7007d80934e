/* A make ran its steps in turn, though the make above it had jobs to share. */
#include "analysis/findings/parallelism/turns.h"

static struct finding *report_sub_make(const struct report *report, struct findings *findings,
				       const struct turns *turns)
{
	AUTO_FREE char *name = finding_quote(report, turns->runner.label);
	AUTO_FREE char *steps = turns_describe(report, turns);

	return finding_add(
		findings, turns->wall_ns, "Under a make that had `-j`, the sub-make %s ran %s. %s",
		name, steps,
		runner_jobs(report, turns->runner) == 1
			? "It was given `-j1`: if its steps are independent, drop that, so that it "
			  "shares the jobserver."
			: "It likely lost the jobserver: call it as `$(MAKE)`, or start the "
			  "recipe's line with `+`, and leave `MAKEFLAGS` set; or else look for "
			  "`.NOTPARALLEL`.");
}

void find_sub_make(const struct report *report, struct findings *findings)
{
	int64_t make_count = 0;

	for (uint32_t i = 0; i < report->ranking->commands.count; i++)
		if (command_matches(report, i, MAKES))
			make_count += report->ranking->commands.items[i].count;
	if (make_count > 1)
		turns_find(report, findings, true, report_sub_make);
}
