/* `longpole forks`: turn a program's own fork timings into statistics. */
#include "base/encoding.h"
#include "base/io/input.h"
#include "capture/machine/fault_costs.h"
#include "cli/cli.h"
#include "output/export/hdr.h"
#include "output/text/sections.h"

#define LONGEST_LINE 255

struct figures {
	struct forks forks;
	int64_t wall_ns;
	int64_t cpu_ns;
};

static int64_t *figure_named(struct figures *figures, struct bytes name)
{
	static const char *const names[] = { "wall_ns", "cpu_ns", "parent_boot_faults",
					     "parent_faults", "child_faults" };
	int64_t *places[] = { &figures->wall_ns, &figures->cpu_ns,
			      &figures->forks.parent_boot_faults, &figures->forks.parent_faults,
			      &figures->forks.child_faults };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (text_equals(name, names[i]))
			return places[i];
	return NULL;
}

/* False if it is malformed. */
static bool add_line(struct figures *figures, struct bytes line)
{
	struct bytes name = text_take_word(&line);
	int64_t number = text_to_number(text_take_word(&line));
	int64_t *figure = figure_named(figures, name);

	if (!name.size)
		return true;
	if (!is_known(number) || text_take_word(&line).size ||
	    (!figure && !text_equals(name, "fork_ns")))
		return false;
	if (figure)
		*figure = number;
	else
		forks_record(&figures->forks, number, UNKNOWN);
	return true;
}

static struct error *read_lines(struct input *input, struct figures *figures)
{
	struct bytes unread;
	struct error *error;

	for (int64_t number = 1;
	     !(error = input_peek(input, LONGEST_LINE + 2, &unread)) && unread.size; number++) {
		struct bytes rest = unread, line = text_take_line(&rest);

		if (line.size > LONGEST_LINE || !add_line(figures, text_without_bom(line)))
			return error_advise(
				error_create(ERROR_FORMAT,
					     "standard input, line %s: \"%.*s\" is not "
					     "a known name and a whole number",
					     format_count(number).text,
					     (int)min64((int64_t)line.size, LONGEST_LINE),
					     line.data),
				"See `longpole forks --help`.");
		input_skip(input, unread.size - rest.size);
	}
	return error;
}

static struct error *read_figures(struct figures *figures)
{
	struct input *input = NULL;
	struct error *error = input_create(STDIN_FILENO, "standard input", &input)
		?: input_decode_text(input) ?: read_lines(input, figures);

	input_destroy(input);
	return error;
}

static void write_statistics(struct figures *figures)
{
	struct fault_costs costs = fault_costs_get(NULL);
	struct forks *forks = &figures->forks;
	struct printer printer = printer_for(stdout);

	forks->count = forks->child_count = forks->latencies.total;
	forks->parent_fault_ns = costs.parent_ns;
	forks->child_fault_ns = costs.child_ns;
	forks_estimate_from_totals(forks, figures->cpu_ns, figures->wall_ns);
	print_left(&printer, STYLE_BOLD, HEADING_WIDTH, bytes_of("After boot"));
	print_paragraph(&printer, STYLE_PLAIN, "%s wall, %s CPU, %s %s.",
			format_duration(figures->wall_ns).text,
			format_duration(figures->cpu_ns).text, format_count(forks->count).text,
			plural(forks->count, "fork", "forks"));
	section_forks(&printer, forks, "the parent", figures->cpu_ns, figures->wall_ns);
	printer_end_line(&printer);
	print_paragraph(&printer, STYLE_BOLD, "Fork latency in milliseconds");
	hdr_write_percentiles(stdout, &forks->latencies);
}

static int forks_main(int argc, char **argv)
{
	struct figures figures = { .wall_ns = UNKNOWN, .cpu_ns = UNKNOWN };

	forks_init(&figures.forks);
	figures.forks.total_ns = 0;
	struct error *error = cli_expect_nothing(&verb_forks, argc, argv) ?: read_figures(&figures);

	if (!error)
		write_statistics(&figures);
	forks_deinit(&figures.forks);
	return cli_finish(error ?: cli_flush_stdout());
}

const struct verb verb_forks = {
	.name = "forks",
	.summary = "turn a program's own fork timings into statistics",
	.help = "Usage: longpole forks < FIGURES\n"
		"\n"
		"Prints fork statistics and a percentile table, for a program that timed its own\n"
		"forks. Each line of input is a name and a whole number. Any may be left out.\n"
		"\n"
		"  fork_ns             the latency of one fork; a line for each\n"
		"  wall_ns, cpu_ns     of the run, after the parent's boot\n"
		"  parent_boot_faults  the parent's page faults during its boot\n"
		"  parent_faults       and after it\n"
		"  child_faults        those of its forks, if possible only until they exec\n"
		"\n"
		"Example:\n"
		"  printf 'fork_ns %s\\n' 410000 385000 2900000 | longpole forks\n",
	.main = forks_main,
};
