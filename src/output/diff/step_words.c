/* The sentences on how many steps ran, and on the files that set them off. */
#include "base/text.h"
#include "output/diff/words.h"
#include "output/text/printer.h"

#define TRIGGERS_LISTED 3

struct writer {
	struct buffer *out;
	const struct diff *diff;
	int width;
	title_quoter *quote;
	bool is_in_sentence;
};

/* A long one loses its first folders. */
static void append_path(struct writer *writer, string_id id)
{
	AUTO(buffer_deinit) struct buffer shown = { 0 };
	struct bytes path = diff_string(writer->diff, id);

	while (text_width(path) > writer->width && memchr(path.data, '/', path.size))
		text_take_until(&path, '/');
	if (path.size < diff_string(writer->diff, id).size)
		buffer_append_string(&shown, "…/");
	append_start(&shown, path, writer->width);
	writer->quote(writer->out, bytes_of(buffer_string(&shown)));
}

/* Starts a sentence with one word, or goes on with the other. */
static void append_lead(struct writer *writer, const char *first, const char *later)
{
	buffer_printf(writer->out, " %s", writer->is_in_sentence ? later : first);
	writer->is_in_sentence = false;
}

static void append_change(struct writer *writer, const struct trigger *trigger)
{
	if (trigger->path == NO_ID) {
		append_lead(writer, "A file with no stored path", "a file with no stored path");
	} else {
		append_lead(writer, "", "");
		append_path(writer, trigger->path);
	}
	buffer_append_string(writer->out,
			     trigger->is_rewritten ? " was written again" : " had changed");
}

static void append_trigger(struct writer *writer, const struct trigger_row *row)
{
	const struct trigger *trigger = &row->trigger;

	append_change(writer, trigger);
	buffer_printf(writer->out, "%s: %s %s read it",
		      row->excess > 0 ? "" : ", as on the other side",
		      format_count(trigger->reader_count).text,
		      plural(trigger->reader_count, "step", "steps"));
	if (trigger->follower_count)
		buffer_printf(writer->out, ", and %s more followed from %s",
			      format_count(trigger->follower_count).text,
			      plural(trigger->reader_count, "that", "those"));
	buffer_append_byte(writer->out, '.');
}

static void append_triggers(struct writer *writer, const struct side_triggers *side)
{
	int64_t file_count = 0, step_count = 0, unexplained = side->run->steps.unexplained_count;
	bool is_mostly_unexplained = unexplained > side->run->steps.count / 2;

	if (side->rows.count && is_mostly_unexplained) {
		append_lead(writer, "No", "no");
		buffer_printf(writer->out, " changed file is known for %s of them.",
			      format_count(unexplained).text);
	}
	vector_for_each(row, &side->rows) {
		if (row < side->rows.items + TRIGGERS_LISTED) {
			append_trigger(writer, row);
		} else {
			file_count++;
			step_count += trigger_step_count(&row->trigger);
		}
	}
	if (file_count)
		buffer_printf(writer->out, " %s other %s set off %s more.",
			      format_count(file_count).text, plural(file_count, "file", "files"),
			      format_count(step_count).text);
	if (!is_known(unexplained)) {
		append_lead(writer, "What", "what");
		buffer_append_string(writer->out, " set them off is unknown, since the probe did "
						  "not follow their files.");
	} else if (!side->rows.count) {
		append_lead(writer, "No", "no");
		buffer_append_string(writer->out, " changed file is known to have set them off.");
	} else if (unexplained && !is_mostly_unexplained) {
		buffer_printf(writer->out, " No changed file is known for the other %s.",
			      unexplained == 1 ? "one" : format_count(unexplained).text);
	}
}

static void append_run(struct writer *writer, enum side side)
{
	const struct run *run = writer->diff->steps.sides[side].run;

	if (writer->diff->run_counts[side] == 1) {
		buffer_printf(writer->out, " In the %s run,", side_name(side));
	} else {
		buffer_append_string(writer->out, " In ");
		append_path(writer, run->path);
		buffer_printf(writer->out, ", which had %s,", format_count(run->steps.count).text);
	}
	writer->is_in_sentence = true;
}

void words_append_steps(struct buffer *out, const struct diff *diff, int width, title_quoter *quote)
{
	const struct step_change *steps = &diff->steps;
	int64_t size = change_beyond_noise(&steps->count);
	enum side busier = size > 0 ? SIDE_NEW : SIDE_OLD;
	const struct trigger_row *other = steps->sides[!busier].rows.items;
	struct writer writer = { out, diff, width, quote };

	if (!size)
		return;
	buffer_printf(out, "%s %s %s ran (%s%s against %s).", format_count(llabs(size)).text,
		      size > 0 ? "more" : "fewer", plural(llabs(size), "step", "steps"),
		      diff->run_counts[SIDE_NEW] > 1 ? "a median of " : "",
		      format_count(steps->count.sides[SIDE_NEW].median).text,
		      format_count(steps->count.sides[SIDE_OLD].median).text);
	if (busier == SIDE_OLD || diff->run_counts[busier] > 1)
		append_run(&writer, busier);
	append_triggers(&writer, &steps->sides[busier]);
	if (other && other->excess > 0) {
		append_run(&writer, !busier);
		append_change(&writer, &other->trigger);
		buffer_append_byte(out, '.');
	}
}
