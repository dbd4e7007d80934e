/* The tables of a playbook, and what Ansible itself cost. */
#include "analysis/ansible/in_force.h"
#include "output/text/sections.h"

static const char *largest_cost(const struct playbook *playbook)
{
	const struct {
		const char *name;
		int64_t ns;
	} costs[] = {
		{ "the controller's CPU",
		  playbook->controller_cpu_ns - known_or(playbook->fork_ns, 0) },
		{ "forking", playbook->fork_ns },
		{ "the workers' CPU", playbook->worker_cpu_ns },
		{ "the commands' CPU", playbook->command_cpu_ns },
		{ "shared CPU", playbook->shared_cpu_ns },
		{ "waiting for a core", playbook->runqueue_ns },
		{ "the blocked time", playbook->blocked_ns },
	};
	size_t largest = 0;

	for (size_t i = 1; i < ARRAY_SIZE(costs); i++)
		if (costs[i].ns > costs[largest].ns)
			largest = i;
	return costs[largest].name;
}

static void write_costs(struct printer *printer, const struct report *report)
{
	const struct playbook *playbook = &report->of_job->playbook;
	int64_t host_count = (int64_t)report->groups->by[BY_HOST].count;

	printer_start_section(printer, "Ansible");
	if (report_is_narrowed(report))
		print_paragraph(
			printer, STYLE_PLAIN,
			"CPU: %s in workers, %s in their commands. Tasks waited %s for a core.",
			format_duration(playbook->worker_cpu_ns).text,
			format_duration(playbook->command_cpu_ns).text,
			format_duration(playbook->runqueue_ns).text);
	else
		print_paragraph(printer, STYLE_PLAIN,
				"Start-up took %s. CPU: %s in the controller (%s of it forking), "
				"%s in workers, %s in their commands, %s shared. "
				"Tasks waited %s for a core, and were blocked for %s on their "
				"hosts. The largest of these is %s.",
				format_duration(playbook->startup_ns).text,
				format_duration(playbook->controller_cpu_ns).text,
				format_duration(playbook->fork_ns).text,
				format_duration(playbook->worker_cpu_ns).text,
				format_duration(playbook->command_cpu_ns).text,
				format_duration(playbook->shared_cpu_ns).text,
				format_duration(playbook->runqueue_ns).text,
				format_duration(playbook->blocked_ns).text, largest_cost(playbook));
	if (host_count < 2 || !is_known(playbook->slot_wait_ns))
		return;
	printer_move_to(printer, HEADING_WIDTH);
	print_paragraph(printer, STYLE_PLAIN,
			"The average host spent %s in tasks, %s waiting for a fork and %s waiting "
			"for other hosts.",
			format_duration(playbook->task_ns / host_count).text,
			format_duration(playbook->slot_wait_ns / host_count).text,
			format_duration(playbook->host_wait_ns / host_count).text);
}

static void write_settings(struct printer *printer, const struct report *report)
{
	setting_list settings = settings_in_force(report->spans, report->tree->strings);
	AUTO(buffer_deinit) struct buffer text = { 0 };

	vector_for_each(row, &settings) {
		if (!strcmp(row->name, setting_key(SETTING_CAN_PIPELINE)))
			continue;
		buffer_printf(&text, "%s%s=%.*s", text.size ? ", " : "", row->name,
			      BYTES(strings_get(&report->strings, row->value)));
		if (!row->is_everywhere)
			buffer_printf(&text, " (%s %s%s)", format_count(row->count).text,
				      row->is_of_play ? "play" : "run",
				      plural(row->count, "", "s"));
	}
	vector_deinit(&settings);
	if (!text.size)
		return;
	printer_start_section(printer, "Settings");
	print_paragraph(printer, STYLE_PLAIN, "%s", buffer_string(&text));
}

void section_playbook(struct printer *printer, const struct report *report, size_t top)
{
	const struct playbook *playbook = &report->of_job->playbook;

	section_spans(printer, report, BY_TASK, top);
	if (report->groups->by[BY_TASK].count &&
	    playbook->serving_cpu_ns > max64(playbook->command_cpu_ns,
					     totals_whole_cpu_ns(report->of_job->totals) / 10)) {
		printer_move_to(printer, INDENT);
		print_paragraph(printer, STYLE_YELLOW,
				"These rows lack %s of CPU that served several tasks, as a "
				"persistent connection or Mitogen does. Go by their wall time.",
				format_duration(playbook->serving_cpu_ns).text);
	}
	section_spans(printer, report, BY_HOST, top);
	section_spans(printer, report, BY_ROLE, top);
	section_spans(printer, report, BY_MODULE, top);
	if (!playbook->parts)
		return;
	write_costs(printer, report);
	write_settings(printer, report);
}
