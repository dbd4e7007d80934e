#include "analysis/findings/code.h"

#include "analysis/profile/hottest.h"

char *finding_own_frame(const struct report *report, stack_id stack)
{
	stack_id own = own_code_nearest(report->profile, &report->strings, stack);

	return own == NO_ID ? NULL : stack_describe_frame(report->profile, &report->strings, own);
}

static bool goes_by(const struct report *report, struct program program, string_id name)
{
	return program.command != NO_ID &&
	       (program.label == name ||
		report->ranking->commands.items[program.command].name == name);
}

char *finding_hottest_function(const struct report *report, string_id name)
{
	const struct profile *profile = report->profile;
	AUTO(tally_deinit) struct tally stacks = { 0 };
	uint32_t sampled = profile_cpu_sampled(profile);

	spill_for_each(struct sample, sample, &profile->samples)
		if (sample->sampled == sampled &&
		    goes_by(report, programs_at(report->tree, sample->thread, sample->time_ns),
			    name))
			tally_add(&stacks, 0, sample->stack, sample->period);
	tally_sort(&stacks);
	struct hottest hottest = hottest_find(profile, &report->strings, tally_group(&stacks, 0));

	if (hottest.function == NO_ID ||
	    (hottest.caller == NO_ID &&
	     !function_has_name(&report->strings, profile_function_at(profile, hottest.function))))
		return NULL;
	return hottest_describe(profile, &report->strings, &hottest);
}
