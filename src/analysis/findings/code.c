#include "analysis/findings/code.h"

#include "base/text.h"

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

struct hottest finding_hottest(const struct report *report, string_id name)
{
	const struct profile *profile = report->profile;
	AUTO(tally_deinit) struct tally stacks = { 0 };
	uint32_t sampled = profile_cpu_sampled(profile);

	spill_for_each(struct sample, sample, profile_subsample(profile))
		if (sample->sampled == sampled &&
		    goes_by(report, programs_at(report->tree, sample->thread, sample->time_ns),
			    name))
			tally_add(&stacks, 0, sample->stack, sample->period);
	tally_sort(&stacks);
	return hottest_find(profile, &report->strings, tally_group(&stacks, 0));
}

bool finding_place_is_telling(const struct report *report, const struct hottest *place)
{
	if (place->function == NO_ID)
		return false;
	const struct function *function = profile_function_at(report->profile, place->function);

	return place->caller != NO_ID || function_has_name(&report->strings, function) ||
	       text_contains(function_file(report->profile, &report->strings, function), ".so");
}

char *finding_describe_place(const struct report *report, const struct hottest *place)
{
	return finding_place_is_telling(report, place)
		       ? hottest_describe(report->profile, &report->strings, place)
		       : NULL;
}

char *finding_hottest_function(const struct report *report, string_id name)
{
	struct hottest hottest = finding_hottest(report, name);

	if (hottest.is_inclusive &&
	    own_code_nearest(report->profile, &report->strings, hottest.function) == NO_ID)
		return NULL;
	return finding_describe_place(report, &hottest);
}
