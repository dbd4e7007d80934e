/* `longpole report`: explain a recording, as text, a web page, JSON or CSV. */
#include "cli/input/read.h"
#include "cli/output_file.h"
#include "output/html/html.h"
#include "output/tables/csv.h"
#include "output/tables/json.h"
#include "output/text/screen.h"
#include "output/text/summary.h"

struct request {
	struct read_options *reading;
	bool wants_summary;
	bool wants_json;
	const struct table *csv_table;
	const char *html_path;
	int top;
};

static char *list_tables(void)
{
	struct buffer names = { 0 };

	for (const struct table *const *table = report_tables; *table; table++)
		buffer_printf(&names, "%s%s", names.size ? ", " : "", (*table)->name);
	return buffer_detach(&names);
}

static struct error *parse_table(const char *name, const struct table **result)
{
	*result = table_named(name);
	if (*result)
		return NULL;
	AUTO_FREE char *names = list_tables();

	return error_advise(error_create(ERROR_USAGE, "there is no table \"%s\"", name),
			    "--csv takes one of: %s.", names);
}

static struct error *parse(int argc, char **argv, struct request *request)
{
	enum {
		JSON = 256,
		CSV,
		HTML,
		SUMMARY,
		TOP
	};
	static const struct option options[] = {
		{ "json", no_argument, NULL, JSON },
		{ "csv", required_argument, NULL, CSV },
		{ "html", required_argument, NULL, HTML },
		{ "summary", no_argument, NULL, SUMMARY },
		{ "top", required_argument, NULL, TOP },
		NARROW_OPTIONS,
		READ_OPTIONS,
		{ 0 },
	};
	struct error *error = NULL;

	for (int option;
	     cli_next_option(&verb_report, argc, argv, ":", options, &option, &error);) {
		if (option >= OPTION_SYMBOLS)
			error = read_options_apply(request->reading, option);
		else if (option == JSON)
			request->wants_json = true;
		else if (option == SUMMARY)
			request->wants_summary = true;
		else if (option == CSV)
			error = parse_table(optarg, &request->csv_table);
		else if (option == HTML)
			request->html_path = optarg;
		else
			error = cli_parse_top(&verb_report, optarg, &request->top);
	}
	if (!error && request->wants_json && request->csv_table)
		error = cli_usage_error(&verb_report, "--json and --csv cannot be used together");
	if (!error && request->wants_summary &&
	    (request->wants_json || request->csv_table || request->html_path))
		error = cli_usage_error(&verb_report,
					"--summary cannot be used with --json, --csv or --html");
	request->reading->wants_only_totals = !request->html_path;
	if (error || !request->html_path)
		return error;
	if (request->wants_json || request->csv_table)
		return cli_usage_error(&verb_report, "--html cannot be used with --json or --csv");
	return html_file_check(request->html_path, operands_of(argv));
}

static int report_main(int argc, char **argv)
{
	AUTO(read_options_deinit) struct read_options reading = { 0 };
	struct request request = { &reading, .top = 15 };
	struct printer printer = printer_for(stdout);
	const struct report *report = NULL;
	struct error *error = parse(argc, argv, &request)
				      ?: read_operand(&reading, &verb_report, argc, argv, &report);

	if (error)
		return cli_finish(error);
	if (request.html_path)
		error = output_file_write(request.html_path, html_write, report);
	else if (request.wants_json)
		json_write_report(stdout, report);
	else if (request.csv_table)
		csv_write_table(stdout, report, request.csv_table);
	else if (request.wants_summary)
		screen_write(&printer, report, (struct screen_options){ 0 });
	else
		summary_write(&printer, report,
			      (struct summary_options){ request.top, .is_in_full = true });
	error = error ?: cli_flush_stdout();
	report_destroy(report);
	return cli_finish(error);
}

static void print_more_help(void)
{
	struct printer printer = { stdout };
	AUTO_FREE char *names = list_tables();

	print_text(&printer, STYLE_PLAIN, "  --csv TABLE  ");
	print_paragraph(&printer, STYLE_PLAIN, "one list of the JSON report: %s", names);
	fputs("  --html FILE  one page with a timeline and a flame graph, which works offline\n"
	      "  --top N      rows in each table of the text report (default 15)\n"
	      "\n" NARROW_HELP "\n" READ_HELP "\n"
	      "Example:\n"
	      "  longpole report --csv processes > processes.csv\n",
	      stdout);
}

const struct verb verb_report = {
	.name = "report",
	.summary = "explain a recording, as text, a web page, JSON or CSV",
	.help = "Usage: longpole report [--summary | --json | --csv TABLE | --html FILE]\n"
		"                       [--task NAME] [--host NAME] [--top N] [FILE|DIR...]\n"
		"\n"
		"Explains a recording (default longpole.data; - is standard input). An agent's\n"
		"folder, or several recordings of samples and counts, are merged. A build's\n"
		"folder stands for its -ftime-trace files, or else for its .ninja_log.\n"
		"\n"
		"  --summary    only the one screen that `longpole run` printed\n"
		"  --json       everything, as one JSON object\n",
	.print_more_help = print_more_help,
	.main = report_main,
};
