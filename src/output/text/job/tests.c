/* "Slowest tests": each with a line that says why. */
#include "base/text.h"
#include "output/text/sections.h"

static struct text_cell name_cell(const struct report *report, const struct span *test)
{
	bool has_failed =
		text_equals(strings_get(&report->strings, test->texts[TEXT_STATUS]), "failed");

	return wrapping_cell(title_cell(name_or(report, test->label, "(unnamed)"), STYLE_RED,
					has_failed	      ? " (failed)"
					: test->is_unfinished ? " (unfinished)"
							      : ""));
}

/* Beside the slowest, one that took a hundredth as long is of no interest. */
static bool is_slight(const struct report *report, const struct span *test)
{
	const struct span *first =
		spans_at(report->spans, report->of_job->tests.slowest.items->span);

	return !test->is_unfinished && span_length_ns(test) < span_length_ns(first) / 100;
}

void section_tests(struct printer *printer, const struct report *report, size_t top)
{
	const struct tests *tests = &report->of_job->tests;
	AUTO_FREE char *failures = xasprintf(", %s failed", format_count(tests->failed_count).text);
	AUTO_FREE char *title = xasprintf("Slowest tests, of %s%s", format_count(tests->count).text,
					  tests->failed_count ? failures : "");
	TEXT_TABLE(table, { title }, { "took", 10 }, { "CPU", 9 });

	for (size_t i = 0; i < tests->slowest.count && i < top; i++) {
		const struct slow_test *test = &tests->slowest.items[i];
		const struct span *span = spans_at(report->spans, test->span);

		if (is_slight(report, span))
			break;
		text_table_add_row(&table, 1, STYLE_PLAIN, name_cell(report, span),
				   printf_cell("%s%s", span->is_inferred ? "~" : "",
					       format_duration(span_length_ns(span)).text),
				   duration_cell(span->load.cpu_ns));
		if (test->why)
			text_table_add_line(&table, 2, bytes_of(test->why));
	}
	if (table.rows.count)
		print_table(printer, &table);
}
