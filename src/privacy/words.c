#include "privacy/words.h"

#include <ctype.h>

#include "privacy/marked_text.h"

#define LONGEST_PATH 512
/* In digits, as in --pass 2 and TOKEN_BUFFER=4096. */
#define LONGEST_MODE 1
#define LONGEST_COUNT 5
#define SHORTEST_RANDOM_RUN 8
#define LONGEST_PLAIN_RUN 19

#define LIST(name, words) const char words_##name[] = words;
#define PHRASE(words)
#include "privacy/rules/words.def"

bool word_is_listed_in_any_case(struct bytes word, const char *words)
{
	char small[32];

	if (word.size > sizeof(small))
		return false;
	for (size_t i = 0; i < word.size; i++)
		small[i] = (char)tolower((uint8_t)word.data[i]);
	return text_is_one_of((struct bytes){ small, word.size }, words);
}

bool word_is_made_of(struct bytes word, const char *others)
{
	for (size_t i = 0; i < word.size; i++)
		if (!is_alphanumeric(word.data[i]) && !is_in(word.data[i], others))
			return false;
	return word.size;
}

bool word_looks_random(struct bytes word)
{
	size_t run = 0;
	bool has_small = false, has_capital = false, has_digit = false;

	for (size_t i = 0; i < word.size; i++) {
		uint8_t character = (uint8_t)word.data[i];

		if (!is_alphanumeric(word.data[i])) {
			run = has_small = has_capital = has_digit = false;
			continue;
		}
		has_small |= islower(character) != 0;
		has_capital |= isupper(character) && run;
		has_digit |= isdigit(character) != 0;
		if (++run > LONGEST_PLAIN_RUN ||
		    (run >= SHORTEST_RANDOM_RUN && has_small + has_capital + has_digit > 1))
			return true;
	}
	return false;
}

bool word_has_known_extension(struct bytes word)
{
	const char *dot = word.size ? memrchr(word.data, '.', word.size) : NULL;

	return dot && text_is_one_of(between(dot + 1, end_of(word)), words_extensions);
}

static bool has_digit(struct bytes word)
{
	for (size_t i = 0; i < word.size; i++)
		if (isdigit((uint8_t)word.data[i]))
			return true;
	return false;
}

bool word_is_path(struct bytes word)
{
	struct bytes rest = word;

	if (word.size > LONGEST_PATH || !word_is_made_of(word, "_-./~@${}+"))
		return false;
	if (word_has_known_extension(word) || text_starts_with(text_basename(word), "id_"))
		return true;
	struct bytes first = text_take_until(&rest, '/');

	if (first.size == word.size)
		return false;
	if (first.size)
		return text_is_one_of(first, ". .. ~ $HOME ${HOME} $PWD") ||
		       (!word_looks_random(word) && !has_digit(word));
	return text_is_one_of(text_take_until(&rest, '/'), words_root_folders) ||
	       !word_looks_random(word);
}

/* $DB_PASSWORD, which a shell has yet to expand. */
static bool is_secret_variable(struct bytes value)
{
	if (!text_starts_with(value, "$") || value.size > LONGEST_PATH)
		return false;
	for (size_t i = 1; i < value.size; i++)
		if (!isupper((uint8_t)value.data[i]) && !is_in(value.data[i], "_{}"))
			return false;
	return name_kind_of(value.data, value.size) != NAME_PLAIN;
}

bool value_is_plain(struct bytes value, enum name_kind kind)
{
	if (!value.size || word_is_listed_in_any_case(value, words_plain_values) ||
	    is_secret_variable(value))
		return true;
	for (struct bytes rest = bytes_of(words_references); rest.size;) {
		struct bytes start = text_take_until(&rest, ' ');

		if (value.size > start.size && !memcmp(value.data, start.data, start.size))
			return true;
	}
	if (kind == NAME_DOUBTFUL && !word_looks_random(value))
		return true;
	if (is_known(text_to_number(value)))
		return value.size <= (kind == NAME_OF_PASSWORD ? LONGEST_MODE : LONGEST_COUNT);
	return kind != NAME_OF_PASSWORD && word_is_path(value);
}
