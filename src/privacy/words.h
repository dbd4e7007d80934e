/* What a word looks like, and the lists of rules/words.def. */
#pragma once

#include "base/bytes.h"
#include "privacy/names.h"

#define LIST(name, words) extern const char words_##name[];
#define PHRASE(words)
#include "privacy/rules/words.def"
#undef LIST
#undef PHRASE

/* `words` are in small letters, with spaces between them. */
bool word_is_listed_in_any_case(struct bytes word, const char *words);
/* Whether it has nothing but letters, digits and `others`. */
bool word_is_made_of(struct bytes word, const char *others);
/* Whether it has a run of letters and digits that is unlike any word or number. */
bool word_looks_random(struct bytes word);
bool word_has_known_extension(struct bytes word);
/* In doubt it is none, since a key in base64 has slashes too. */
bool word_is_path(struct bytes word);
/* Whether it is a switch, a reference or a path, though its name is that of a secret. */
bool value_is_plain(struct bytes value, enum name_kind kind);
