#include "privacy/names.h"

#include <stdbool.h>

#define LONGEST_LISTED 15
/* A name with more is judged by its last ones. */
#define MOST_WORDS 8

/* Each list ends with an empty word. */
typedef char listed_word[LONGEST_LISTED + 1];
#define WORDS(name, ...) static const listed_word name[] = { __VA_ARGS__, "" };
#include "privacy/rules/names.def"

struct word {
	const char *start;
	const char *end;
};

static char lower(char letter)
{
	return (char)(letter | ('a' - 'A'));
}

static bool is_letter(char character)
{
	return lower(character) >= 'a' && lower(character) <= 'z';
}

static bool is_small(char letter)
{
	return letter >= 'a';
}

/* Where `listed` ends if it stands at `at`; else NULL. */
static const char *match(const char *at, const char *end, const char *listed)
{
	for (; *listed; listed++, at++)
		if (at == end || lower(*at) != *listed)
			return NULL;
	return at;
}

static bool is_one_of(struct word word, const listed_word *list)
{
	for (; **list; list++)
		if (lower(*word.start) == **list && match(word.start, word.end, *list) == word.end)
			return true;
	return false;
}

static bool holds_one_of(struct word word, const listed_word *list)
{
	for (; **list; list++)
		for (const char *at = word.start; at < word.end; at++)
			if (lower(*at) == **list && match(at, word.end, *list))
				return true;
	return false;
}

static bool ends_with(struct word word, const char *listed)
{
	const char *at = word.end;

	for (const char *letter = listed; *letter && at > word.start; letter++)
		at--;
	return match(at, word.end, listed);
}

static bool ends_with_one_of(struct word word, const listed_word *list)
{
	for (; **list; list++)
		if (ends_with(word, *list))
			return true;
	return false;
}

/* Fills `words` from the last to the first, and returns how many there are. */
static size_t split(const char *name, size_t size, struct word words[MOST_WORDS])
{
	size_t count = 0;

	for (const char *at = name + size; at > name && count < MOST_WORDS;) {
		const char *end = at--;

		if (!is_letter(*at))
			continue;
		while (at > name && is_letter(at[-1]) && (is_small(*at) || !is_small(at[-1])))
			at--;
		words[count++] = (struct word){ at, end };
	}
	return count;
}

/* `before` is NULL for the first word. */
static bool is_secret_word(struct word word, const struct word *before, bool is_last)
{
	if (holds_one_of(word, stems) || (before && is_one_of(word, later_words)))
		return true;
	if (!ends_with(word, "key"))
		return is_last && (ends_with_one_of(word, endings) || is_one_of(word, last_words));
	if (is_last)
		return !before || !is_one_of(*before, plain_keys);
	if (before && is_one_of(*before, secret_keys))
		return true;
	word.end -= sizeof("key") - 1;
	return is_one_of(word, secret_keys);
}

static enum name_kind kind_of_word(struct word word, const struct word *before, bool is_last)
{
	if (!is_secret_word(word, before, is_last) || is_one_of(word, ordinary_words))
		return is_one_of(word, doubtful_words) &&
				       !(before && is_one_of(*before, plain_keys))
			       ? NAME_DOUBTFUL
			       : NAME_PLAIN;
	if (before && ends_with(word, "key") && is_one_of(*before, doubtful_keys))
		return NAME_DOUBTFUL;
	return holds_one_of(word, password_stems) ? NAME_OF_PASSWORD : NAME_OF_KEY;
}

enum name_kind name_kind_of(const char *name, size_t size)
{
	struct word words[MOST_WORDS];
	size_t count = split(name, size, words), last = 0;
	enum name_kind kind = NAME_PLAIN;

	while (last + 1 < count && is_one_of(words[last], qualifiers))
		last++;
	for (size_t i = last; i < count && kind != NAME_OF_PASSWORD; i++) {
		enum name_kind own =
			kind_of_word(words[i], i + 1 < count ? &words[i + 1] : NULL, i == last);

		kind = own > kind ? own : kind;
	}
	if (kind == NAME_PLAIN || is_one_of(words[0], properties) ||
	    (*name == '-' && is_one_of(words[count - 1], switches)) ||
	    (size == 3 && name[0] == 'P' && name[1] == 'W' && name[2] == 'D'))
		return NAME_PLAIN;
	if (is_one_of(words[0], owners) ||
	    (kind == NAME_OF_KEY && *name == '-' && is_one_of(words[count - 1], enablers)))
		return NAME_DOUBTFUL;
	return kind;
}

enum name_kind variable_kind_of(const char *entry)
{
	size_t size = 0;

	while (entry[size] && entry[size] != '=')
		size++;
	return entry[size] && entry[size + 1] ? name_kind_of(entry, size) : NAME_PLAIN;
}
