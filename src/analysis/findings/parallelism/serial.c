/* The job used only one of its cores for a long stretch. */
#include "analysis/findings/finder.h"
#include "base/text.h"

#define MAKES "make gmake"

/* About one core was in use, and nothing else was ready for another. */
static bool is_serial(const struct interval *interval)
{
	int64_t length_ns = interval->end_ns - interval->start_ns;
	double threads = ratio(add_known(interval->cpu_ns, interval->runnable_ns), length_ns);

	return threads >= 0.5 && threads <= 1.35;
}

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

		if (!is_serial(interval)) {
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

/* What was done in a stretch of the path. */
struct dominant {
	string_id name;	  /* NO_ID if the path mostly waited, and so the work was beside it */
	process_id owner; /* NO_ID unless the name stands for all that this process started */
};

/* The label or command that had half of the work; or else the process that started most of it. */
static struct dominant dominant_in(const struct report *report, struct interval stretch)
{
	AUTO_FREE int64_t *by_label = xcalloc(report->strings.ends.count, sizeof(int64_t));
	AUTO_FREE int64_t *by_command = xcalloc(report->ranking->commands.count, sizeof(int64_t));
	int64_t half_ns = (stretch.end_ns - stretch.start_ns) / 2, busy_ns = 0;
	uint32_t top = 0;

	report_for_each_segment(segment, report) {
		int64_t overlap_ns = min64(segment->end_ns, stretch.end_ns) -
				     max64(segment->start_ns, stretch.start_ns);

		if (overlap_ns <= 0 ||
		    (segment->state != STATE_RUNNING && segment->state != STATE_RUNNABLE) ||
		    finding_blames_straggler(report, segment) ||
		    finding_is_of_ansible(report,
					  report->tree->threads.items[segment->thread].process))
			continue;
		busy_ns += overlap_ns;
		struct program program =
			programs_at(report->tree, segment->thread, segment->start_ns);

		if ((by_label[program.label] += overlap_ns) > half_ns)
			return (struct dominant){ program.label, NO_ID };
		if ((by_command[program.command] += overlap_ns) > by_command[top])
			top = program.command;
	}
	if (busy_ns <= half_ns / 2)
		return (struct dominant){ NO_ID, NO_ID };
	process_id owner = report->of_job->playbook.parts
				   ? NO_ID
				   : stages_owner_of(report->tree, report->path, stretch.start_ns,
						     stretch.end_ns);
	thread_id thread =
		owner == NO_ID ? NO_ID : report->tree->processes.items[owner].first_thread;
	string_id label = programs_at(report->tree, thread, stretch.start_ns + half_ns).label;

	/* Where make ran one compiler after another, the remedy lies with make. */
	if (owner != NO_ID &&
	    (by_command[top] <= busy_ns / 2 || finding_is_run_of(report, label, MAKES)))
		return (struct dominant){ label, owner };
	return (struct dominant){ report->ranking->commands.items[top].name, NO_ID };
}

static const char *serial_remedy(const struct report *report, struct dominant dominant)
{
	if (finding_is_run_of(report, dominant.name, "configure"))
		return "Its checks run one at a time: `configure -C` keeps their results for later "
		       "runs.";
	if (dominant.owner == NO_ID)
		return "Split that work up, or run other work beside it.";
	if (finding_is_run_of(report, dominant.name, MAKES))
		return "Give it `-j`; if it has that, these rules depend on each other.";
	if (finding_is_run_of(report, dominant.name, "cmake") &&
	    !text_contains(strings_get(&report->strings, dominant.name), " --"))
		return "Its checks run one at a time: keep the build folder, which caches them.";
	return "Run the steps that do not depend on each other side by side.";
}

void find_serial(const struct report *report, struct findings *findings)
{
	struct interval stretch = longest_serial_stretch(&report->of_job->utilisation);
	int64_t length_ns = stretch.end_ns - stretch.start_ns;

	/* CPU that is no process's has only a rough place in time, so cores may only look idle. */
	if (report->job.cores < 2 ||
	    ratio(report->of_job->totals.unattributed_cpu_ns, report->of_job->totals.cpu_ns) >
		    0.1 ||
	    length_ns < 3 * LEAST_COST || !cost_is_notable(length_ns, report->job.wall_ns, 0.2))
		return;
	struct dominant dominant = dominant_in(report, stretch);

	if (dominant.name == NO_ID)
		return;
	AUTO_FREE char *name = finding_quote(report, dominant.name);

	finding_add(findings, length_ns,
		    "For %s (%s of the job) it used only one of its %s cores, mostly for "
		    "%s%s. %s",
		    format_duration(length_ns).text,
		    format_share(length_ns, report->job.wall_ns).text,
		    format_count(report->job.cores).text, name,
		    dominant.owner == NO_ID ? "" : " and what that started",
		    serial_remedy(report, dominant));
}
