/* The job did not fit in memory, so its pages were evicted and had to be read again. */
#include "analysis/findings/machine/queueing.h"

#define MANY_MAJOR_FAULTS 1000

struct shortage {
	const struct memory_limit *limit; /* NULL if the whole machine was short */
	int64_t room_bytes;
	int64_t reread_bytes;
	int64_t stall_ns;
	int64_t major_faults; /* of the job */
};

static int64_t major_faults_of(const struct tree *tree)
{
	int64_t count = 0;

	vector_for_each(process, &tree->processes)
		count = add_known(count, process->own.major_faults);
	return count;
}

static const struct memory_limit *most_reached(const struct machine *machine)
{
	const struct memory_limit *most = NULL;

	vector_for_each(limit, &machine->memory_limits)
		if (limit->figures.limit_bytes > 0 &&
		    limit->figures.hit_count > (most ? most->figures.hit_count : 0))
			most = limit;
	return most;
}

/* Files that stream through the page cache reach a limit too, but are not needed again. */
static bool measure(const struct job_report *job, struct shortage *shortage)
{
	const struct machine_figures *machine = &job->machine.figures;
	const struct memory_limit *limit = most_reached(&job->machine);

	*shortage = (struct shortage){ limit, machine->available_bytes, machine->swapped_in_bytes,
				       machine->memory_stall_ns, major_faults_of(&job->tree) };
	if (!limit)
		return shortage->major_faults >= MANY_MAJOR_FAULTS &&
		       (shortage->reread_bytes / max64(job->machine.page_bytes, 1) >=
				shortage->major_faults / 2 ||
			shortage->stall_ns >= LEAST_COST);
	shortage->room_bytes = limit->figures.limit_bytes;
	shortage->reread_bytes = limit->figures.refaulted_bytes;
	shortage->stall_ns = known_or(limit->figures.stall_ns, shortage->stall_ns);
	return shortage->reread_bytes / 2 >= shortage->room_bytes ||
	       ratio(job->resources.peak_rss_bytes, shortage->room_bytes) >= 0.9;
}

/* A fault is in no call, and a scan may have missed that it was for the disk. */
static bool is_paging(const struct report *report, const struct segment *segment,
		      const void *context)
{
	return segment->state == STATE_BLOCKED && segment->thread != NO_ID &&
	       (segment->call == CALL_UNKNOWN || segment->call == CALL_READ) &&
	       (segment->reason == WAIT_DISK || segment->reason == WAIT_KERNEL ||
		segment->reason == WAIT_UNKNOWN);
}

static bool is_paging_or_running(const struct report *report, const struct segment *segment,
				 const void *context)
{
	return segment->state == STATE_RUNNING || is_paging(report, segment, context);
}

static bool was_alive_at_peak(const struct job_report *job, const struct process_resources *entry)
{
	const struct process *process = &job->tree.processes.items[entry->process];

	return process->start_ns <= job->resources.peak_ns &&
	       job->resources.peak_ns <= known_or(process->end_ns, INT64_MAX);
}

/* Fewer at once will do if the memory was divided among several large processes. */
static char *remedy(const struct report *report, const struct shortage *shortage)
{
	const struct job_report *job = report->of_job;
	const char *more = shortage->limit ? "raise the limit" : "add memory";
	int64_t largest_bytes = 0, large_bytes = 0, large_count = 0;

	vector_for_each(entry, &job->resources.all)
		if (was_alive_at_peak(job, entry))
			largest_bytes = max64(largest_bytes, entry->peak_footprint_bytes);
	vector_for_each(entry, &job->resources.all) {
		if (!was_alive_at_peak(job, entry) ||
		    entry->peak_footprint_bytes <= largest_bytes / 4)
			continue;
		large_bytes = add_known(large_bytes, entry->peak_footprint_bytes);
		large_count++;
	}
	if (large_count < 2 || large_bytes < shortage->room_bytes / 2 || shortage->room_bytes <= 0)
		return xasprintf("Work on less data at a time, or %s.", more);
	int64_t fitting =
		clamp64(scale64(shortage->room_bytes, 1, largest_bytes), 1, large_count - 1);

	return xasprintf("It ran %s processes of up to %s at once: run %s at a time, or %s.",
			 format_count(large_count).text, format_size(largest_bytes).text,
			 format_count(fitting).text, more);
}

static char *describe(const struct report *report, const struct shortage *shortage)
{
	struct buffer text = { 0 };
	AUTO_FREE char *cgroup =
		shortage->limit ? queueing_cgroup(report, shortage->limit->cgroup) : NULL;

	if (cgroup)
		buffer_printf(&text, "The job ran into the memory limit of %s, %s", cgroup,
			      format_size(shortage->room_bytes).text);
	else
		buffer_printf(&text,
			      "The machine ran short of memory, with %s available at the start",
			      format_size(shortage->room_bytes).text);
	if (shortage->reread_bytes > 0)
		buffer_printf(&text, ": %s was %s", format_size(shortage->reread_bytes).text,
			      cgroup ? "evicted or swapped out, and read again"
				     : "read back from swap");
	if (shortage->limit && shortage->limit->figures.oom_kill_count > 0)
		buffer_printf(&text, ", and the kernel killed %s of its processes",
			      format_count(shortage->limit->figures.oom_kill_count).text);
	return buffer_detach(&text);
}

void find_short_of_memory(const struct report *report, struct findings *findings)
{
	const struct job_report *job = report->of_job;
	struct shortage shortage;

	if ((!job->machine.memory_limits.count && job->machine.figures.swapped_in_bytes <= 0 &&
	     job->machine.figures.memory_stall_ns <= 0) ||
	    !measure(job, &shortage))
		return;
	/* Reclaim runs on the CPU, so the stalls can be longer than the path was blocked. */
	int64_t blocked_ns =
		shortage.reread_bytes > 0 ? finding_open_ns(report, findings, is_paging, NULL) : 0;
	int64_t lost_ns = clamp64(shortage.stall_ns, blocked_ns,
				  finding_open_ns(report, findings, is_paging_or_running, NULL));

	if (!finding_is_worthwhile(report, lost_ns))
		return;
	segment_test *test = lost_ns / 2 > blocked_ns ? is_paging_or_running : is_paging;
	string_id label = queueing_top_label(report, findings, test, NULL);
	AUTO_FREE char *name = finding_quote(report, label);
	AUTO_FREE char *cause = describe(report, &shortage);
	AUTO_FREE char *advice = remedy(report, &shortage);
	struct finding *finding = finding_add(
		findings, lost_ns, "%s. Paging and reclaim took about %s, most in %s. %s", cause,
		finding_time(report, lost_ns).text, name, advice);

	finding->subject = finding_subject(report, label);
	finding->saving_ns = lost_ns;
	finding_claim(report, findings, test, NULL);
}
