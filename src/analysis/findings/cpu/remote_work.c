/* The path computed on another host, and no rule knows more. On this machine that is `serial`. */
#include "analysis/findings/code.h"
#include "analysis/findings/cpu/work.h"

/* Shorter work is in good health. */
#define LEAST_SHARE 0.2

void find_remote_work(const struct report *report, struct findings *findings)
{
	AUTO(consumers_deinit) struct consumers consumers = { 0 };

	if (report_is_remote(report))
		consumers_init(&consumers, report, findings);
	vector_for_each(consumer, &consumers.all) {
		if (!consumer_is_remote(report, consumer) || consumer->busy_ns < SHORTEST_HOLD ||
		    ratio(consumer->busy_ns, report->job.wall_ns) < LEAST_SHARE)
			continue;
		consumer_include_kernel(consumer);
		struct work work = { .place = work_hottest_place(report, consumer) };
		AUTO_FREE char *name = finding_quote(report, consumer_name(report, consumer));
		AUTO_FREE char *place = finding_describe_place(report, &work.place);
		AUTO_FREE char *remedy =
			consumer->queued_ns > consumer->busy_ns / 3
				? xasprintf(
					  "For %s of that it queued for one of the host's cores: "
					  "run less there at once, or give the host more.",
					  format_share(consumer->queued_ns, consumer->busy_ns).text)
				: xstrdup("Make that work faster, or let other tasks go on "
					  "beside it with `async`.");
		struct finding *finding =
			finding_add(findings, consumer->busy_ns, "%s computed for %s%s%s. %s", name,
				    finding_time(report, consumer->busy_ns).text,
				    place ? ", mostly in " : "", place ?: "", remedy);

		finding->subject = work_subject(report, consumer, &work);
		finding->saving_ns = consumer->busy_ns / 2;
		consumer_claim(report, findings, consumer, false);
	}
}
