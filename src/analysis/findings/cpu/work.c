#include "analysis/findings/cpu/work.h"

#include "analysis/findings/code.h"
#include "base/patterns.h"
#include "base/text.h"
#include "model/frame_kind.h"

/* Of a consumer's time, for a kind of work to stand out. */
#define LEAST_SHARE (1.0 / 3)
/* How far from its innermost frame a stack is looked at. */
#define DEEPEST_LOOK 256
#define FEWEST_SAMPLES 5
/* This many samples, drawn at random, cannot all miss a kind that has LEAST_SHARE. */
#define SPOT_CHECKS 256

enum {
	UNTESTED,
	IS_OWN,
	OF_NO_KIND,
	FIRST_KIND,
};

struct classifier {
	const struct report *report;
	struct work_table table;
	uint8_t *classes; /* by function: one of the above, plus the index of its kind */
};

static int classify_function(const struct classifier *classifier, const struct function *function)
{
	const struct profile *profile = classifier->report->profile;
	const struct strings *strings = &classifier->report->strings;
	/* What stands in for a missing name is made of its binary's, and must match nothing. */
	struct bytes name = is_known(function->address)
				    ? bytes_of("")
				    : function_plain_name(profile, strings, function);
	struct bytes path = function_path(profile, strings, function);
	struct bytes file = function_file(profile, strings, function);

	if (function->kind == FRAME_KERNEL)
		return OF_NO_KIND;
	if (function_is_own(profile, strings, function, NULL))
		return IS_OWN;
	if (function->kind == FRAME_NODE && function->file == NO_ID)
		file = bytes_of(frame_kinds[function->kind].name);
	bool is_compiled = function->kind == FRAME_NATIVE || function->kind == FRAME_GO;
	AUTO_FREE char *with_file =
		is_compiled || !file.size ? NULL : xasprintf("%.*s:%.*s", BYTES(file), BYTES(name));

	for (size_t i = 0; i < classifier->table.count; i++) {
		const struct work_kind *kind = &classifier->table.kinds[i];

		if (function->kind == FRAME_THREAD
			    ? patterns_match(kind->threads, name)
			    : patterns_match(kind->functions,
					     with_file ? bytes_of(with_file) : name) ||
				      patterns_match(kind->paths, path))
			return FIRST_KIND + (int)i;
	}
	return OF_NO_KIND;
}

/*
 * Looks at what the user's innermost function was calling. Returns the index of the first kind that
 * is there, or else their count. It cuts the stack at the call that entered that kind of work.
 */
static uint32_t classify_stack(struct classifier *classifier, stack_id *stack)
{
	const struct profile *profile = classifier->report->profile;
	uint32_t best = (uint32_t)classifier->table.count;
	stack_id at = *stack;

	for (int i = 0; i < DEEPEST_LOOK && at != NO_ID;
	     i++, at = profile->stacks.items[at].caller) {
		uint8_t *class = &classifier->classes[profile_function_id_at(profile, at)];

		if (*class == UNTESTED)
			*class = (uint8_t)classify_function(classifier,
							    profile_function_at(profile, at));
		if (*class == IS_OWN)
			break;
		if (*class < FIRST_KIND || (uint32_t)(*class - FIRST_KIND) > best)
			continue;
		best = *class - FIRST_KIND;
		if (profile_function_at(profile, at)->kind != FRAME_THREAD)
			*stack = at;
	}
	return best;
}

/* Most tables fit no sample at all, and to classify every function of a large program is slow. */
static bool may_have_kind(struct classifier *classifier, const struct consumer *consumer)
{
	unsigned short seed[3] = { 0 };

	for (int i = 0; i < SPOT_CHECKS; i++) {
		size_t index = (size_t)nrand48(seed) % consumer->samples.count;
		stack_id stack = consumer->samples.items[index].stack;

		if (classify_stack(classifier, &stack) < classifier->table.count)
			return true;
	}
	return false;
}

