/* Which arguments are harmless enough for a label. Each test passes only what it knows. */
#pragma once

#include "base/core.h"

/* For a place that takes only a name, such as a compiler's output: it could be one. */
bool label_word_is_name(struct bytes word);
/* For such a place: the name, without its folders and any random part. Anything else is empty. */
struct bytes label_name_in(struct bytes word);
/* For the first word of what should be a command. */
bool label_word_is_program(struct bytes word);

struct bytes label_word_extension(struct bytes word);
/* The last part of a path, less the hash that cargo puts after a crate's name. */
struct bytes label_word_without_hash(struct bytes path);
bool label_word_has_hash(struct bytes path);
/* Whether it is a file that gcc passes from one of its programs to the next. */
bool label_word_is_temporary(struct bytes path);
/* Unlike word_looks_random(), it lets names such as WebAssembly and module12 pass. */
bool label_word_is_random(struct bytes word);

/* These hold whatever the program is. */
bool label_word_is_file(struct bytes word);
bool label_word_is_small_number(struct bytes word);
/* Made of the words that subcommands and steps are commonly named with, as in "list-units". */
bool label_word_is_common(struct bytes word);
