#include "counters/perf_stat/text.h"

#include <errno.h>

#include "base/encoding.h"
#include "counters/cancellation.h"
#include "counters/perf_stat/fields.h"
#include "counters/perf_stat/run.h"

struct parser {
	struct longpole_counts *counts;
	struct longpole_error *error;
	struct stat_run run;
	bool in_table;
	bool is_beside_table;
	size_t skipped_count;
	size_t first_skipped;
	size_t line;
	size_t row_end; /* the last line of the latest row, with its further metrics */
	bool line_has_end;
};

/* The message is about the line's number alone, since the job's own output may hold secrets. */
static int note(struct parser *parser, const char *kind, const char *what)
{
	if (counts_note(parser->counts, kind, "line %zu, which %s", parser->line, what))
		return fail_for_memory(parser->error);
	return 0;
}

static int note_cut(struct parser *parser)
{
	return note(parser, "cut_short", "was cut short, and is left out");
}

static int refuse(struct parser *parser, const char *cause, const char *remedy)
{
	if (!parser->line_has_end && (parser->run.count || counts_size(parser->counts)))
		return note_cut(parser);
	fail(parser->error, EINVAL, "line %zu: %s", parser->line, cause);
	return advise(parser->error, EINVAL, "%s", remedy);
}

static int refuse_names(struct parser *parser)
{
	return refuse(
		parser, "the names could be a unit and an event, or an event and a cgroup",
		"Write the row as VALUE,UNIT,EVENT,CGROUP, with empty fields for what it lacks.");
}

/* Some lines prove to be the job's only when their run ends, so the note is made last. */
static void count_skipped(struct parser *parser, size_t line)
{
	if (!parser->skipped_count++ || line < parser->first_skipped)
		parser->first_skipped = line;
}

static struct stat_row *previous_row(const struct parser *parser)
{
	return parser->run.count ? &parser->run.rows[parser->run.count - 1] : NULL;
}

/* A number and names, which the job could as well have printed. */
static bool is_bare(const struct stat_row *row)
{
	return !row->is_closed && !row->in_table && !row->time.size && !row->running.size &&
	       !is_state(row->value);
}

/* A perf that prints full rows prints no bare ones, but a pasted table may lack its title. */
static void drop_the_jobs_rows(struct parser *parser)
{
	struct stat_run *run = &parser->run;
	bool has_full = false, has_cgroups = false, is_all_bare = true;
	size_t kept = 0;

	for (size_t i = 0; i < run->count; i++) {
		const struct stat_row *row = &run->rows[i];

		has_full |= row->running.size || row->time.size;
		has_cgroups |= row->cgroup.size && !is_bare(row);
		is_all_bare &= is_bare(row);
	}
	if (!has_full && !(is_all_bare && parser->is_beside_table))
		return;
	for (size_t i = 0; i < run->count; i++) {
		const struct stat_row *row = &run->rows[i];

		/* Agents join what several versions printed for their cgroups. */
		if (!is_bare(row) ||
		    (has_cgroups && row->cgroup.size && is_known_event(row->event)))
			run->rows[kept++] = *row;
		else
			count_skipped(parser, row->line);
	}
	run->count = kept;
}

static int end_run(struct parser *parser, struct bytes elapsed)
{
	parser->in_table = false;
	drop_the_jobs_rows(parser);
	for (size_t i = 0; i < parser->run.count; i++) {
		if (parser->run.rows[i].is_doubtful) {
			parser->line = parser->run.rows[i].line;
			parser->line_has_end = true;
			return refuse_names(parser);
		}
	}
	return stat_run_end(&parser->run, elapsed, parser->counts, parser->error);
}

/* For a line with no end, which an editor leaves as well as a full disk does. */
static bool lacks_a_part(const struct stat_row *row, const struct stat_row *previous)
{
	if (row->running.size || (previous && previous->running.size))
		return true;
	if (previous && previous->cgroup.size)
		return !row->cgroup.size;
	return row->cgroup.size ? text_count_leading(row->cgroup, DIGITS)
				: !is_known_event(row->event);
}

