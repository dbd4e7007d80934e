/* A comparison as one JSON object. */
#include <inttypes.h>

#include "output/diff/diff.h"
#include "output/tables/json.h"

#define SCHEMA_VERSION 1

/* These write a member that is not the first of its object. Empty text is null. */
static void put_text(FILE *out, const char *name, struct bytes text)
{
	fprintf(out, ", \"%s\": ", name);
	if (text.size)
		json_write_string(out, text);
	else
		fputs("null", out);
}

static void put_number(FILE *out, const char *name, int64_t number, bool is_present)
{
	fprintf(out, is_present ? ", \"%s\": %" PRId64 : ", \"%s\": null", name, number);
}

static void write_change(FILE *out, const struct change *change)
{
	static const char *const range_names[SIDE_COUNT] = { "old_range", "new_range" };
	int64_t old = change->sides[SIDE_OLD].median;

	fprintf(out, "{\"noise\": %s", change->is_noise ? "true" : "false");
	for (enum side side = 0; side < SIDE_COUNT; side++)
		put_number(out, side_name(side), change->sides[side].median,
			   is_known(change->sides[side].median));
	put_number(out, "change", change_size(change), change_is_known(change));
	fprintf(out, change_is_known(change) && old ? ", \"percent\": %.2f" : ", \"percent\": null",
		100 * ratio(change_size(change), old));
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const struct spread *spread = &change->sides[side];

		if (is_known(spread->low))
			fprintf(out, ", \"%s\": [%" PRId64 ", %" PRId64 "]", range_names[side],
				spread->low, spread->high);
	}
	fputc('}', out);
}

static void write_row(FILE *out, const struct diff *diff, const struct diff_row *row,
		      bool is_folded)
{
	static const char *const kinds[ENTRY_KIND_COUNT] = { "span", "command", "function",
							     "counter" };
	static const char *const presences[] = { "both", "added", "removed" };
	static const char *const measures[ENTRY_KIND_COUNT][MEASURE_COUNT] = {
		[ENTRY_SPAN] = { "wall_ns", "cpu_ns", "process_count", "critical_ns", "count" },
		[ENTRY_COMMAND] = { "wall_ns", "cpu_ns", "process_count", "critical_ns", "count" },
		[ENTRY_FUNCTION] = { [MEASURE_CPU] = "cpu_ns",
				     [MEASURE_TIMES] = "samples",
				     "period",
				     "millionths" },
		[ENTRY_COUNTER] = { [MEASURE_EVENTS] = "value" },
	};
	const struct entry_key *key = &row->entry.key;

	fprintf(out, "{\"kind\": \"%s\"",
		key->kind == ENTRY_SPAN ? span_kind_name(key->span_kind) : kinds[key->kind]);
	put_text(out, "name",
		 diff_string(diff, known_tasks_plain_name(&diff->set->tasks, key->name)));
	if (key->kind == ENTRY_SPAN || key->kind == ENTRY_COMMAND)
		put_text(out, "label", diff_string(diff, key->name));
	if (key->kind == ENTRY_COUNTER) {
		put_text(out, "cgroup", diff_string(diff, key->qualifier));
		put_text(out, "unit", diff_string(diff, row->entry.family));
	} else if (key->kind != ENTRY_FUNCTION) {
		put_text(out, "host", diff_string(diff, key->qualifier));
		put_text(out, "presence", bytes_of(presences[row->presence]));
	}
	if (is_folded) {
		put_text(out, "cause", diff_string(diff, row->cause));
		put_number(out, "members", row->member_count, true);
	}
	put_number(out, "effect", row->effect, true);
	for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
		if (!measures[key->kind][measure])
			continue;
		fprintf(out, ", \"%s\": ", measures[key->kind][measure]);
		write_change(out, &row->changes[measure]);
	}
	fputc('}', out);
}

static void start_list(FILE *out, const char *name)
{
	fprintf(out, ",\n  \"%s\": [", name);
}

static void start_item(FILE *out, bool is_first)
{
	fputs(is_first ? "\n    " : ",\n    ", out);
}

static void end_list(FILE *out, size_t count)
{
	fputs(count ? "\n  ]" : "]", out);
}

static void write_rows(FILE *out, const struct diff *diff, const char *name, const row_list *rows)
{
	start_list(out, name);
	vector_for_each(row, rows) {
		start_item(out, row == rows->items);
		write_row(out, diff, row, rows == &diff->changes);
	}
	end_list(out, rows->count);
}

static const char *const total_names[TOTAL_COUNT] = { "wall_ns",	  "cpu_ns",
						      "process_count",	  "path_running_ns",
						      "path_runnable_ns", "path_blocked_ns" };

