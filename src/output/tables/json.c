#include "output/tables/json.h"

#include <inttypes.h>

struct field {
	const char *name;
	struct cell cell;
};

#define FIELDS(...) ((const struct field[]){ __VA_ARGS__, { NULL, { CELL_NULL } } })

struct figure json_escape(uint32_t character)
{
	struct figure escape = { { '\\', (char)character } };

	if (character != '"' && character != '\\')
		snprintf(escape.text, sizeof(escape.text), "\\u%04" PRIx32,
			 character == TEXT_INVALID ? 0xfffd : character);
	return escape;
}

void json_write_string(FILE *out, struct bytes text)
{
	putc_unlocked('"', out);
	while (text.size) {
		const char *start = text.data;
		uint32_t character = text_take_character(&text);

		if (json_must_escape(character))
			fputs(json_escape(character).text, out);
		else
			while (start < text.data)
				putc_unlocked(*start++, out);
	}
	putc_unlocked('"', out);
}

static void write_list(FILE *out, struct bytes list)
{
	struct bytes item;

	putc_unlocked('[', out);
	for (const char *comma = ""; text_take_item(&list, &item); comma = ", ") {
		fputs(comma, out);
		json_write_string(out, item);
	}
	putc_unlocked(']', out);
}

void json_write_cell(FILE *out, struct cell cell)
{
	switch (cell.type) {
	case CELL_NULL:
		fputs("null", out);
		break;
	case CELL_NUMBER:
		fputs(format_decimal(cell.number, cell.decimals).text, out);
		break;
	case CELL_BOOLEAN:
		fputs(cell.number ? "true" : "false", out);
		break;
	case CELL_TEXT:
		json_write_string(out, cell.text);
		break;
	case CELL_TEXT_LIST:
		write_list(out, cell.text);
		break;
	}
}

static void write_field(FILE *out, bool is_first, const char *name, struct cell cell)
{
	fputs(is_first ? "{\"" : ", \"", out);
	fputs(name, out);
	fputs("\": ", out);
	json_write_cell(out, cell);
}

static void begin_object(FILE *out, const char *name, const struct field *fields)
{
	fprintf(out, ",\n  \"%s\": ", name);
	for (const struct field *field = fields; field->name; field++)
		write_field(out, field == fields, field->name, field->cell);
}

static void write_object(FILE *out, const char *name, const struct field *fields)
{
	begin_object(out, name, fields);
	fputs("}", out);
}

void json_begin(FILE *out)
{
	fprintf(out, "{\n  \"schema\": %d", JSON_REPORT_SCHEMA);
}

void json_end(FILE *out)
{
	fputs("\n}\n", out);
}

void json_write_member(FILE *out, const char *name, struct cell cell)
{
	fprintf(out, ",\n  \"%s\": ", name);
	json_write_cell(out, cell);
}

static void write_cells(FILE *out, const char *const *columns, const struct cell *cells)
{
	for (int i = 0; columns[i]; i++)
		write_field(out, !i, columns[i], cells[i]);
	fputs("}", out);
}

void json_write_row(FILE *out, const char *name, const char *const *columns,
		    const struct cell *cells)
{
	fprintf(out, ",\n  \"%s\": ", name);
	write_cells(out, columns, cells);
}

static void add_to_list(struct row_sink *sink, const struct cell *cells)
{
	struct json_list *list = CONTAINER_OF(sink, struct json_list, sink);

	fputs(list->has_rows ? ",\n    " : "\n    ", list->out);
	list->has_rows = true;
	write_cells(list->out, list->columns, cells);
}

void json_list_begin(struct json_list *list, FILE *out, const char *name,
		     const char *const *columns)
{
	*list = (struct json_list){ { add_to_list }, out, columns };
	fprintf(out, ",\n  \"%s\": [", name);
}

void json_list_end(struct json_list *list)
{
	fputs(list->has_rows ? "\n  ]" : "]", list->out);
}

static void write_table(FILE *out, const struct report *report, const struct table *table)
{
	struct json_list list;

	json_list_begin(&list, out, table->name, table->columns);
	table_write_rows(table, report, &list.sink);
	json_list_end(&list);
}

