/* One simple command inside a marked text, as the rules by name and by program see it. */
#pragma once

#include "privacy/marked_text.h"

struct command_word {
	struct bytes text; /* a NUL follows it */
	bool is_script;	   /* a shell is going to read it */
};

struct command_line {
	struct marked_text text;
	const struct command_word *words;
	size_t count;
	bool is_prose;	/* a title, in which a colon introduces no value */
	bool is_nested; /* it was split out of one argument */

	/* What the rules by program find out for the others. */
	const char *plain_names[4];
	bool reads_secret; /* from its standard input */
};

/* Empty beyond the last. */
static inline struct bytes command_word_at(const struct command_line *command, size_t index)
{
	return index < command->count ? command->words[index].text : bytes_of("");
}