static void write_runs(FILE *out, const struct diff *diff)
{
	start_list(out, "runs");
	vector_for_each(run, &diff->set->runs) {
		start_item(out, run == diff->set->runs.items);
		fprintf(out, "{\"side\": \"%s\"", side_name(run->side));
		put_text(out, "path", diff_string(diff, run->path));
		put_text(out, "format", diff_string(diff, run->format));
		put_text(out, "flaw", diff_string(diff, run->flaw));
		put_text(out, "sampled", diff_string(diff, run->sampled));
		for (enum total total = 0; total < METRIC_COUNT; total++)
			put_number(out, total_names[total], run->totals[total],
				   is_known(run->totals[total]));
		put_number(out, "step_count", run->steps.count, is_known(run->steps.count));
		fputc('}', out);
	}
	end_list(out, diff->set->runs.count);
}

static void write_triggers(FILE *out, const struct diff *diff, const struct side_triggers *side)
{
	if (!side->run || !is_known(side->run->steps.unexplained_count)) {
		fputs("null", out);
		return;
	}
	fputs("{\"run\": ", out);
	json_write_string(out, diff_string(diff, side->run->path));
	put_number(out, "unexplained_count", side->run->steps.unexplained_count, true);
	fputs(", \"triggers\": [", out);
	vector_for_each(row, &side->rows) {
		fprintf(out, "%s\n      {\"kind\": \"%s\"", row == side->rows.items ? "" : ",",
			row->trigger.is_rewritten ? "rewritten" : "changed");
		put_text(out, "path", diff_string(diff, row->trigger.path));
		put_number(out, "reader_count", row->trigger.reader_count, true);
		put_number(out, "follower_count", row->trigger.follower_count, true);
		fputc('}', out);
	}
	fputs("]}", out);
}

static void write_steps(FILE *out, const struct diff *diff)
{
	fputs(",\n  \"steps\": {\n    \"count\": ", out);
	write_change(out, &diff->steps.count);
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		fprintf(out, ",\n    \"%s\": ", side_name(side));
		write_triggers(out, diff, &diff->steps.sides[side]);
	}
	fputs("\n  }", out);
}

static void write_verdict(FILE *out, const struct diff *diff)
{
	static const char *const results[] = { "", "passed", "failed", "refused" };

	fputs(",\n  \"verdict\": ", out);
	if (diff->verdict == VERDICT_NONE) {
		fputs("null", out);
		return;
	}
	fprintf(out, "{\"result\": \"%s\", \"limit_percent\": %s", results[diff->verdict],
		format_decimal(diff->options.limit_millionths, 4).text);
	put_text(out, "reason", bytes_of(diff->refusal ?: ""));
	fputc('}', out);
}

static void write_caveats(FILE *out, const struct diff *diff)
{
	const gap_list *gaps = &diff->set->gaps;

	start_list(out, "notes");
	vector_for_each(note, &diff->notes) {
		start_item(out, note == diff->notes.items);
		json_write_string(out, bytes_of(*note));
	}
	end_list(out, diff->notes.count);
	start_list(out, "gaps");
	vector_for_each(gap, gaps) {
		start_item(out, gap == gaps->items);
		fputs("{\"kind\": ", out);
		json_write_string(out, bytes_of(gap->kind));
		put_number(out, "count", gap->count, is_known(gap->count));
		put_text(out, "message", bytes_of(gap->message));
		fputc('}', out);
	}
	end_list(out, gaps->count);
}

void diff_write_json(FILE *out, const struct diff *diff)
{
	fprintf(out, "{\n  \"schema\": %d,\n  \"metric\": \"%s\"", SCHEMA_VERSION,
		metric_name(diff->options.metric));
	write_verdict(out, diff);
	fputs(",\n  \"totals\": {", out);
	for (enum total total = 0; total < TOTAL_COUNT; total++) {
		start_item(out, !total);
		fprintf(out, "\"%s\": ", total_names[total]);
		write_change(out, &diff->totals[total]);
	}
	fputs("\n  }", out);
	write_steps(out, diff);
	write_runs(out, diff);
	write_rows(out, diff, "changes", &diff->changes);
	write_rows(out, diff, "spans", &diff->spans);
	write_rows(out, diff, "tests", &diff->tests);
	write_rows(out, diff, "commands", &diff->commands);
	write_rows(out, diff, "functions", &diff->functions);
	write_rows(out, diff, "counters", &diff->counters);
	write_caveats(out, diff);
	fputs("\n}\n", out);
}
