#include "analysis/label/arguments.h"

#include "base/patterns.h"
#include "privacy/marked_text.h"
#include "privacy/words.h"

#define MOST_LETTERS 4 /* run together, as in -euxc */

static bool is_listed(struct bytes word, const char *list)
{
	return list && text_is_one_of(word, list);
}

/* Whether it is one of `options`, or letters run together that end in one. */
static bool ends_in_one_of(const struct tool *tool, struct bytes option, const char *options)
{
	if (is_listed(option, options))
		return true;
	/* The options of other tools may be words after one dash, as in -flto. */
	if (tool->role < ROLE_INTERPRETER || option.size < 3 || option.size > 1 + MOST_LETTERS ||
	    !word_is_made_of(text_after(option, 1), ""))
		return false;
	for (size_t i = 1; i < option.size; i++) {
		struct bytes letter = { (char[]){ '-', option.data[i] }, 2 };

		/* What follows a letter that takes a value is that value. */
		if (i + 1 == option.size || is_listed(letter, tool->valued))
			return i + 1 == option.size && is_listed(letter, options);
	}
	return false;
}

static int count_values(const struct tool *tool, struct bytes option)
{
	if (is_listed(option, tool->paired))
		return 2;
	return ends_in_one_of(tool, option, tool->valued) ||
	       (tool->role != ROLE_COMPILER && !text_contains(option, "=") &&
		name_kind_of(option.data, option.size) > NAME_DOUBTFUL);
}

static enum doubt doubt_after(const struct tool *tool, struct bytes option)
{
	/* As in --jobs=8, -j8 and -9. */
	bool has_value = text_contains(option, "=") ||
			 (option.size > 2 && is_known(text_to_number(text_after(option, 2))));

	if (has_value || option.size == 1 || text_starts_with(option, "--no") ||
	    patterns_match(tool->switches, option))
		return DOUBT_NONE;
	return tool == &tool_unknown || text_starts_with(option, "--") ? DOUBT_STRONG
								       : DOUBT_SLIGHT;
}

bool arguments_are_at_code(const struct arguments *arguments)
{
	return ends_in_one_of(arguments->tool, arguments->option, arguments->tool->code);
}

bool arguments_take_operand(struct arguments *arguments, struct bytes *word)
{
	arguments->doubt = DOUBT_NONE;
	arguments->option = (struct bytes){ 0 };
	while (text_take_item(&arguments->rest, word)) {
		/* A plus starts rustup's toolchain, and a shell's options. */
		if (arguments->are_options_over || !word->size || !is_in(*word->data, "-+")) {
			if (word->size && !text_contains(*word, "="))
				return true;
			arguments->doubt = DOUBT_NONE;
			continue;
		}
		int count = count_values(arguments->tool, *word);

		arguments->option = *word;
		arguments->are_options_over = text_equals(*word, "--");
		arguments->doubt = count || arguments->are_options_over || *word->data == '+'
					   ? DOUBT_NONE
					   : doubt_after(arguments->tool, *word);
		if (arguments_are_at_code(arguments))
			return false;
		while (count--)
			text_take_item(&arguments->rest, word);
	}
	return false;
}

bool arguments_find_option(struct bytes list, const char *options, struct bytes *option,
			   struct bytes *value)
{
	while (text_take_item(&list, value) && !text_equals(*value, "--")) {
		if (!text_starts_with(*value, "-"))
			continue;
		size_t size = value->size;

		*option = text_take_until(value, '=');
		if (!text_is_one_of(*option, options))
			continue;
		if (option->size == size && !text_take_item(&list, value))
			*value = (struct bytes){ 0 };
		return true;
	}
	return false;
}
