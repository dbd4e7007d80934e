/* Picks the arguments that name a tool's work, as its row in the table says. */
#include <ctype.h>

#include "analysis/label/parts.h"
#include "analysis/label/words.h"
#include "privacy/marked_text.h"
#include "privacy/words.h"

#define MOST_GOALS 3
#define CMAKE_FOLDER "CMakeFiles/"

static bool is_subcommand(struct bytes word)
{
	return word_is_made_of(word, "-_:.") && !word_looks_random(word);
}

/* Maven's goal may follow its plugin's group, name and version. */
static struct bytes short_goal(struct bytes word)
{
	const char *colon = memrchr(word.data, ':', word.size);

	return colon && text_contains(between(word.data, colon), ".")
		       ? between(colon + 1, end_of(word))
		       : word;
}

/* What may be shown of a word, which is empty if it does not have the form. */
static struct bytes shown_as(enum pick_form form, struct bytes word)
{
	bool fits;

	switch (form) {
	case PICK_GOALS:
		word = short_goal(word);
		fits = word_is_made_of(word, "-_:.") && !label_word_is_random(word);
		break;
	case PICK_WORD:
		fits = is_subcommand(word);
		break;
	case PICK_PACKAGE:
		fits = label_word_is_name(word) && *word.data != '/';
		break;
	case PICK_HOST:
		fits = word_is_made_of(word, "-_.@");
		break;
	case PICK_AMOUNT:
		fits = is_subcommand(word) && isdigit((uint8_t)*word.data);
		break;
	default:
		return label_name_in(word);
	}
	return fits ? word : (struct bytes){ 0 };
}

static bool append_as(struct label *label, enum pick_form form, struct bytes word)
{
	struct bytes shown = word.size ? shown_as(form, word) : word;

	if (form == PICK_FILE && shown.size)
		part_append_file(label, shown, word);
	else
		part_append(&label->text, shown);
	return shown.size;
}

/* A path is shown after any letter, but a word that could be anything only where it is sure. */
static bool may_be_value(enum pick_form form, const struct arguments *arguments, struct bytes word)
{
	bool is_path = form == PICK_FILE || form == PICK_NAME || form == PICK_HOST;

	if (arguments->doubt == DOUBT_NONE)
		return false;
	if (isdigit((uint8_t)*word.data) && !label_word_is_file(word))
		return true;
	if (is_path && arguments->doubt == DOUBT_SLIGHT)
		return false;
	if (form == PICK_PACKAGE)
		return !text_starts_with(word, "./");
	return !label_word_is_common(word) && !(is_path && label_word_is_file(word));
}

static struct bytes take_operand(const struct pick *pick, struct arguments *arguments)
{
	struct bytes word;

	while (arguments_take_operand(arguments, &word)) {
		const char *test =
			memmem(word.data, word.size, "::", 2); /* in one of pytest's ids */

		if (test && test > word.data)
			word = between(word.data, test);
		if (pick->extensions ? text_is_one_of(label_word_extension(word), pick->extensions)
				     : !may_be_value(pick->form, arguments, word))
			return word;
	}
	return (struct bytes){ 0 };
}

static struct bytes cmake_target_in(struct bytes list)
{
	for (struct bytes word; text_take_item(&list, &word);) {
		const char *folder =
			memmem(word.data, word.size, CMAKE_FOLDER, strlen(CMAKE_FOLDER));

		if (!folder)
			continue;
		word = between(folder + strlen(CMAKE_FOLDER), end_of(word));
		word = text_take_until(&word, '/');
		if (text_ends_with(word, ".dir"))
			return text_without_suffix(word, ".dir");
	}
	return (struct bytes){ 0 };
}

/* Gives the argument in `word`. False if it found none to show. */
static bool append_pick(struct label *label, const struct pick *pick, struct bytes program,
			struct arguments arguments, struct bytes *word)
{
	struct bytes option;

	*word = (struct bytes){ 0 };
	if (pick->form == PICK_END || pick->form == PICK_NOTHING)
		return pick->form == PICK_NOTHING;
	if (pick->options) {
		if (!arguments_find_option(arguments.rest, pick->options, &option, word))
			return false;
		if (pick->form != PICK_SWITCH && !pick->shows_option)
			return !label_word_is_temporary(*word) &&
			       append_as(label, pick->form, *word);
		part_append(&label->text, option);
		if (pick->shows_option)
			append_as(label, pick->form, *word);
		return true;
	}
	if (pick->form == PICK_CMAKE_TARGET)
		*word = cmake_target_in(arguments.rest);
	else if (pick->form == PICK_OWN_FOLDER)
		*word = between(program.data, text_basename(program).data);
	else
		*word = take_operand(pick, &arguments);
	if (!append_as(label, pick->form, *word))
		return false;
	for (int i = 1; pick->form == PICK_GOALS && i < MOST_GOALS; i++)
		append_as(label, pick->form, take_operand(pick, &arguments));
	return true;
}

/* For any program: the first operand, if that is harmless; or else the first file. */
static void append_harmless(struct label *label, struct arguments arguments)
{
	struct bytes word;

	for (int count = 0; arguments_take_operand(&arguments, &word);) {
		if (arguments.doubt == DOUBT_STRONG && count >= arguments.tool->skipped)
			continue;
		if (count++ < arguments.tool->skipped)
			continue;
		if (label_word_is_file(word) && (count == 1 || word_has_known_extension(word)) &&
		    append_as(label, PICK_FILE, word))
			return;
		if (count == 1 && label_word_is_common(word)) {
			part_append(&label->text, word);
			return;
		}
	}
}

bool label_append_work(struct label *label, struct bytes program, struct arguments arguments)
{
	const struct tool *tool = arguments.tool;
	struct bytes word = { 0 }, detail;
	bool is_found = false;

	for (size_t i = 0; i < ARRAY_SIZE(tool->work) && tool->work[i].form && !is_found; i++)
		is_found = append_pick(label, &tool->work[i], program, arguments, &word);
	if (is_found)
		append_pick(label, &tool->detail, program, arguments, &detail);
	else if (!label_word_is_temporary(word))
		append_harmless(label, arguments);
	if (tool->note)
		part_append(&label->text, bytes_of(tool->note));
	return is_found && !label_word_has_hash(word);
}
