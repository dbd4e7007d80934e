#include "analysis/ansible/in_force.h"

#include <stdio.h>

#include "base/containers/tally.h"
#include "base/text.h"

#define NUMBERS "forks throttle retries delay async poll control_persist"

/* The two that are fields of a play's span come first. */
enum {
	ROW_STRATEGY,
	ROW_FORKS,
	FIRST_SETTING,
	ROW_COUNT = FIRST_SETTING + SETTING_COUNT,
	ORIGIN_COUNT = ORIGIN_VARIABLE + 1
};

static const char *name_of(uint32_t row)
{
	if (row < FIRST_SETTING)
		return row == ROW_FORKS ? "forks" : "strategy";
	return setting_key(row - FIRST_SETTING);
}

static enum setting_scope scope_of(uint32_t row)
{
	return row < FIRST_SETTING ? SCOPE_PLAY : setting_scope(row - FIRST_SETTING);
}

static string_id value_of(const struct spans *spans, struct strings *strings,
			  const struct span *span, uint32_t row)
{
	if (row == ROW_STRATEGY)
		return span->texts[TEXT_STRATEGY];
	if (row == ROW_FORKS) {
		char number[24];

		snprintf(number, sizeof(number), "%lld", (long long)span->forks);
		return is_known(span->forks) ? strings_intern(strings, bytes_of(number)) : NO_ID;
	}
	struct bytes value = setting_text(spans, span, row - FIRST_SETTING);

	if (!value.size)
		return NO_ID;
	if (text_is_one_of(value, "0 1") && !text_is_one_of(bytes_of(name_of(row)), NUMBERS))
		value = bytes_of(text_equals(value, "1") ? "on" : "off");
	return strings_intern(strings, value);
}

static void count_span(struct tally *tally, const struct spans *spans, struct strings *strings,
		       const struct span *span)
{
	for (uint32_t row = 0; row < ROW_COUNT; row++) {
		if (scope_of(row) == SCOPE_RUN ||
		    (scope_of(row) <= SCOPE_PLAY_KEYWORD) != (span->kind == SPAN_PLAY))
			continue;
		string_id value = value_of(spans, strings, span, row);
		const char *option =
			row == FIRST_SETTING + SETTING_MULTIPLEXING ? "ssh_args" : name_of(row);

		if (value != NO_ID)
			tally_add(tally, row * ORIGIN_COUNT + setting_origin(spans, span, option),
				  value, 1);
	}
}

setting_list settings_in_force(const struct spans *spans, struct strings *strings)
{
	AUTO(tally_deinit) struct tally tally = { 0 };
	int64_t totals[ROW_COUNT] = { 0 }, play_count = 0, task_count = 0;
	setting_list list = { 0 };

	vector_for_each(span, &spans->all) {
		if (span->play == NO_ID || (span->kind != SPAN_PLAY && span->kind != SPAN_TASK))
			continue;
		++*(span->kind == SPAN_PLAY ? &play_count : &task_count);
		count_span(&tally, spans, strings, span);
	}
	tally_sort(&tally);
	vector_for_each(each, &tally.rows)
		totals[each->group / ORIGIN_COUNT] += each->count;
	vector_for_each(each, &tally.rows) {
		uint32_t row = each->group / ORIGIN_COUNT;
		bool is_of_play = scope_of(row) <= SCOPE_PLAY_KEYWORD;
		int64_t whole = is_of_play ? play_count : task_count;

		vector_push(&list,
			    (struct setting_row){
				    name_of(row), each->item, each->group % ORIGIN_COUNT,
				    is_of_play,
				    each->count ==
					    (scope_of(row) == SCOPE_WORKER ? totals[row] : whole),
				    each->count });
	}
	return list;
}
