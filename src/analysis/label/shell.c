/* Shell code is labelled by the commands in it. */
#include <limits.h>

#include "analysis/label/parts.h"
#include "analysis/label/words.h"
#include "privacy/shell_words.h"

#define SHELL_KEYWORDS "if then elif else while until do ! { exec"

/* Takes a command from the words of shell code, and then the operator that ends it. */
static struct bytes take_command(struct bytes *words, struct bytes *joiner)
{
	struct bytes command = { words->data, 0 }, word;
	bool is_redirected = false;

	*joiner = (struct bytes){ 0 };
	while (text_take_item(words, &word)) {
		if (shell_word_ends_command(word)) {
			*joiner = word;
			break;
		}
		is_redirected |= shell_word_redirects(word);
		if (text_equals(word, "<<")) /* what follows is no code */
			words->size = 0;
		if (!command.size &&
		    (text_contains(word, "=") || text_is_one_of(word, SHELL_KEYWORDS)))
			command.data = words->data;
		else if (!is_redirected)
			command.size += word.size + 1;
	}
	return command;
}

/* The code before the first construct in which what follows an operator may be no command. */
static struct bytes simple_start_of(struct bytes code)
{
	static const char *const signs[] = { "<(", ">(",  "=(",	 "[[", "case ",
					     " #", "\t#", "\n#", ";#" };

	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		const char *sign =
			code.size ? memmem(code.data, code.size, signs[i], strlen(signs[i])) : NULL;

		if (sign) /* with the = of an array, its name is no command */
			code = between(code.data, sign + (*sign == '='));
	}
	return text_starts_with(code, "#") ? (struct bytes){ code.data, 0 } : code;
}

/* Later commands find their files from there. */
static void follow_cd(struct label *label, struct bytes command)
{
	struct bytes folder;

	if (!text_equals(text_take_until(&command, '\0'), "cd") ||
	    !text_take_item(&command, &folder) || label->directory.size > PATH_MAX)
		return;
	if (text_starts_with(folder, "/"))
		label->directory.size = 0;
	buffer_printf(&label->directory, "%.*s/", BYTES(folder));
}

/* A rule of make or ninja starts with flags that all of them share, and names its file last. */
static bool append_compilation(struct label *label, struct bytes code)
{
	AUTO(decoded_text_deinit) struct decoded_text split = { 0 };
	size_t start = label->text.size;

	shell_words_split(code, true, &split);
	label->seeks_compilation = true;
	label->found_compilation = false;
	for (struct bytes words = buffer_bytes(&split.bytes), joiner;
	     words.size && !label->found_compilation;) {
		struct bytes command = take_command(&words, &joiner);

		follow_cd(label, command);
		label_append_inner(label, command);
		if (!label->found_compilation)
			part_take_back(label, start);
	}
	label->seeks_compilation = false;
	label->directory.size = 0;
	return label->found_compilation;
}

void label_append_shell_code(struct label *label, struct bytes code)
{
	AUTO(decoded_text_deinit) struct decoded_text split = { 0 };
	struct bytes joiner = { 0 }, next_joiner;
	size_t limit = label->text.size + LONGEST_PART;

	if (label->seeks_compilation ||
	    (code.size > LONGEST_PART && append_compilation(label, code)))
		return;
	shell_words_split(simple_start_of(code), true, &split);
	struct bytes words = buffer_bytes(&split.bytes);

	while (words.size && label->text.size < limit) {
		struct bytes command = take_command(&words, &next_joiner), rest = command;

		if (!label_word_is_program(text_take_until(&rest, '\0')))
			continue;
		if (text_equals(joiner, ";"))
			buffer_append_byte(&label->text, ';');
		else
			part_append(&label->text, joiner);
		label_append_inner(label, command);
		follow_cd(label, command);
		joiner = next_joiner;
	}
}
