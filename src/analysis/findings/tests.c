#include "analysis/findings/tests.h"

#include "base/text.h"

#define LONGEST_ID 60
#define NEARLY_ALL 0.95
#define IN_TEST " was in the test "

/* A long id gives up its file and its class. */
static char *quote_test(const struct report *report, const struct span *test)
{
	struct bytes id = strings_get(&report->strings, test->label);

	for (const char *next; id.size > LONGEST_ID && (next = strstr(id.data, "::")) &&
			       !memchr(id.data, '[', (size_t)(next - id.data));)
		id = text_after(id, (size_t)(next - id.data) + 2);
	struct bytes start = text_prefix(id, LONGEST_ID);

	return xasprintf("`%.*s%s`", BYTES(start), start.size < id.size ? "…" : "");
}

static void append_test(const struct report *report, struct finding *finding, const char *what,
			const struct span *test)
{
	if (test->label == NO_ID || strstr(finding->message, IN_TEST) ||
	    text_equals(strings_get(&report->strings, test->label), finding->subject ?: ""))
		return;
	AUTO_FREE char *name = quote_test(report, test);
	AUTO_FREE char *message = finding->message;

	finding->message = xasprintf("%s %s" IN_TEST "%s.", message, what, name);
}

void finding_name_unfinished_test(const struct report *report, struct finding *finding,
				  process_id id)
{
	span_id born_in = test_around(report->spans, report->tree->processes.items[id].birth_span);

	vector_for_each(slow, &report->of_job->tests.slowest) {
		const struct span *test = spans_at(report->spans, slow->span);

		if (test->is_unfinished && (test_process(test) == id || slow->span == born_in))
			append_test(report, finding, "That", test);
	}
}

void finding_name_test(const struct report *report, struct finding *finding,
		       const struct claims *claims)
{
	AUTO(tally_deinit) struct tally tests = { 0 };

	if (!report->of_job || !report->of_job->tests.count || report_is_narrowed(report))
		return;
	report_for_each_segment(segment, report) {
		int64_t claimed_ns = claims_covered_ns(claims, segment->start_ns, segment->end_ns);
		span_id test = claimed_ns ? test_around(report->spans, segment->span) : NO_ID;

		if (test != NO_ID)
			tally_add(&tests, 0, test, claimed_ns);
	}
	tally_sort(&tests);
	const struct tally_row *top = tests.rows.items;
	double share = top ? ratio(top->sum, claims_covered_ns(claims, 0, report->job.wall_ns)) : 0;

	if (top && share > 0.5)
		append_test(report, finding, share >= NEARLY_ALL ? "That" : "Most of that",
			    spans_at(report->spans, top->item));
}
