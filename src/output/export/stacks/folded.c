/* Folded stacks, as flame graph tools read them: frames from the root, a space and a count. */
#include <inttypes.h>

#include "base/text.h"
#include "output/export/format.h"

/* The format has no escapes, so whatever would end a frame or a line is replaced. */
static void append_frame(struct buffer *line, struct bytes name)
{
	while (name.size) {
		const char *start = name.data;
		uint32_t character = text_take_character(&name);

		if (character == ';')
			buffer_append_byte(line, ':');
		else if (text_is_control(character))
			buffer_append_string(line, "\ufffd");
		else
			buffer_append(line, start, (size_t)(name.data - start));
	}
}

/* "worker 2 50" would pass for the two counts of a differential profile. */
static void join_last_number(struct buffer *line)
{
	size_t at = line->size;

	while (at && strchr("0123456789.", line->data[at - 1]))
		at--;
	if (at && line->data[at - 1] == ' ')
		line->data[at - 1] = '_';
}

static void fold(struct buffer *line, const struct report *report, stack_id stack)
{
	const struct profile *profile = report->profile;
	uint32_t depth = profile->stacks.items[stack].depth;
	AUTO_FREE string_id *names = xcalloc(depth, sizeof(*names));

	for (uint32_t i = depth; i--; stack = profile->stacks.items[stack].caller)
		names[i] = profile_function_at(profile, stack)->name;
	line->size = 0;
	for (uint32_t i = 0; i < depth; i++) {
		buffer_append_string(line, i ? ";" : "");
		append_frame(line, strings_get(&report->strings, names[i]));
	}
	join_last_number(line);
}

/* Costly polls are thinned, so counts are shared out by time. The sum stays. */
static int64_t *count_by_stack(const struct profile *profile)
{
	int64_t *counts = xcalloc(profile->stacks.count, sizeof(*counts));
	uint32_t index = profile_main_sampled(profile);
	const struct sampled *sampled = &profile->sampled.items[index];
	bool goes_by_time = sampled->is_clock && is_known(sampled->interval_ns) && sampled->period;
	int64_t period = 0, given = 0;

	spill_for_each(struct sample, sample, &profile->samples) {
		if (sample->sampled != index)
			continue;
		period = add_known(period, sample->period);
		int64_t due = goes_by_time ? scale64(sampled->samples, period, sampled->period)
					   : given + 1;

		counts[sample->stack] += due - given;
		given = due;
	}
	return counts;
}

struct line {
	string_id text;
	int64_t count;
};

static int by_text(const void *left, const void *right, void *texts)
{
	const struct line *a = left, *b = right;

	return strcmp(strings_get(texts, a->text).data, strings_get(texts, b->text).data);
}

static void warn_of_other_events(const struct report *report, warning_sink *warn)
{
	const struct profile *profile = report->profile;
	const struct sampled *sampled = &profile->sampled.items[profile_main_sampled(profile)];
	int64_t others = profile->sample_count - sampled->samples;

	if (others)
		warn(error_advise(
			error_create(ERROR_FORMAT,
				     "only %s is written, and %s %s of other events left out",
				     strings_get(&report->strings, sampled->name).data,
				     format_count(others).text,
				     plural(others, "sample", "samples")),
			"--format pprof keeps every event."));
}

static struct error *write_folded(FILE *out, const struct report *report, warning_sink *warn)
{
	AUTO_FREE int64_t *counts = count_by_stack(report->profile);
	AUTO(buffer_deinit) struct buffer text = { 0 };
	AUTO(strings_deinit) struct strings texts = { 0 };
	VECTOR(struct line) lines = { 0 };

	warn_of_other_events(report, warn);
	/* Stacks that differ only in their line numbers become one. */
	for (stack_id stack = 0; stack < report->profile->stacks.count; stack++) {
		if (!counts[stack])
			continue;
		fold(&text, report, stack);
		string_id id = strings_intern(&texts, buffer_bytes(&text));

		if (id >= lines.count)
			id = (string_id)vector_push(&lines, (struct line){ id });
		lines.items[id].count += counts[stack];
	}
	if (lines.count)
		qsort_r(lines.items, lines.count, sizeof(struct line), by_text, &texts);
	vector_for_each(line, &lines)
		fprintf(out, "%s %" PRId64 "\n", strings_get(&texts, line->text).data, line->count);
	vector_deinit(&lines);
	return NULL;
}

const struct export_format folded_format = {
	.name = "folded",
	.help = "sampled stacks of the main event, for flame graphs",
	.needs_samples = true,
	.write = write_folded,
};
