/* Whatever dominates the path's time on the CPU: the kind of work if it shows, and the function. */
#include "analysis/findings/code.h"
#include "analysis/findings/cpu/work.h"
#include "analysis/findings/parallelism/serial.h"
#include "analysis/findings/subtrees.h"
#include "analysis/steps/runners.h"
#include "base/patterns.h"
#include "base/text.h"

/* Whether it is the command line of a compiler that makes `program` from source, unoptimised. */
static bool builds_unoptimised(struct bytes argv, struct bytes program)
{
	bool has_source = false, makes_it = false, optimises = false;
	struct bytes item, previous = { 0 };

	if (!text_take_item(&argv, &item) || !patterns_match(COMPILER_DRIVERS, text_basename(item)))
		return false;
	for (; text_take_item(&argv, &item); previous = item) {
		has_source |= patterns_match("*.c *.cc *.cpp *.cxx *.f90", item);
		makes_it |= text_equals(previous, "-o") && text_same(text_basename(item), program);
		if (text_starts_with(item, "-O"))
			optimises = !text_equals(item, "-O0");
	}
	return has_source && makes_it && !optimises;
}

static bool was_built_unoptimised(const struct report *report, const struct consumer *consumer)
{
	struct program run = programs_get(report->tree, consumer->program);
	struct bytes argv = strings_get(&report->strings, run.argv);
	struct bytes program = text_basename(text_take_until(&argv, '\0'));

	for (process_id id = 0; id < run.process && run.process != NO_ID; id++)
		if (builds_unoptimised(
			    strings_get(&report->strings, report->tree->processes.items[id].argv),
			    program))
			return true;
	return false;
}

static const char *remedy_for(const struct report *report, const struct hottest *place)
{
	if (place->caller != NO_ID)
		return "Make that call less often, or on less data";
	if (own_code_nearest(report->profile, &report->strings, place->function) != NO_ID)
		return "Look there for work that is repeated or that grows with the data, such as "
		       "a search through a list";
	return "Have it do that less often or on less data";
}

/* For work of no known kind, which is worth a finding only if the whole job waits for it. */
static void add_hottest(const struct report *report, struct findings *findings,
			const struct consumer *consumer, const struct work *work)
{
	const struct hottest *hottest = &work->place;
	int64_t open_ns = claims_open_ns(&findings->claims, 0, report->job.wall_ns);
	int64_t held_ns = min64(consumer->alone_ns, consumer->program_ns);
	int64_t saving_ns = consumer_saving_ns(report, consumer, hottest->weight / 2);

	if (!finding_place_is_telling(report, hottest) ||
	    consumer_running_part_ns(consumer, held_ns) < SHORTEST_HOLD ||
	    held_ns < max64(open_ns / 2, report->job.wall_ns / 4) ||
	    !finding_is_worthwhile(report, saving_ns))
		return;
	AUTO_FREE char *name = finding_quote(report, consumer_name(report, consumer));
	AUTO_FREE char *place = hottest_describe(report->profile, &report->strings, hottest);
	struct finding *finding = finding_add(findings, hottest->weight,
					      "%s computed on one core, and spent %s in %s. %s%s.",
					      name, finding_time(report, hottest->weight).text,
					      place, remedy_for(report, hottest),
					      consumer_has_spare_cores(report, consumer)
						      ? ", or else divide the work among the cores"
						      : "");

	finding->subject = work_subject(report, consumer, work);
	finding->saving_ns = saving_ns;
	finding_latest_quote(findings)->removed_ns = hottest->weight / 2;
	consumer_claim(report, findings, consumer, false);
}

static void explain(const struct report *report, struct findings *findings,
		    const struct consumer *consumer)
{
	const struct work_table unoptimised = { &unoptimised_work, 1 };
	struct work work = work_of_consumer(report, consumer, known_work);
	struct work slow_code = work_in_samples(report, consumer, unoptimised);

	if (slow_code.kind)
		work = (struct work){ &unoptimised_work, consumer->busy_ns, slow_code.place };
	else if (!work.kind && was_built_unoptimised(report, consumer))
		work = (struct work){ &unoptimised_work, consumer->busy_ns,
				      work_hottest_place(report, consumer) };
	if (work.kind && work_add_finding(report, findings, consumer, &work))
		return;
	work = (struct work){ .place = work_hottest_place(report, consumer) };
	add_hottest(report, findings, consumer, &work);
}

void find_hot_function(const struct report *report, struct findings *findings)
{
	AUTO(consumers_deinit) struct consumers consumers;

	consumers_init(&consumers, report, findings);
	/* One option that uses every core is a better remedy than any here. */
	uint32_t exempt =
		consumers.all.count ? serial_command_with_switch(report, findings) : NO_ID;

	vector_for_each(consumer, &consumers.all) {
		if (consumer->command == exempt ||
		    !finding_is_worthwhile(report, consumer->busy_ns))
			continue;
		consumer_include_kernel(consumer);
		explain(report, findings, consumer);
	}
}
