#include "analysis/findings/order/order.h"

bool order_can_change(const struct report *report)
{
	return report->of_job->steps.groups.count && !report->of_job->playbook.parts &&
	       replay_is_usable(&report->of_job->replay);
}

bool order_may_explain(const struct report *report, const struct findings *findings,
		       int64_t start_ns, int64_t end_ns)
{
	int64_t explained_ns = 0;

	report_for_each_segment(segment, report) {
		int64_t from_ns = max64(segment->start_ns, start_ns);
		int64_t until_ns = min64(segment->end_ns, end_ns);

		if (from_ns < until_ns && segment_is_busy(segment))
			explained_ns += claims_covered_ns(&findings->claims, from_ns, until_ns);
	}
	return explained_ns < (end_ns - start_ns) / 2;
}

bool order_add_finding(const struct report *report, struct findings *findings,
		       const struct step_group *group, string_id subject, int64_t start_ns,
		       int64_t end_ns, int64_t saving_ns, const char *format, ...)
{
	va_list arguments;

	if (!finding_is_worthwhile(report, saving_ns))
		return false;
	va_start(arguments, format);
	AUTO_FREE char *message = xvasprintf(format, arguments);

	va_end(arguments);
	struct finding *finding = finding_add(findings, end_ns - start_ns, "%s", message);

	finding->subject = finding_subject(report, subject);
	finding->group = group;
	finding_set_price(findings, min64(saving_ns, end_ns - start_ns));
	return true;
}

void shortlist_offer(struct shortlist *list, const struct step *step, int64_t merit_ns)
{
	size_t at = 0;

	while (at < list->count && list->items[at].step != step)
		at++;
	if (at == ARRAY_SIZE(list->items))
		at--;
	if (at < list->count && list->items[at].merit_ns >= merit_ns)
		return;
	list->count += at == list->count;
	for (; at && list->items[at - 1].merit_ns < merit_ns; at--)
		list->items[at] = list->items[at - 1];
	list->items[at] = (struct candidate){ step, merit_ns };
}