static int64_t sum_of(struct tally_view view)
{
	int64_t sum = 0;

	for (size_t i = 0; i < view.count; i++)
		sum = add_known(sum, view.rows[i].sum);
	return sum;
}

static void tally_stacks(const struct consumer *consumer, struct tally *stacks)
{
	vector_for_each(sample, &consumer->samples)
		tally_add(stacks, 0, sample->stack, sample->path_ns);
}

struct hottest work_hottest_place(const struct report *report, const struct consumer *consumer)
{
	AUTO(tally_deinit) struct tally stacks = { 0 };

	tally_stacks(consumer, &stacks);
	tally_sort(&stacks);
	return hottest_find(report->profile, &report->strings, tally_group(&stacks, 0));
}

struct work work_in_samples(const struct report *report, const struct consumer *consumer,
			    struct work_table table)
{
	AUTO_FREE uint8_t *classes = xcalloc(report->profile->functions.count, sizeof(*classes));
	struct classifier classifier = { report, table, classes };
	AUTO(tally_deinit) struct tally stacks = { 0 }, by_kind = { 0 };
	struct work work = { .place = NO_HOTTEST };
	struct tally_view rows = { 0 };

	if (consumer->samples.count < FEWEST_SAMPLES || !may_have_kind(&classifier, consumer))
		return work;
	tally_stacks(consumer, &stacks);
	vector_for_each(row, &stacks.rows) {
		struct tally_row cut = *row;

		cut.group = classify_stack(&classifier, &cut.item);
		if (cut.group < table.count)
			tally_add_row(&by_kind, cut);
	}
	tally_sort(&by_kind);
	for (uint32_t i = 0; i < table.count; i++) {
		int64_t ns = sum_of(tally_group(&by_kind, i));

		if (ns > work.ns && ratio(ns, consumer->busy_ns) >= LEAST_SHARE) {
			work.kind = &table.kinds[i];
			work.ns = ns;
			rows = tally_group(&by_kind, i);
		}
	}
	if (work.kind)
		work.place = hottest_find(report->profile, &report->strings, rows);
	return work;
}

static bool fits_command_line(const struct work_kind *kind, struct bytes argv)
{
	struct bytes item;

	if (!text_take_item(&argv, &item) ||
	    !(patterns_match(kind->programs, text_basename(item)) ||
	      patterns_match(kind->programs, item)))
		return false;
	while (kind->arguments && text_take_item(&argv, &item))
		if (patterns_match(kind->arguments, item))
			return true;
	return !kind->arguments;
}

static bool is_wrapped(const struct report *report, program_id id, const struct work_kind *kind)
{
	for (; id != NO_ID && kind->wrappers; id = programs_previous(report->tree, id)) {
		struct bytes argv =
			strings_get(&report->strings, programs_get(report->tree, id).argv);

		if (patterns_match(kind->wrappers, text_basename(text_take_until(&argv, '\0'))))
			return true;
	}
	return false;
}

/*
 * A runtime parks its threads while its helpers collect garbage. Scans are too far apart for the
 * path to follow such pauses, but they do show how much the helpers ran.
 */
static int64_t time_in_pauses_ns(const struct report *report, const struct consumer *consumer,
				 const struct work_kind *kind)
{
	const struct tree *tree = report->tree;
	int64_t helpers_ns = 0, all_ns = 0;

	vector_for_each(thread, &tree->threads) {
		if (thread->name == NO_ID ||
		    tree->processes.items[thread->process].command != consumer->command)
			continue;
		all_ns = add_known(all_ns, thread->cpu_ns);
		if (patterns_match(kind->threads, strings_get(&report->strings, thread->name)))
			helpers_ns = add_known(helpers_ns, thread->cpu_ns);
	}
	if (ratio(helpers_ns, all_ns) < LEAST_SHARE)
		return 0;
	return min64(helpers_ns,
		     scale64(consumer->busy_ns + consumer->parked_ns, helpers_ns, all_ns));
}

