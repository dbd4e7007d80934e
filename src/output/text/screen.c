/*
 * The sections share a budget of lines. Each claim, in order of priority, gives its section as many
 * of the rows that it asks for as still fit. A height is found by writing the section to nowhere.
 */
#include "output/text/screen.h"

#include "base/text.h"
#include "output/text/counters.h"
#include "output/text/sections.h"

#define TABLE_ROWS 6
/* Of the wall time: with so much in tests, they are what the reader came for. */
#define LEAST_TEST_SHARE 0.1
#define LONGEST_PATH (STANDARD_WIDTH - 8)
#define LONGEST_PATH_IN_COMMAND 24

typedef void section_writer(struct printer *printer, const struct report *report, size_t rows);

/* In the order in which they are shown. */
enum section {
	HEADLINE,
	FINDINGS,
	BOTTLENECK,
	CHART,
	PENDING,
	TESTS,
	FOLDERS,
	SLOWEST,
	PATH,
	SSH,
	WAITS,
	STAGES,
	TASKS,
	SPANS,
	COMMANDS,
	FUNCTIONS,
	COUNTERS,
	GAPS,
	SECTION_COUNT
};

struct screen {
	const struct report *report;
	struct screen_options options;
	struct printer blank; /* like the real one, but it writes nowhere */
	size_t rows[SECTION_COUNT];
	int heights[SECTION_COUNT];
};

static void write_section(struct printer *printer, const struct screen *screen,
			  enum section section)
{
	static section_writer *const writers[SECTION_COUNT] = {
		[FINDINGS] = section_advice,   [PENDING] = section_pending_waits,
		[FOLDERS] = section_folders,   [SLOWEST] = section_slowest_steps,
		[PATH] = section_path,	       [WAITS] = section_waits,
		[COMMANDS] = section_commands, [FUNCTIONS] = section_hottest,
		[GAPS] = section_serious_gaps, [TESTS] = section_tests,
	};
	const struct report *report = screen->report;
	size_t rows = screen->rows[section];

	if (!rows)
		return;
	if (writers[section])
		writers[section](printer, report, rows);
	else if (section == HEADLINE)
		section_headline(printer, report);
	else if (section == BOTTLENECK)
		section_bottleneck(printer, report, screen->rows[FINDINGS] > 0);
	else if (section == CHART)
		section_chart(printer, report);
	else if (section == SSH)
		section_ssh(printer, report);
	else if (section == STAGES)
		section_stages(printer, report);
	else if (section == COUNTERS)
		counters_write_table(printer, report, &report->counters, false);
	else
		section_spans(printer, report, section == TASKS ? BY_TASK : BY_NAME, rows);
}

static void add_count(struct buffer *list, size_t count, const char *adjective, const char *noun)
{
	if (count)
		buffer_printf(list, "%s %s%s%s%c", format_count((int64_t)count).text, adjective,
			      noun, plural((int64_t)count, "", "s"), '\0');
}

/* As in "2 more findings, 3 minor gaps and fork statistics". */
static void append_left_out(struct buffer *out, const struct screen *screen)
{
	const struct report *report = screen->report;
	const size_t *rows = screen->rows;
	AUTO(buffer_deinit) struct buffer list = { 0 };
	size_t serious = 0;

	vector_for_each(gap, &report->gaps)
		serious += gap_is_serious(report, gap);
	add_count(&list, report->findings.count - rows[FINDINGS], rows[FINDINGS] ? "more " : "",
		  "finding");
	add_count(&list, rows[COUNTERS] ? 0 : report->counters.count, "", "counter");
	add_count(&list, serious - rows[GAPS], rows[GAPS] ? "more serious " : "serious ", "gap");
	add_count(&list, report->gaps.count - serious, "minor ", "gap");
	if (report->of_job->forks.latencies.total)
		buffer_printf(&list, "fork statistics%c", '\0');
	if (!list.size)
		buffer_append_string(out, "detail");
	for (struct bytes rest = buffer_bytes(&list), item; text_take_item(&rest, &item);)
		buffer_printf(out, "%s%.*s",
			      item.data == list.data ? "" : (rest.size ? ", " : " and "),
			      BYTES(item));
}

static void write_footer(struct printer *printer, const struct screen *screen)
{
	const struct job_report *job = screen->report->of_job;
	const char *path = screen->options.recording;
	const char *operand = !path || screen->options.is_default_path			? ""
			      : printed_width(bytes_of(path)) > LONGEST_PATH_IN_COMMAND ? "FILE"
											: path;
	AUTO(buffer_deinit) struct buffer line = { 0 };

	printer_end_line(printer);
	buffer_printf(&line, "`longpole report%s%s` adds ", *operand ? " " : "", operand);
	if (job)
		append_left_out(&line, screen);
	else
		buffer_append_string(&line, "detail");
	print_paragraph(printer, STYLE_FAINT, "%s.", buffer_string(&line));
	line.size = 0;
	if (path) {
		buffer_append_string(&line, "Saved ");
		append_end(&line, bytes_of(path), LONGEST_PATH);
		buffer_append_string(&line, ".");
	}
	if (job && job->overview.bottleneck.kind != BOTTLENECK_UNKNOWN)
		buffer_printf(&line, "%sTry `longpole whatif`%s.", path ? " " : "",
			      job->steps.groups.count ? ", or `longpole why STEP`" : "");
	if (line.size)
		print_paragraph(printer, STYLE_FAINT, "%s", buffer_string(&line));
}

