/* Which arguments are harmless enough for a label. Each test passes only what it knows. */
#pragma once

#include "base/core.h"

/* For a place that takes only a name, such as a compiler's output: it could be one. */
bool label_word_is_name(struct bytes word);

/* These hold whatever the program is. */
bool label_word_is_file(struct bytes word);
bool label_word_is_small_number(struct bytes word);
/* Made of the words that subcommands and steps are commonly named with, as in "list-units". */
bool label_word_is_common(struct bytes word);
