/* What follows a parser, which is where a bad value does its harm. */
#include "fuzz.h"

#include <fcntl.h>
#include <yajl/yajl_parse.h>

#include "analysis/narrow/narrowing.h"
#include "import/detect.h"
#include "output/answers/whatif.h"
#include "output/answers/why.h"
#include "output/diff/diff.h"
#include "output/export/acrn_csv.h"
#include "output/html/html.h"
#include "output/tables/json.h"
#include "output/text/screen.h"
#include "output/text/summary.h"

#define TOP 15

static ssize_t discard(void *cookie, const char *text, size_t size)
{
	return (ssize_t)size;
}

static ssize_t parse_json(void *parser, const char *text, size_t size)
{
	REQUIRE(yajl_parse(parser, (const unsigned char *)text, size) == yajl_status_ok);
	return (ssize_t)size;
}

static void write_valid_json(report_writer *write_json, const struct report *report)
{
	yajl_handle parser = yajl_alloc(NULL, NULL, NULL);
	FILE *out = fopencookie(parser, "w", (cookie_io_functions_t){ .write = parse_json });

	error_destroy(write_json(out, report, error_destroy));
	fclose(out);
	REQUIRE(yajl_complete_parse(parser) == yajl_status_ok);
	yajl_free(parser);
}

static struct error *write_json_report(FILE *out, const struct report *report, warning_sink *warn)
{
	json_write_report(out, report);
	return NULL;
}

static void write_text_and_json(FILE *out, const struct report *report)
{
	struct printer screen = { out };

	summary_write(&(struct printer){ out }, report, (struct summary_options){ TOP, true });
	screen_write(&screen, report, (struct screen_options){ "longpole.data" });
	REQUIRE(!report->of_job || (screen.line <= SCREEN_LINES && !screen.has_overflowed));
	write_valid_json(write_json_report, report);
}

static void write_page(FILE *out, const struct report *report)
{
	error_destroy(html_write(out, report, error_destroy));
}

static void write_exports(FILE *out, const struct report *report)
{
	for (const struct export_format *const *format = export_formats; *format; format++) {
		if (*format == &trace_json_format || *format == &otlp_format)
			write_valid_json((*format)->write, report);
		else if (!(*format)->needs_samples || report_has_samples(report))
			error_destroy((*format)->write(out, report, error_destroy));
	}
	if (report->vms && vms_is_trace(report->vms)) {
		acrn_csv_write_exits(out, report->vms);
		acrn_csv_write_interrupts(out, report->vms);
	}
}

static void compare_with_itself(FILE *out, const struct report *report)
{
	AUTO(run_set_deinit) struct run_set set = { 0 };
	AUTO(diff_deinit) struct diff diff;

	run_set_add(&set, SIDE_OLD, "old", report);
	run_set_add(&set, SIDE_NEW, "new", report);
	run_set_match_random_names(&set);
	run_set_normalise(&set, TOTAL_CPU);
	diff_init(&diff, &set, (struct diff_options){ TOTAL_CPU, UNKNOWN });
	diff_write_text(&(struct printer){ out }, &diff, TOP);
	diff_write_json(out, &diff);
}

static void ask_about_steps(FILE *out, const struct report *report)
{
	struct speedup speedup = { "*[a-m]", 2 };
	const struct question questions[] = { { 0 }, { 1, 1, 1 }, { 64, 64, 64, { &speedup, 1 } } };

	if (!report->of_job)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(questions); i++) {
		AUTO(prediction_deinit) struct prediction prediction;
		struct error *error = prediction_init(&prediction, report, &questions[i]);

		if (!error) {
			whatif_write_text(&(struct printer){ out }, report, &prediction);
			whatif_write_json(out, report, &prediction);
		}
		error_destroy(error);
	}
	if (!report->of_job->steps.all.count)
		return;
	struct why why = { (step_id)report->of_job->steps.all.count - 1, 1 };

	why.chain = chain_before(&report->of_job->steps, why.step);
	why_write_text(&(struct printer){ out }, report, &why);
	why_write_json(out, report, &why);
	vector_deinit(&why.chain);
}

/* Takes over `report`, which may be NULL. */
static void write_some_outputs(const struct report *report)
{
	/* All of them together would take ten times as long as the parser and the analysis. */
	static void (*const outputs[])(FILE *, const struct report *) = {
		write_text_and_json, write_page,      write_exports,
		compare_with_itself, ask_about_steps,
	};

	if (!report)
		return;
	FILE *out = fopencookie(NULL, "w", (cookie_io_functions_t){ .write = discard });

	/* Only `report` and `export` narrow. */
	outputs[input_choice(report_is_narrowed(report) ? 3 : ARRAY_SIZE(outputs))](out, report);
	fclose(out);
	report_destroy(report);
}

/* Takes over `source`. Each of these may be NULL. */
static const struct report *analyse(struct source *source, const struct narrowing *narrowing)
{
	const struct report *report = NULL;

	if (source && narrowing)
		source = narrowing_filter(narrowing, source);
	if (source)
		error_destroy(report_create_narrowed(source, narrowing, &report));
	source_destroy(source);
	return report;
}

void report_on(struct source *source)
{
	write_some_outputs(analyse(source, NULL));
}

static struct source *open_file(const char *path)
{
	struct source *source = NULL;

	error_destroy(source_open_fd(open(path, O_RDONLY | O_CLOEXEC), "the input", &source));
	if (source)
		source->hints.kallsyms = "kallsyms.txt"; /* the host's takes too long to read */
	return source;
}

/* To the tasks whose names end in one half of the alphabet. */
static void narrow_file(const char *path, const struct report *whole)
{
	const char *pattern = "*[a-m]";
	const struct narrow_request request = { .tasks = { .items = &pattern, .count = 1 } };
	AUTO(narrowing_deinit) struct narrowing narrowing;
	struct error *error = narrowing_init(&narrowing, whole, &request, path);

	if (!error)
		write_some_outputs(analyse(open_file(path), &narrowing));
	error_destroy(error);
}

void report_on_file(const char *path)
{
	const struct report *whole = analyse(open_file(path), NULL);

	if (whole)
		narrow_file(path, whole);
	write_some_outputs(whole);
}
