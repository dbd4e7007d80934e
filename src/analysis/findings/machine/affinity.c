/* An affinity mask kept the job's runnable threads off CPUs that were idle. */
#include "analysis/findings/machine/queueing.h"

struct masks {
	int64_t *cpus; /* by process */
	int64_t online;
};

static int64_t fewest_cpus(const struct report *report)
{
	int64_t fewest = report->of_job->machine.figures.allowed_cpus;

	vector_for_each(entry, &report->of_job->resources.all)
		if (entry->figures.allowed_cpus > 0)
			fewest = min64(fewest, entry->figures.allowed_cpus);
	return fewest;
}

/* A process that was never read is taken to have kept its parent's mask. */
static int64_t *cpus_by_process(const struct report *report)
{
	const struct job_report *job = report->of_job;
	int64_t *cpus = xcalloc(job->tree.processes.count, sizeof(*cpus));

	for (process_id id = 0; id < job->tree.processes.count; id++) {
		process_id parent = job->tree.processes.items[id].parent;

		cpus[id] = known_or(resources_of(&job->resources, id).figures.allowed_cpus,
				    parent == NO_ID ? job->machine.figures.allowed_cpus
						    : cpus[parent]);
	}
	return cpus;
}

static bool is_confined(const struct report *report, const struct segment *segment,
			const void *context)
{
	const struct masks *masks = context;

	return queueing_test(report, segment, NULL) &&
	       masks->cpus[segment_process(report->tree, segment)] < masks->online;
}

/* The size of the mask under which the path queued longest. */
static int64_t usual_cpus(const struct report *report, const struct masks *masks)
{
	AUTO(tally_deinit) struct tally by_size = { 0 };

	report_for_each_segment(segment, report)
		if (is_confined(report, segment, masks))
			tally_add(&by_size, 0,
				  (uint32_t)masks->cpus[segment_process(report->tree, segment)],
				  segment->end_ns - segment->start_ns);
	tally_sort(&by_size);
	return by_size.rows.count ? by_size.rows.items[0].item : masks->online;
}

/* What a wider mask would have gained, as far as the other CPUs had time to give. */
static int64_t gain_ns(const struct report *report, int64_t cpus)
{
	const struct job_report *job = report->of_job;
	int64_t idle_ns = known_or(job->machine.figures.idle_ns, 0);

	return min64(queueing_gain_ns(report, job->machine.figures.online_cpus) -
			     queueing_gain_ns(report, cpus),
		     scale64(report->job.wall_ns, idle_ns, add_known(idle_ns, job->totals.cpu_ns)));
}

void find_affinity(const struct report *report, struct findings *findings)
{
	const struct machine_figures *machine = &report->of_job->machine.figures;
	int64_t fewest = fewest_cpus(report);

	if (fewest < 1 || fewest >= machine->online_cpus ||
	    !finding_is_worthwhile(report, gain_ns(report, fewest)))
		return;
	AUTO_FREE int64_t *by_process = cpus_by_process(report);
	const struct masks masks = { by_process, machine->online_cpus };
	int64_t cpus = usual_cpus(report, &masks);
	int64_t queued_ns = finding_open_ns(report, findings, is_confined, &masks);
	int64_t saving_ns = min64(queued_ns, gain_ns(report, cpus));

	if (!finding_is_worthwhile(report, saving_ns))
		return;
	string_id label = queueing_top_label(report, findings, is_confined, &masks);
	AUTO_FREE char *name = finding_quote(report, label);
	struct finding *finding = finding_add(
		findings, queued_ns,
		"An affinity mask confined %s to %s of the machine's %s CPUs, so the critical path "
		"waited %s for a core (%s) while other CPUs were idle. %s",
		name, format_count(cpus).text, format_count(machine->online_cpus).text,
		format_duration(queued_ns).text, finding_share(report, queued_ns).text,
		cpus < machine->allowed_cpus
			? "It was set inside the job: remove or widen that `taskset`, `numactl` or "
			  "call of `sched_setaffinity`."
			: "The job inherited it: start the job without `taskset`, or in a wider "
			  "cpuset.");

	finding->subject = finding_subject(report, label);
	finding->saving_ns = saving_ns;
	finding_latest_quote(findings)->cores = machine->online_cpus;
	finding_claim(report, findings, is_confined, &masks);
}