static int height_of(const struct screen *screen, enum section section)
{
	struct printer printer = screen->blank;

	write_section(&printer, screen, section);
	return printer.has_overflowed ? SCREEN_LINES : printer.line;
}

/* The footer is measured each time, since it says what was left out. */
static bool fits(const struct screen *screen)
{
	struct printer printer = screen->blank;
	int lines = 1 + screen->options.lines_after;

	write_footer(&printer, screen);
	for (enum section section = 0; section < SECTION_COUNT; section++)
		lines += screen->heights[section];
	return lines + printer.line <= SCREEN_LINES;
}

/* A table that has fewer than `least` rows says too little for the lines that it takes. */
static void claim(struct screen *screen, enum section section, size_t least, size_t most)
{
	for (size_t rows = most; rows > screen->rows[section] && rows >= least; rows--) {
		struct screen larger = *screen;

		larger.rows[section] = rows;
		larger.heights[section] = height_of(&larger, section);
		if (fits(&larger)) {
			*screen = larger;
			return;
		}
	}
}

static void claim_findings(struct screen *screen, size_t most)
{
	size_t count = screen->report->findings.count;

	claim(screen, FINDINGS, 1, most < count ? most : count);
	/* It has a blank line before it only if no finding is there. */
	screen->heights[BOTTLENECK] = height_of(screen, BOTTLENECK);
}

static void claim_gaps(struct screen *screen, size_t most)
{
	size_t count = 0;

	vector_for_each(gap, &screen->report->gaps)
		count += count < most && gap_is_serious(screen->report, gap);
	claim(screen, GAPS, 1, count);
}

/* The tables that explain a job, best first. They end with SECTION_COUNT. */
static const enum section *tables_for(const struct report *report)
{
	static const enum section by_test[] = { TESTS, SPANS, PATH, STAGES, SECTION_COUNT };
	static const enum section by_folder[] = { FOLDERS, SLOWEST, SPANS, STAGES, SECTION_COUNT };
	static const enum section by_step[] = { SLOWEST, SPANS, STAGES, COMMANDS, SECTION_COUNT };
	static const enum section by_task[] = { PATH, TASKS, SECTION_COUNT };
	static const enum section by_wait[] = { WAITS, SPANS, PATH, STAGES, SECTION_COUNT };
	static const enum section by_path[] = { PATH,	   SPANS,    WAITS,	   STAGES,
						FUNCTIONS, COMMANDS, SECTION_COUNT };
	const struct job_report *job = report->of_job;

	if (job->playbook.parts)
		return by_task;
	if (ratio(job->tests.wall_ns, report->job.wall_ns) >= LEAST_TEST_SHARE)
		return by_test;
	if (job->overview.is_busy_build)
		return folders_are_telling(&job->overview.folders) ? by_folder : by_step;
	return job->overview.is_mostly_blocked && job->waits.are_notable ? by_wait : by_path;
}

static void share_lines(struct screen *screen)
{
	const enum section *tables = tables_for(screen->report);

	screen->rows[HEADLINE] = 1;
	screen->heights[HEADLINE] = height_of(screen, HEADLINE);
	claim_findings(screen, 1);
	claim_gaps(screen, 1);
	claim(screen, BOTTLENECK, 1, 1);
	claim(screen, COUNTERS, 1, 1);
	claim(screen, PENDING, 1, 3);
	claim(screen, tables[0], 1, 2);
	claim_findings(screen, 3);
	claim_gaps(screen, SCREEN_LINES);
	claim(screen, PENDING, 1, TABLE_ROWS);
	claim(screen, tables[0], 1, 4);
	claim(screen, SSH, 1, 1);
	claim(screen, tables[1], 2, 3);
	claim_findings(screen, SCREEN_LINES);
	claim(screen, CHART, 1, 1);
	for (const enum section *table = tables; *table != SECTION_COUNT; table++)
		claim(screen, *table, 2, 3);
	for (const enum section *table = tables; *table != SECTION_COUNT; table++)
		claim(screen, *table, 2, TABLE_ROWS);
}

void screen_write(struct printer *printer, const struct report *report,
		  struct screen_options options)
{
	struct screen screen = { report, options,
				 .blank = { .terminal_width = printer->terminal_width,
					    .breaks_words = true } };

	printer_end_line(printer);
	if (report->of_job)
		share_lines(&screen);
	else
		summary_write(printer, report, (struct summary_options){ .top = TABLE_ROWS });
	printer->breaks_words = true;
	for (enum section section = 0; section < SECTION_COUNT; section++)
		write_section(printer, &screen, section);
	write_footer(printer, &screen);
}
