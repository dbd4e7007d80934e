/* The job used only one of its cores for a long stretch. */
#include "analysis/findings/parallelism/serial.h"

#include "analysis/findings/code.h"
#include "analysis/findings/parallelism/load.h"
#include "analysis/findings/parallelism/switches.h"
#include "analysis/findings/subtrees.h"
#include "analysis/steps/runners.h"

/* A shorter command, or a shorter link at the end of a build, is in good health. */
#define SHORTEST_STRETCH (500 * MILLISECOND)
#define LEAST_SHARE 0.25

static struct interval longest_serial_stretch(const struct utilisation *utilisation)
{
	/* A stretch carries on over a short break, as between one process and the next. */
	enum {
		LONGEST_BREAK = 2
	};
	struct interval longest = { 0 }, stretch = { 0 };
	int break_length = LONGEST_BREAK + 1;

	for (int i = 0; i < utilisation->count; i++) {
		const struct interval *interval = &utilisation->intervals[i];

		if (!interval_is_serial(interval)) {
			break_length++;
			continue;
		}
		if (break_length > LONGEST_BREAK)
			stretch.start_ns = interval->start_ns;
		break_length = 0;
		stretch.end_ns = interval->end_ns;
		if (stretch.end_ns - stretch.start_ns > longest.end_ns - longest.start_ns)
			longest = stretch;
	}
	return longest;
}

/* Time in the queue does not count, since it shows that there was no core to spare. */
static bool is_users_work(const struct report *report, const struct segment *segment)
{
	return segment->state == STATE_RUNNING && segment->thread != NO_ID &&
	       !finding_blames_straggler(report, segment) &&
	       !finding_is_of_ansible(report, report->tree->threads.items[segment->thread].process);
}

/* The work on the path in a stretch, as far as it is unclaimed. */
struct work {
	int64_t open_ns;
	struct program program; /* of the label or command that had most of it */
	string_id name;
	bool is_of_owner; /* the name stands for all that this program started */
};

/* It is named by the label or command that had half; or else by the process that started most. */
static struct work work_in(const struct report *report, const struct findings *findings,
			   struct interval stretch)
{
	AUTO_FREE int64_t *by_label = xcalloc(report->strings.ends.count, sizeof(int64_t));
	AUTO_FREE int64_t *by_command = xcalloc(report->ranking->commands.count, sizeof(int64_t));
	struct program label = programs_get(report->tree, NO_ID), command = label;
	int64_t total_ns = 0;

	report_for_each_segment(segment, report) {
		int64_t open_ns = claims_open_ns(&findings->claims,
						 max64(segment->start_ns, stretch.start_ns),
						 min64(segment->end_ns, stretch.end_ns));

		if (!open_ns || !is_users_work(report, segment))
			continue;
		struct program program =
			programs_at(report->tree, segment->thread, segment->start_ns);

		by_label[program.label] += open_ns;
		by_command[program.command] += open_ns;
		if (!total_ns || by_label[program.label] > by_label[label.label])
			label = program;
		if (!total_ns || by_command[program.command] > by_command[command.command])
			command = program;
		total_ns += open_ns;
	}
	if (!total_ns || by_label[label.label] > total_ns / 2)
		return (struct work){ total_ns, label, label.label };
	process_id owner = report->of_job->playbook.parts
				   ? NO_ID
				   : stages_owner_of(report->tree, report->path, stretch.start_ns,
						     stretch.end_ns);
	struct program starter = owner == NO_ID ? command : programs_main_of(report->tree, owner);

	if (owner == NO_ID ||
	    (by_command[command.command] > total_ns / 2 && !runner_is_configuring(report, starter)))
		return (struct work){ total_ns, command, command_name(report, command.command) };
	return (struct work){ total_ns, starter, starter.label, true };
}

static const char *remedy_for(const struct report *report, const struct work *work)
{
	if (command_matches(report, work->program.command, CONFIGURE_SCRIPTS))
		return "Its checks run one at a time: `configure -C` keeps their results for later "
		       "runs.";
	if (runner_is_configuring(report, work->program))
		return "Its checks run one at a time: keep the build folder, which caches them.";
	if (command_matches(report, work->program.command, PYTEST))
		return "If the time is spread over many tests, run `pytest -n auto`, from "
		       "pytest-xdist.";
	if (command_matches(report, work->program.command, MAVEN))
		return "If it has several modules, run `mvn -T1C`.";
	if (work->is_of_owner)
		return "If some of its steps do not depend on each other, run them side by side.";
	return "Make that work faster, split it up, or run other work beside it.";
}

static char *describe_place(const struct report *report, const struct work *work)
{
	if (work->is_of_owner)
		return xstrdup(" and what that started");
	struct hottest hottest = finding_hottest(report, work->name);

	if (hottest.function == NO_ID ||
	    (!finding_place_is_telling(report, &hottest) &&
	     profile_function_at(report->profile, hottest.function)->kind != FRAME_JIT))
		return xstrdup("");
	AUTO_FREE char *place = hottest_describe(report->profile, &report->strings, &hottest);

	return xasprintf(", mostly in %s", place);
}

/* False unless there is enough of it for a finding. */
static bool find_work(const struct report *report, const struct findings *findings,
		      struct interval *stretch, struct work *work)
{
	*stretch = longest_serial_stretch(&report->of_job->utilisation);
	if (!load_can_be_spread(report) || stretch->end_ns - stretch->start_ns < SHORTEST_STRETCH)
		return false;
	*work = work_in(report, findings, *stretch);
	return work->open_ns >= SHORTEST_STRETCH &&
	       ratio(work->open_ns, report->job.wall_ns) >= LEAST_SHARE;
}

uint32_t serial_command_with_switch(const struct report *report, const struct findings *findings)
{
	struct interval stretch;
	struct work work;

	return find_work(report, findings, &stretch, &work) && switch_of(report, work.program)
		       ? work.program.command
		       : NO_ID;
}

void find_serial(const struct report *report, struct findings *findings)
{
	struct interval stretch;
	struct work work;

	if (!find_work(report, findings, &stretch, &work))
		return;
	const char *known_switch = switch_of(report, work.program);

	/* These say which other work could run beside it. */
	if (!known_switch && (finding_was_made(findings, "needless_wait") ||
			      finding_was_made(findings, "independent_steps")))
		return;
	AUTO_FREE char *name = finding_quote(report, work.name);
	AUTO_FREE char *hot_spot = describe_place(report, &work);
	struct finding *finding = finding_add(
		findings, work.open_ns, "For %s it used only one of its %s cores, %sfor %s%s. %s",
		finding_time(report, work.open_ns).text, format_count(report->job.cores).text,
		*hot_spot == ',' ? "" : "mostly ", name, hot_spot,
		known_switch ?: remedy_for(report, &work));

	finding->subject = finding_subject(report, work.name);
	/* Work that nobody wrote to be parallel seldom spreads over many cores. */
	finding->saving_ns =
		load_spread_saving_ns(work.open_ns, known_switch ? report->job.cores : 2);
	claims_add(&findings->claims, stretch.start_ns, stretch.end_ns);
}
