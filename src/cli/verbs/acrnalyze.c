/* `longpole acrnalyze`: stand in for ACRN's acrnalyze.py. */
#include <errno.h>

#include "base/io/atomic_file.h"
#include "cli/input/read.h"
#include "cli/output_file.h"
#include "output/export/acrn_csv.h"
#include "output/text/sections.h"

enum analysis {
	CPU_USAGE = 256,
	VM_EXIT,
	IRQ
};

struct request {
	struct read_options reading;
	char *input_path;
	const char *output_name;
	VECTOR(enum analysis) analyses; /* in the order given, which is that of the output */
};

static void request_deinit(struct request *request)
{
	vector_deinit(&request->analyses);
}

static struct error *parse(int argc, char **argv, struct request *request)
{
	static const struct option options[] = {
		{ "ifile", required_argument, NULL, 'i' },
		{ "ofile", required_argument, NULL, 'o' },
		{ "frequency", required_argument, NULL, 'f' },
		{ "tsc-mhz", required_argument, NULL, 'f' },
		{ "cpu_usage", no_argument, NULL, CPU_USAGE },
		{ "vm_exit", no_argument, NULL, VM_EXIT },
		{ "irq", no_argument, NULL, IRQ },
		{ 0 },
	};
	struct error *error = NULL;

	for (int option;
	     cli_next_option(&verb_acrnalyze, argc, argv, ":i:o:f:", options, &option, &error);) {
		if (option == 'i')
			request->input_path = optarg;
		else if (option == 'o')
			request->output_name = optarg;
		else if (option == 'f')
			error = read_options_set_tsc(&request->reading, "-f", optarg);
		else
			vector_push(&request->analyses, (enum analysis)option);
	}
	if (error)
		return error;
	if (optind < argc)
		return cli_usage_error(&verb_acrnalyze,
				       "acrnalyze takes its input with -i, not as %s",
				       argv[optind]);
	if (!request->input_path || !request->output_name || !*request->output_name)
		return cli_usage_error(&verb_acrnalyze, "acrnalyze needs both -i FILE and -o NAME");
	if (!request->analyses.count)
		return cli_usage_error(&verb_acrnalyze,
				       "acrnalyze needs --cpu_usage, --vm_exit or --irq");
	return NULL;
}

static struct error *write_analysis(struct printer *printer, FILE *csv, const struct report *report,
				    enum analysis analysis)
{
	if (analysis == CPU_USAGE) {
		section_vm_shares(printer, report, SIZE_MAX);
		return acrn_csv_format.write(csv, report, cli_warn_and_destroy);
	}
	if (analysis == VM_EXIT) {
		section_vm_exits(printer, report, SIZE_MAX);
		acrn_csv_write_exits(csv, report->vms);
	} else {
		section_vm_interrupts(printer, report, SIZE_MAX);
		acrn_csv_write_interrupts(csv, report->vms);
	}
	return NULL;
}

static struct error *write_all(const struct request *request, const struct report *report)
{
	AUTO_FREE char *path = xasprintf("%s.csv", request->output_name);
	AUTO_FREE char *text = NULL;
	struct printer printer = printer_for(stdout);
	struct output_file output = { path, "-o", "the tables", .may_replace_text = true };
	struct error *error = output_file_guard(&output, (char *[]){ request->input_path, NULL });
	size_t size = 0;

	if (error)
		return error;
	FILE *csv = open_memstream(&text, &size);

	if (!csv)
		return error_from_errno(errno, "cannot write %s", path);
	section_vm_headline(&printer, report);
	vector_for_each(analysis, &request->analyses)
		error = error ?: write_analysis(&printer, csv, report, *analysis);
	fclose(csv);
	if (!error && size)
		error = atomic_file_append(path, (struct bytes){ text, size });
	return error ?: cli_flush_stdout();
}

static int acrnalyze_main(int argc, char **argv)
{
	AUTO(request_deinit)
	struct request request = { .reading = { .allows_empty = true, .wants_only_totals = true } };
	const struct report *report = NULL;
	struct error *error = parse(argc, argv, &request);

	if (error)
		return cli_finish(error);
	cli_ignore_write_signals();
	optind = 0; /* for our one operand */
	error = read_operand(&request.reading, &verb_acrnalyze, 1,
			     (char *[]){ request.input_path, NULL }, &report);
	error = error ?: acrn_csv_check(report);
	error = error ?: write_all(&request, report);
	report_destroy(report);
	return cli_finish(error);
}

const struct verb verb_acrnalyze = {
	.name = "acrnalyze",
	.summary = "stand in for ACRN's acrnalyze.py",
	.help = "Usage: longpole acrnalyze -i FILE -o NAME [-f MHZ] [--cpu_usage] [--vm_exit]\n"
		"                          [--irq]\n"
		"\n"
		"Prints the chosen reports, and appends them to NAME.csv as acrnalyze.py does.\n"
		"\n"
		"  -i, --ifile FILE     one CPU's trace, or a folder of them\n"
		"  -o, --ofile NAME     the CSV file, less its .csv\n"
		"  -f, --frequency MHZ  the TSC's frequency (default 1881.6)\n"
		"  --cpu_usage          each VM's share of the CPU\n"
		"  --vm_exit            exits by reason\n"
		"  --irq                interrupts by vector\n"
		"\n"
		"Example:\n"
		"  longpole acrnalyze -i 20240101-120000/0 -o cpu0 -f 1900 --cpu_usage\n",
	.main = acrnalyze_main,
};