struct work work_of_consumer(const struct report *report, const struct consumer *consumer,
			     struct work_table table)
{
	struct bytes argv =
		strings_get(&report->strings, programs_get(report->tree, consumer->program).argv);
	struct work work = work_in_samples(report, consumer, table);
	bool has_stacks = consumer->samples.count >= FEWEST_SAMPLES;

	for (size_t i = 0; i < table.count && &table.kinds[i] != work.kind; i++) {
		const struct work_kind *kind = &table.kinds[i];
		int64_t ns = 0;

		if (is_wrapped(report, consumer->program, kind) ||
		    (fits_command_line(kind, argv) && !(has_stacks && kind->stacks_overrule)))
			ns = consumer->busy_ns;
		else if (!has_stacks && kind->threads && kind->rule == ALWAYS)
			ns = time_in_pauses_ns(report, consumer, kind);
		if (ns)
			return (struct work){ kind, ns, NO_HOTTEST };
	}
	return work;
}

static bool has_named_place(const struct report *report, const struct work *work)
{
	return work->place.function != NO_ID &&
	       function_has_name(&report->strings,
				 profile_function_at(report->profile, work->place.function));
}

char *work_subject(const struct report *report, const struct consumer *consumer,
		   const struct work *work)
{
	stack_id stack = work->place.caller != NO_ID	 ? work->place.caller
			 : has_named_place(report, work) ? work->place.function
							 : NO_ID;
	string_id name = stack == NO_ID ? NO_ID : profile_function_at(report->profile, stack)->name;

	/* Such as "<module>". */
	if (name == NO_ID || text_starts_with(strings_get(&report->strings, name), "<"))
		name = consumer_name(report, consumer);
	return finding_subject(report, name);
}

static bool follows_rule(const struct report *report, const struct consumer *consumer,
			 const struct work_kind *kind)
{
	enum work_rule rule = kind->rule;
	int64_t held_ns = consumer_running_part_ns(consumer, consumer->alone_ns);
	/* However short a job is, an option that costs nearly all of it is worth knowing of. */
	bool is_whole_job = kind->is_optional && ratio(held_ns, report->job.wall_ns) >= 0.75;

	if (rule == ALWAYS)
		return true;
	if (consumer->alone_ns < consumer->busy_ns / 2 ||
	    (held_ns < SHORTEST_HOLD && !is_whole_job))
		return false;
	/* Many runs in turn have another remedy, which is to make them side by side. */
	return ratio(consumer->alone_ns, report->job.wall_ns) >= 0.25 &&
	       (rule == IF_ALONE || (consumer_has_spare_cores(report, consumer) &&
				     ratio(consumer->program_ns, consumer->busy_ns) >= 0.6));
}

bool work_add_finding(const struct report *report, struct findings *findings,
		      const struct consumer *consumer, const struct work *work)
{
	int64_t removed_ns = scale64(work->ns, work->kind->saved_percent, 100);
	int64_t saving_ns = consumer_saving_ns(report, consumer, removed_ns);

	if (!follows_rule(report, consumer, work->kind) ||
	    !finding_is_worthwhile(report, saving_ns))
		return false;
	AUTO_FREE char *name = finding_quote(report, consumer_name(report, consumer));
	AUTO_FREE char *place = finding_describe_place(report, &work->place);
	struct finding *finding =
		finding_add(findings, work->ns, "%s spent %s %s%s%s. %s", name,
			    finding_time(report, work->ns).text, work->kind->activity,
			    place ? ", mostly in " : "", place ?: "", work->kind->remedy);

	finding->subject = work_subject(report, consumer, work);
	finding->saving_ns = saving_ns;
	finding_latest_quote(findings)->removed_ns = removed_ns;
	/* The other threads stood still for those that did the work. */
	consumer_claim(report, findings, consumer, work->kind->threads);
	return true;
}

void work_find_in_samples(const struct report *report, struct findings *findings,
			  const struct consumers *consumers, struct work_table table)
{
	vector_for_each(consumer, &consumers->all) {
		struct work work = work_in_samples(report, consumer, table);

		if (work.kind)
			work_add_finding(report, findings, consumer, &work);
	}
}