static int add_row(struct parser *parser, struct stat_row *row)
{
	const struct stat_row *previous = previous_row(parser);
	struct stat_run *run = &parser->run;
	bool may_be_cut = !parser->line_has_end && !row->is_closed;

	if (may_be_cut && lacks_a_part(row, previous))
		return note_cut(parser);
	row->in_table = parser->in_table;
	if (previous && previous->time.size && is_bare(row)) {
		count_skipped(parser, parser->line);
		return 0;
	}
	/* Only CSV labels the rows of --summary. */
	if (text_equals(row->time, "summary") ||
	    (previous && previous->time.size && !row->time.size))
		return note(parser, "summary", "is a total of the intervals, and is left out");
	if (!array_grow(&run->rows, run->count, sizeof(*row)))
		return fail_for_memory(parser->error);
	row->line = parser->row_end = parser->line;
	run->rows[run->count++] = *row;
	if (may_be_cut && row->cgroup.size)
		return note(parser, "cut_short",
			    "has no end, so its cgroup's name may be cut short");
	return 0;
}

/* When an event has several metrics, its percentages come after the last. */
static void add_metric(struct parser *parser, const struct stat_row *metric)
{
	struct stat_row *previous = previous_row(parser);

	if (!previous || previous->running.size || metric->starts_group ||
	    parser->row_end + 1 != parser->line)
		return;
	parser->row_end = parser->line;
	if (!previous->percent.size)
		previous->percent = metric->percent;
	if (!previous->variance.size)
		previous->variance = metric->variance;
}

static int skip(struct parser *parser)
{
	const struct stat_row *previous = previous_row(parser);

	if (!parser->line_has_end && previous && previous->line + 1 == parser->line)
		return note_cut(parser);
	count_skipped(parser, parser->line);
	return 0;
}

static enum stat_line read_any_layout(struct parser *parser, char *line, size_t size,
				      struct stat_row *row)
{
	struct bytes text = { line, size };
	enum stat_line json = stat_json_read(line, size, row);

	if (json != STAT_FOREIGN)
		return json;
	enum stat_line csv = stat_csv_read(text, row);

	if (csv == STAT_ROW)
		return csv;
	enum stat_line plain = stat_plain_read(text, parser->in_table, row);

	return plain > csv ? plain : csv;
}

static int read_row(struct parser *parser, char *line, size_t size)
{
	const struct stat_row *previous = previous_row(parser);
	struct stat_row row = { 0 };
	enum stat_line kind = read_any_layout(parser, line, size, &row);

	/* Among rows as bare as itself, it cannot be passed over as the job's. */
	if (kind == STAT_UNKNOWN_NAMES && previous && !previous->running.size &&
	    !previous->is_closed && !parser->in_table)
		return parser->line_has_end
			       ? add_row(parser, &(struct stat_row){ .is_doubtful = true })
			       : refuse_names(parser);
	switch (kind) {
	case STAT_ROW:
		return add_row(parser, &row);
	case STAT_METRIC:
		add_metric(parser, &row);
		return 0;
	case STAT_GARBLED:
		return refuse(parser, "a count is mixed with other text, or has parts missing",
			      "Mend or delete the line. " STAT_ADVICE);
	case STAT_UNIT_OR_CGROUP:
		return refuse_names(parser);
	case STAT_EVENT_OR_CGROUP:
		return refuse(
			parser,
			"the separator could be part of the event's name, or come before a cgroup",
			STAT_ADVICE);
	default:
		return skip(parser);
	}
}

/* "0.15 seconds time elapsed", where -r puts "+- 0.01" after the number. */
static struct bytes seconds_in(struct bytes line)
{
	struct bytes number = { line.data, text_count_leading(line, DIGITS ".,") };

	return text_contains(line, "seconds") ? number : bytes_of("");
}

/* What perf advises when some event was not counted. */
static bool is_hint(struct bytes line)
{
	return text_starts_with(line, "Some events weren't counted.") ||
	       text_starts_with(line, "The events in group usually have to be") ||
	       text_ends_with(line, "> /proc/sys/kernel/nmi_watchdog") ||
	       text_equals(line, "perf stat ...");
}

