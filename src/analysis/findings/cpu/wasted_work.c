/* The path did a kind of work that the job does not need. */
#include "analysis/findings/cpu/work.h"

void find_wasted_work(const struct report *report, struct findings *findings)
{
	AUTO(consumers_deinit) struct consumers consumers;

	consumers_init(&consumers, report, findings);
	vector_for_each(consumer, &consumers.all) {
		struct work work = work_of_consumer(report, consumer, known_work);

		if (work.kind && (work.kind->rule == ALWAYS || work.kind->is_optional))
			work_add_finding(report, findings, consumer, &work);
	}
}
