/*
 * Tells from a name whether its value is a secret. The probe has its own copy of names.c, so that
 * file calls no library and has no pointer to relocate.
 */
#pragma once

#include <stddef.h>

enum name_kind {
	NAME_PLAIN,
	NAME_DOUBTFUL, /* its value is a secret if it looks random */
	NAME_OF_KEY,   /* a key or a token, or else the path of a file that holds one */
	NAME_OF_PASSWORD,
};

/* `name` is that of a variable, of a key in JSON or YAML, or of an option with its dashes. */
enum name_kind name_kind_of(const char *name, size_t size);
/* For an entry of an environment, NAME=VALUE. One with no value is plain. */
enum name_kind variable_kind_of(const char *entry);