static int read_line(struct parser *parser, char *line, size_t size)
{
	struct bytes text = text_trim((struct bytes){ line, size }, BLANKS);
	struct bytes seconds = seconds_in(text);

	if (!text.size || is_hint(text) || text_is_one_of(text, "[ ]")) /* as from jq -s */
		return 0;
	if (size > STAT_LINE_LIMIT)
		return skip(parser);
	if (text_contains(text, "# started on ")) {
		int status = end_run(parser, bytes_of(""));

		parser->is_beside_table = false;
		return status;
	}
	if (seconds.size && text_contains(text, "time elapsed"))
		return end_run(parser, seconds);
	if (seconds.size && (text_ends_with(text, "user") || text_ends_with(text, "sys")))
		return 0;
	if (text_contains(text, "Performance counter stats")) {
		const struct stat_row *previous = previous_row(parser);

		parser->is_beside_table = true;
		/* After intervals, the table is their summary. */
		int status = previous && previous->time.size ? 0 : end_run(parser, bytes_of(""));

		parser->in_table = true;
		return status;
	}
	return read_row(parser, line, size);
}

/* A mail quotes with "> ", and a spreadsheet quotes a line that it took for one cell. */
static char *unquote(char *line, size_t *size)
{
	char *end = line + *size;

	while (line[strspn(line, " ")] == '>')
		line += strspn(line, " ") + 1;
	if (*line == '"' && memchr(line + 1, '"', (size_t)(end - line - 1)) == end - 1) {
		line++;
		end--;
	}
	*size = (size_t)(end - line);
	return line;
}

/* jq spreads an object over lines, which are read as one. */
static char *end_of_line(struct parser *parser, char *line)
{
	char *start = line + strspn(line, BLANKS);

	if (!strncmp(start, "{\n", 2)) {
		char *brace = start + 1 + strcspn(start + 1, "{}");
		struct bytes object = { start, (size_t)(brace - start) };

		if (*brace == '}' && stat_json_is_perfs(object))
			for (; line < brace; line++)
				parser->line += *line == '\n';
	}
	return strchrnul(line, '\n');
}

static int read_lines(struct parser *parser, char *text)
{
	int status = 0;

	while (*text && !status) {
		char *end = end_of_line(parser, text);
		size_t size = (size_t)(end - text);
		char *line = unquote(text, &size);

		parser->line++;
		parser->line_has_end = *end;
		text = end + parser->line_has_end;
		status = read_line(parser, line, size);
	}
	status = status ?: end_run(parser, bytes_of(""));
	parser->line = parser->first_skipped;
	for (size_t i = 0; i < parser->skipped_count && !status; i++)
		status = note(parser, "skipped_lines", "is not perf stat's, and is skipped");
	return status;
}

int stat_text_parse(struct bytes text, struct longpole_counts **result,
		    struct longpole_error *error)
{
	AUTO(decoded_deinit) struct decoded decoded;
	int status = text_decode(text, &decoded);

	if (status == ENOTSUP)
		return advise(error, fail(error, status, NO_CONVERTER_CAUSE), NO_CONVERTER_REMEDY);
	AUTO_FREE char *clean = status ? NULL : stat_clean(decoded.text);
	struct parser parser = { .counts = counts_create(), .error = error };

	status = clean && parser.counts ? read_lines(&parser, clean) : fail_for_memory(error);
	if (!status && !counts_size(parser.counts))
		status =
			advise(error, fail(error, ENODATA, "no line is a count of perf stat's"),
			       "perf stat writes to standard error, or to the file named with -o.");
	free(parser.run.rows);
	if (status)
		longpole_counts_free(parser.counts);
	else
		*result = parser.counts;
	return status;
}

int longpole_parse_perf_stat(const char *text, size_t size, struct longpole_counts **result,
			     struct longpole_error *error)
{
	NO_CANCELLATION;
	int status = stat_text_parse((struct bytes){ text, size }, result, error);

	return status == ENODATA ? EINVAL : status;
}