static void write_job(FILE *out, const struct report *report)
{
	const struct job_facts *job = &report->job;
	const struct totals totals = report_totals(report);
	AUTO(buffer_deinit) struct buffer sources = { 0 };

	for (int i = 0; i < CAPTURE_SOURCE_COUNT; i++)
		if (job->sources & 1 << i)
			buffer_printf(&sources, "%s%c", capture_source_name(i), '\0');
	write_object(
		out, "job",
		FIELDS({ "argv", cell_list(report, job->argv) },
		       { "exit_code", cell_number(status_exit_code(job->status)) },
		       { "signal", cell_number(status_signal(job->status)) },
		       { "wall_ns", cell_number(job->wall_ns) },
		       { "cpu_ns", cell_number(totals_whole_cpu_ns(totals)) },
		       { "remote_cpu_ns", cell_number(totals.remote_cpu_ns) },
		       { "daemon_cpu_ns", cell_number(totals.daemon_cpu_ns) },
		       { "complete", cell_boolean(job->is_complete) },
		       { "capture", { CELL_TEXT_LIST, .text = buffer_bytes(&sources) } },
		       { "cores", cell_number(job->cores) },
		       { "runqueue_ns", cell_number(totals.runqueue_ns) },
		       { "reaped_cpu_ns", cell_number(totals.reaped_cpu_ns) },
		       { "unattributed_cpu_ns", cell_number(totals.unattributed_cpu_ns) },
		       { "uncertain_cpu_ns", cell_number(totals.uncertain_cpu_ns) },
		       { "recorder_cpu_ns", cell_number(job->recorder_cpu_ns) },
		       { "recorder_peak_rss_bytes", cell_number(job->recorder_peak_rss_bytes) },
		       { "peak_rss_bytes",
			 cell_number(report->of_job ? report->of_job->resources.peak_rss_bytes
						    : UNKNOWN) },
		       { "throttled_ns",
			 cell_number(report->of_job ? report->of_job->machine.throttled_ns
						    : UNKNOWN) }));
}

static void write_selection(FILE *out, const struct report *report)
{
	const struct part_facts *part = &report->part;

	if (!report_is_narrowed(report)) {
		fputs(",\n  \"selection\": null", out);
		return;
	}
	write_object(out, "selection",
		     FIELDS({ "tasks", cell_list(report, part->tasks) },
			    { "hosts", cell_list(report, part->hosts) },
			    { "start_ns", cell_number(part->start_ns) },
			    { "whole_wall_ns", cell_number(part->whole_wall_ns) }));
}

static void write_bottleneck(FILE *out, const struct report *report)
{
	const struct bottleneck *it = report->of_job ? &report->of_job->overview.bottleneck : NULL;

	if (!it || it->kind == BOTTLENECK_UNKNOWN) {
		fputs(",\n  \"bottleneck\": null", out);
		return;
	}
	write_object(out, "bottleneck",
		     FIELDS({ "kind", cell_string(bottleneck_kind_name(it->kind)) },
			    { "path_ns", cell_number(it->path_ns) },
			    { "subject", cell_text(report, it->subject) },
			    { "scheduler", cell_text(report, it->scheduler) },
			    { "slots", cell_number(it->slots) },
			    { "more_slots", cell_number(it->more_slots) },
			    { "with_more_slots_ns", cell_number(it->with_more_slots_ns) },
			    { "more_cores", cell_number(it->more_cores) },
			    { "slots_for_more_cores", cell_number(it->slots_for_more_cores) },
			    { "with_more_cores_ns", cell_number(it->with_more_cores_ns) },
			    { "least_ns", cell_number(it->least_ns) }));
}

