#include "output/answers/why.h"

#include "output/tables/json.h"
#include "output/tables/steps.h"
#include "output/text/table.h"

#define MOST_ROWS 30
/* A longer run of waits for a slot is one row. */
#define MOST_SLOT_ROWS 3

static struct bytes label_of(const struct report *report, step_id id)
{
	return strings_get(&report->strings, steps_at(&report->of_job->steps, id)->label);
}

static const char *slot_name(const struct step_group *group)
{
	return group->is_playbook      ? "free fork"
	       : group_is_suite(group) ? "free worker"
				       : "job slot";
}

static char *describe_wait(const struct report *report, const struct step *step)
{
	struct bytes trigger =
		step->trigger == NO_ID ? bytes_of("") : label_of(report, step->trigger);

	switch (step->waited_for) {
	case STEP_WAIT_SLOT:
		return xasprintf("It was ready at %s, and then waited %s for a %s.",
				 format_duration(step->ready_ns).text,
				 format_duration(step->start_ns - step->ready_ns).text,
				 slot_name(step_group_of(&report->of_job->steps, step)));
	case STEP_WAIT_DEPENDENCY:
		return xasprintf("The last thing that it needed was `%.*s`, at %s.", BYTES(trigger),
				 format_duration(step->ready_ns).text);
	case STEP_WAIT_ORDER:
		return xasprintf(
			"It waited for `%.*s`, %s.", BYTES(trigger),
			step->is_unseen ||
					steps_at(&report->of_job->steps, step->trigger)->is_unseen
				? "and may have read what it wrote"
				: "but read nothing that it wrote");
	default:
		if (is_known(step->fed_ns))
			return xasprintf("Its arguments came through a pipe at %s.",
					 format_duration(step->fed_ns).text);
		return xstrdup(step->parent == NO_ID
				       ? "It waited for no other step."
				       : "It was among the first of its runner's steps.");
	}
}

static void print_step(struct printer *printer, const struct report *report, const struct why *why)
{
	const struct step *step = steps_at(&report->of_job->steps, why->step);
	AUTO_FREE char *wait = describe_wait(report, step);

	if (why->match_count > 1)
		print_paragraph(printer, STYLE_FAINT,
				"%s steps have that name. This is the last to end.",
				format_count(why->match_count).text);
	print_paragraph(printer, STYLE_BOLD, "`%.*s` started at %s and took %s. %s",
			BYTES(label_of(report, why->step)), format_duration(step->start_ns).text,
			format_duration(step_length_ns(step)).text, wait);
	vector_for_each(test, &report->of_job->tests.slowest)
		if (test->span == step->span && test->why)
			print_paragraph(printer, STYLE_PLAIN, "Its time: %s.", test->why);
	if (why->remote.process != NO_ID) {
		const struct process *process = &report->tree->processes.items[why->remote.process];

		print_paragraph(printer, STYLE_PLAIN, "%s of that went to `%.*s` on `%.*s`.",
				format_duration(why->remote.critical_ns).text,
				BYTES(strings_get(&report->strings, process->label)),
				BYTES(strings_get(&report->strings, process->host)));
	}
	if (step->slack_ns > report->job.wall_ns / 100)
		print_paragraph(printer, STYLE_PLAIN,
				"It could have ended %s later without delaying the job.",
				format_duration(step->slack_ns).text);
	if (step->potential_ns > report->job.wall_ns / 100)
		print_paragraph(printer, STYLE_PLAIN,
				"If it took no time, the job would save about %s.",
				format_duration(step->potential_ns).text);
}

static struct text_cell reason_cell(const struct report *report, const struct chain_link *link)
{
	if (link->waited_for != STEP_WAIT_DEPENDENCY)
		return printf_cell(link->waited_for == STEP_WAIT_SLOT ? "its slot"
								      : "only the order");
	if (link->path == NO_ID)
		return printf_cell("its result");
	return title_cell(steps_short_path(report, link->path), STYLE_PLAIN, "");
}

static void print_chain(struct printer *printer, const struct report *report, const chain *links)
{
	const struct steps *steps = &report->of_job->steps;
	const struct chain_link *link = links->items, *end = link + links->count;
	TEXT_TABLE(table, { "Held back by, latest first" }, { "started", 9 }, { "took", 9 },
		   { "waited for", 28, 2 });

	while (link < end && table.rows.count < MOST_ROWS) {
		const struct chain_link *last = link;

		while (link->waited_for == STEP_WAIT_SLOT && last + 1 < end &&
		       last[1].waited_for == STEP_WAIT_SLOT)
			last++;
		last = last - link < MOST_SLOT_ROWS ? link : last;

		int64_t start_ns = steps_at(steps, last->step)->start_ns;

		text_table_add_row(
			&table, 1, STYLE_PLAIN,
			last == link ? title_cell(label_of(report, link->step), STYLE_PLAIN, "")
				     : printf_cell("%s steps, one after another",
						   format_count(last - link + 1).text),
			duration_cell(start_ns),
			duration_cell(max64(steps_at(steps, link->step)->end_ns - start_ns, 0)),
			last == link ? reason_cell(report, link) : printf_cell("their slot"));
		link = last + 1;
	}
	print_table(printer, &table);
	print_more_rows(printer, INDENT, links->count, (size_t)(link - links->items));
}

void why_write_text(struct printer *printer, const struct report *report, const struct why *why)
{
	print_step(printer, report, why);
	if (why->chain.count)
		print_chain(printer, report, &why->chain);
}

void why_write_json(FILE *out, const struct report *report, const struct why *why)
{
	struct json_list list;

	json_begin(out);
	json_write_row(out, "step", steps_table.columns, step_cells(report, why->step).cells);
	json_write_member(out, "matches", cell_number(why->match_count));
	json_list_begin(&list, out, "chain", COLUMNS(STEP_COLUMNS, "path", "awaited_as"));
	vector_for_each(link, &why->chain) {
		struct step_cells row = step_cells(report, link->step);

		row.cells[STEP_COLUMN_COUNT] = cell_text(report, link->path);
		row.cells[STEP_COLUMN_COUNT + 1] = cell_string(step_wait_name(link->waited_for));
		list.sink.add(&list.sink, row.cells);
	}
	json_list_end(&list);
	json_end(out);
}
