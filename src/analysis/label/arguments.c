#include "analysis/label/arguments.h"

#include "base/patterns.h"
#include "privacy/marked_text.h"
#include "privacy/words.h"

#define MOST_LETTERS 4 /* run together, as in -euxc */

static bool is_listed(struct bytes word, const char *list)
{
	return list && text_is_one_of(word, list);
}

/* Of letters run together after one dash, the place of the first that takes something; or 0. */
static size_t find_taker(const struct tool *tool, struct bytes option)
{
	/* The options of other tools may be words after one dash, as in -flto. */
	if (tool->role < ROLE_INTERPRETER || *option.data != '-')
		return 0;
	for (size_t i = 1; i < option.size && is_alphanumeric(option.data[i]); i++) {
		struct bytes letter = { (char[]){ '-', option.data[i] }, 2 };

		if (is_listed(letter, tool->valued) || is_listed(letter, tool->code) ||
		    is_listed(letter, tool->module))
			return i;
	}
	return 0;
}

/* The size of `option` up to any value in it, as in -Bmpip or --eval=1, if it is in `options`. */
static size_t match_option(const struct tool *tool, struct bytes option, const char *options)
{
	if (!options)
		return 0;
	struct bytes rest = option, name = text_take_until(&rest, '=');

	if (text_is_one_of(name, options))
		return name.size + (name.size < option.size);
	size_t at = find_taker(tool, option);

	return at && text_is_one_of((struct bytes){ (char[]){ '-', option.data[at] }, 2 }, options)
		       ? at + 1
		       : 0;
}

static bool takes_next(const struct tool *tool, struct bytes option)
{
	if (tool->role < ROLE_INTERPRETER || option.size > 1 + MOST_LETTERS)
		return is_listed(option, tool->valued);
	return match_option(tool, option, tool->valued) == option.size;
}

static int count_values(const struct tool *tool, struct bytes option)
{
	if (is_listed(option, tool->paired))
		return 2;
	return takes_next(tool, option) ||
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

/* Leaves only the option's name, since code may be joined to it. */
static bool stop_at_code(struct arguments *arguments)
{
	const struct tool *tool = arguments->tool;
	size_t size = match_option(tool, arguments->option, tool->code);

	if (!size)
		return false;
	/* What follows a shell's -c is more letters. */
	if (size < arguments->option.size && tool->role != ROLE_SHELL)
		arguments->rest.size = 0;
	arguments->option.size = size - (arguments->option.data[size - 1] == '=');
	return arguments->is_at_code = true;
}

static bool take_module(struct arguments *arguments, struct bytes *word)
{
	size_t size = match_option(arguments->tool, *word, arguments->tool->module);

	if (!size || size == word->size)
		return false;
	arguments->option = bytes_of(arguments->tool->module);
	arguments->doubt = DOUBT_NONE;
	*word = text_after(*word, size);
	return true;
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
		/* A compiler has dozens of flags in a row, and only the last can have a value. */
		if (arguments->tool->role == ROLE_COMPILER &&
		    text_starts_with(arguments->rest, "-"))
			continue;
		int count = count_values(arguments->tool, *word);

		arguments->option = *word;
		arguments->are_options_over = text_equals(*word, "--");
		arguments->doubt = count || arguments->are_options_over || *word->data == '+'
					   ? DOUBT_NONE
					   : doubt_after(arguments->tool, *word);
		if (stop_at_code(arguments))
			return false;
		if (take_module(arguments, word))
			return true;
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
