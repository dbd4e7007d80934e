/* Splits text into words much as a shell would. It also takes apart lists in JSON or in code. */
#pragma once

#include "privacy/marked_text.h"

/* Whether splitting would change it. A NUL must follow `text`. */
bool shell_words_would_split(struct bytes text, bool is_script);

/*
 * Appends each word, without its quotes, and a NUL. A line break becomes the word ";". Only in a
 * script do other operators part words. A substitution stays in its word, without its brackets.
 */
void shell_words_split(struct bytes text, bool is_script, struct decoded_text *words);

/* Whether it is an operator such as && or |. */
bool shell_word_ends_command(struct bytes word);
bool shell_word_redirects(struct bytes word);
