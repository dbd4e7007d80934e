/* Tells a tool's operands from its options and their values. */
#pragma once

#include "analysis/label/tools.h"

/* How sure it is that a word is an operand, and not the value of the option before it. */
enum doubt {
	DOUBT_NONE,
	DOUBT_SLIGHT, /* the letters of a known tool are mostly switches */
	DOUBT_STRONG, /* a long option, or any of an unknown tool, often has a value */
};

struct arguments {
	const struct tool *tool;
	struct bytes rest;
	enum doubt doubt;    /* of the last operand taken */
	struct bytes option; /* the last one passed */
	bool are_options_over;
	bool is_at_code; /* that option takes code, which is the next argument if any is left */
};

/* Passes over assignments too. False at the end, and after an option that takes code. */
bool arguments_take_operand(struct arguments *arguments, struct bytes *word);
/* Finds the first of `options`, as in "-o a" or "--out=a". The value is empty if it has none. */
bool arguments_find_option(struct bytes list, const char *options, struct bytes *option,
			   struct bytes *value);
