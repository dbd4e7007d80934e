/* Trace Event JSON. Every bar is one X event, so no importer has to guess which end is whose. */
#include <inttypes.h>

#include "output/export/format.h"
#include "output/export/timeline/bars.h"
#include "output/tables/json.h"

/*
 * Perfetto reads a double and cuts off the fraction of a nanosecond, which turns 2050.028 into
 * 2,050,027 ns and can make neighbours overlap. Such a time gets a tenth of a nanosecond more.
 */
static struct figure microseconds(int64_t ns)
{
	struct figure figure = format_decimal(ns, 3);

	if ((double)ns / MICROSECOND * MICROSECOND < (double)ns)
		snprintf(figure.text, sizeof(figure.text), "%" PRId64 ".%03" PRId64 "1",
			 ns / MICROSECOND, ns % MICROSECOND);
	return figure;
}

static void write_name(FILE *out, const char *what, uint32_t pid, uint32_t tid, struct bytes name)
{
	fprintf(out,
		"{\"ph\":\"M\",\"pid\":%u,\"tid\":%u,\"name\":\"%s_name\",\"args\":{\"name\":", pid,
		tid, what);
	json_write_string(out, name);
	fputs("}},\n", out);
}

static void write_point(FILE *out, const struct bars *bars, const struct point *point)
{
	fprintf(out, "{\"ph\":\"C\",\"pid\":%u,\"ts\":%s,\"name\":", pid_of(0),
		microseconds(point->time_ns).text);
	json_write_string(out, strings_get(&bars->curves, point->curve));
	fputs(",\"args\":{\"value\":", out);
	json_write_cell(out, point->value);
	fputs("}},\n", out);
}

static void write_bar(FILE *out, const struct bars *bars, const struct bar *bar,
		      struct caption *caption)
{
	caption_fill(caption, bars, bar);
	fprintf(out,
		"{\"ph\":\"X\",\"pid\":%u,\"tid\":%u,\"ts\":%s,\"dur\":%s,\"cat\":\"%s\",\"name\":",
		pid_of(bars->lanes.items[bar->lane].group), tid_of(bars, bar->lane),
		microseconds(bar->start_ns).text, microseconds(bar->end_ns - bar->start_ns).text,
		buffer_string(&caption->category));
	json_write_string(out, buffer_bytes(&caption->name));
	fputs(",\"args\":{", out);
	vector_for_each(detail, &caption->details) {
		fputs(detail == caption->details.items ? "" : ",", out);
		json_write_string(out, detail->key);
		fputs(":", out);
		json_write_cell(out, detail->value);
	}
	fputs("}}", out);
}

static struct error *write_trace_json(FILE *out, const struct report *report, warning_sink *warn)
{
	AUTO(bars_deinit) struct bars bars;
	AUTO(caption_deinit) struct caption caption = { 0 };

	bars_init(&bars, report);
	fputs("{\"traceEvents\":[\n", out);
	for (uint32_t i = 0; i < bars.groups.count; i++)
		write_name(out, "process", pid_of(i), pid_of(i),
			   strings_get(&bars.names, bars.groups.items[i]));
	for (uint32_t i = 0; i < bars.lanes.count; i++)
		write_name(out, "thread", pid_of(bars.lanes.items[i].group), tid_of(&bars, i),
			   strings_get(&bars.names, bars.lanes.items[i].name));
	vector_for_each(point, &bars.points)
		write_point(out, &bars, point);
	for (size_t i = 0; i < bars.all.count; i++) {
		fputs(i ? ",\n" : "", out);
		write_bar(out, &bars, &bars.all.items[bars.order[i]], &caption);
	}
	fputs("\n]", out);
	if (is_known(report->job.start_unix_ns)) /* as clang names it */
		fprintf(out, ",\"beginningOfTime\":%s",
			microseconds(report->job.start_unix_ns).text);
	fputs("}\n", out);
	return NULL;
}

const struct export_format trace_json_format = {
	.name = "trace-json",
	.help = "processes, spans, counters and the critical path, as Trace Events",
	.write = write_trace_json,
};
