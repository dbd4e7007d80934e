#include "analysis/findings/findings.h"

#include "analysis/findings/finder.h"

static bool is_job(const struct report *report)
{
	return report->kind == REPORT_JOB;
}

static bool is_playbook(const struct report *report)
{
	return is_job(report) && report->of_job->playbook.parts;
}

static bool is_of_vms(const struct report *report)
{
	return report->kind == REPORT_VMS;
}

#define LIST_FINDER(name, when) { #name, when, find_##name },
static const struct {
	const char *kind;
	bool (*applies)(const struct report *report);
	finder *find;
} finders[] = { FINDINGS(LIST_FINDER) };

static int by_rank(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	return compare64(known_or(b->saving_ns, b->wall_ns), known_or(a->saving_ns, a->wall_ns))
		       ?: strcmp(a->message, b->message);
}

finding_list findings_find(const struct report *report)
{
	struct findings found = { 0 };
	finding_list all = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(finders); i++) {
		found.list.count = 0;
		if (finders[i].applies(report))
			finders[i].find(report, &found);
		claims_settle(&found.claims);
		vector_for_each(finding, &found.list) {
			finding->kind = finders[i].kind;
			/* It may be an estimate, and the job cannot have lost more than it took. */
			finding->wall_ns =
				min64(finding->wall_ns, known_or(report->job.wall_ns, INT64_MAX));
			finding->saving_ns = min64(finding->saving_ns, finding->wall_ns);
			finding->cost_ns = max64(finding->cost_ns, finding->wall_ns);
			vector_push(&all, *finding);
		}
	}
	vector_deinit(&found.list);
	claims_deinit(&found.claims);
	vector_sort(&all, by_rank);
	return all;
}

void findings_deinit(finding_list *findings)
{
	vector_for_each(finding, findings) {
		free(finding->subject);
		free(finding->message);
	}
	vector_deinit(findings);
}