static void write_forks(FILE *out, const struct forks *forks)
{
	write_object(out, "forks",
		     FIELDS({ "count", cell_number(forks->count) },
			    { "timed", cell_number(forks->latencies.total) },
			    { "overflow", cell_number(forks->latencies.overflow) },
			    { "total_ns", cell_number(forks->total_ns) },
			    { "p50_ns", cell_number(forks_percentile_ns(forks, 50)) },
			    { "p99_ns", cell_number(forks_percentile_ns(forks, 99)) },
			    { "max_ns", cell_number(forks_percentile_ns(forks, 100)) },
			    { "per_second_at_p99", cell_number(forks_rate_at_p99(forks)) },
			    { "parent", cell_id(forks->parent) },
			    { "parent_boot_faults", cell_number(forks->parent_boot_faults) },
			    { "parent_faults", cell_number(forks->parent_faults) },
			    { "child_count", cell_number(forks->child_count) },
			    { "child_faults", cell_number(forks->child_faults) },
			    { "parent_faults_per_child",
			      cell_number(forks_per_child(forks, forks->parent_faults)) },
			    { "child_faults_per_child",
			      cell_number(forks_per_child(forks, forks->child_faults)) },
			    { "parent_fault_ns", cell_number(forks->parent_fault_ns) },
			    { "child_fault_ns", cell_number(forks->child_fault_ns) },
			    { "fault_waste_ns", cell_number(forks->fault_waste_ns) },
			    { "total_waste_ns", cell_number(forks->total_waste_ns) },
			    { "cpu_waste_ns", cell_number(forks->cpu_waste_ns) },
			    { "parent_fork_faults", cell_number(forks->caused.parent) },
			    { "child_fork_faults", cell_number(forks->caused.child) }));
}

static void write_playbook(FILE *out, const struct playbook *playbook)
{
	if (!playbook || !playbook->parts) {
		fputs(",\n  \"playbook\": null", out);
		return;
	}
	write_object(out, "playbook",
		     FIELDS({ "startup_ns", cell_number(playbook->startup_ns) },
			    { "controller_cpu_ns", cell_number(playbook->controller_cpu_ns) },
			    { "worker_cpu_ns", cell_number(playbook->worker_cpu_ns) },
			    { "command_cpu_ns", cell_number(playbook->command_cpu_ns) },
			    { "shared_cpu_ns", cell_number(playbook->shared_cpu_ns) },
			    { "fork_ns", cell_number(playbook->fork_ns) },
			    { "task_ns", cell_number(playbook->task_ns) },
			    { "slot_wait_ns", cell_number(playbook->slot_wait_ns) },
			    { "host_wait_ns", cell_number(playbook->host_wait_ns) },
			    { "blocked_ns", cell_number(playbook->blocked_ns) },
			    { "runqueue_ns", cell_number(playbook->runqueue_ns) }));
}

static void write_profile(FILE *out, const struct report *report)
{
	const struct hotspots *hotspots = report->hotspots;

	if (!report->profile || !report->profile->sampled.count) {
		fputs(",\n  \"profile\": null", out);
		return;
	}
	begin_object(
		out, "profile",
		FIELDS({ "samples", cell_number(report->profile->sample_count) },
		       { "complete_stacks", cell_number(report->profile->complete_count) },
		       { "sampled_cpu_ns", cell_number(hotspots->sampled_cpu_ns) },
		       { "unsampled_cpu_ns", cell_number(hotspots->unsampled_cpu_ns) },
		       { "unsampled_processes", cell_number(hotspots->missed_count) },
		       { "unsampled_processes_cpu_ns", cell_number(hotspots->missed_cpu_ns) }));
	write_table(out, report, &sampled_events_table);
	fputs("}", out);
}

void json_write_report(FILE *out, const struct report *report)
{
	json_begin(out);
	write_object(out, "source",
		     FIELDS({ "format", cell_string(report->format) },
			    { "start_unix_ns", cell_number(report->job.start_unix_ns) }));
	write_selection(out, report);
	write_job(out, report);
	write_bottleneck(out, report);
	if (report->of_job)
		write_forks(out, &report->of_job->forks);
	else
		fputs(",\n  \"forks\": null", out);
	write_playbook(out, report->of_job ? &report->of_job->playbook : NULL);
	write_profile(out, report);
	for (const struct table *const *table = report_tables; *table; table++)
		write_table(out, report, *table);
	json_end(out);
}
