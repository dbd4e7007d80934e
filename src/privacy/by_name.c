#include "privacy/by_name.h"

#include <ctype.h>
#include <strings.h>

#include "privacy/shell_words.h"
#include "privacy/words.h"

/* Of a port or a version, as in auth:8080. */
#define LONGEST_TAG 8

static const char *const phrases[] = {
#define LIST(name, words)
#define PHRASE(words) words,
#include "privacy/rules/words.def"
};

struct search {
	const struct command_line *command;
	struct secret_values *values;
	/* Of a name that stood as a value, as in --name DB_PASSWORD --value X. */
	enum name_kind named_kind;
};

static bool is_of_name(char character)
{
	return is_alphanumeric(character) || is_in(character, "_-.");
}

static struct bytes last_name_in(struct bytes word)
{
	const char *start = end_of(word);

	while (start > word.data && is_of_name(start[-1]))
		start--;
	return between(start, end_of(word));
}

static bool is_small_word(struct bytes word)
{
	return word.size && strspn(word.data, "abcdefghijklmnopqrstuvwxyz") >= word.size;
}

/* A key with no more said of it may be one to sort or look up by, if its value is a short word. */
static bool is_lookup_key(struct bytes name, struct bytes value)
{
	return text_is_one_of(name, "key --key") && value.size < LONG_VALUE && is_small_word(value);
}

static enum name_kind kind_of(const struct search *search, struct bytes name)
{
	const char *const *plain = search->command->plain_names;
	enum name_kind kind = name_kind_of(name.data, name.size);

	/* The letter of -DCACHE_KEY or -HAuth is no part of the name. */
	if (text_starts_with(name, "-D") || (kind == NAME_PLAIN && text_starts_with(name, "-H")))
		kind = name_kind_of(name.data + 2, name.size - 2);
	if (kind == NAME_PLAIN)
		return text_ends_with(name, "value") || text_ends_with(name, "Value")
			       ? search->named_kind
			       : kind;
	for (size_t i = 0; i < ARRAY_SIZE(search->command->plain_names) && plain[i]; i++)
		if (text_is_one_of(name, plain[i]))
			return NAME_PLAIN;
	/* The file token.c, but not the setting db.key or auth.token.data. */
	return word_has_known_extension(name) && !text_ends_with(name, ".key") &&
			       !text_ends_with(name, ".data") && !text_ends_with(name, ".sig")
		       ? NAME_PLAIN
		       : kind;
}

static bool mark_value(const struct search *search, struct bytes value, enum name_kind kind)
{
	/* A path may be one of several settings, as in key=a.pem,cert=b.pem. */
	struct bytes first = { value.data, 0 };

	while (first.size < value.size && !is_in(value.data[first.size], ",;"))
		first.size++;
	if (value_is_plain(kind == NAME_OF_KEY && first.size ? first : value, kind))
		return false;
	mark(search->command->text, value);
	return true;
}

static void learn(const struct search *search, struct bytes value, enum name_kind kind)
{
	if ((kind == NAME_OF_PASSWORD || value.size >= LONG_VALUE) && *value.data != '$' &&
	    !text_starts_with(value, "{{") && !search->command->is_prose)
		secret_values_add(search->values, value);
}

/* The value after NAME:, unless the colon is that of a path, a scope, a port, a tag or a task. */
static struct bytes value_after_colon(struct bytes name, struct bytes value, char before,
				      enum name_kind kind)
{
	bool is_tag = value.size <= LONGEST_TAG && strspn(value.data, DIGITS ".v") == value.size;
	bool is_task = is_small_word(name) && is_small_word(value) && value.size < LONG_VALUE;

	if (is_in(before, "/:") || *value.data == ':' || text_starts_with(value, "//") ||
	    (kind == NAME_OF_KEY && (is_tag || is_task)))
		return (struct bytes){ 0 };
	return text_after(value, strspn(value.data, BLANKS));
}

/* The value that follows `name` in its word; empty if there is none. */
static struct bytes attached_value(const struct search *search, struct bytes word,
				   struct bytes name, enum name_kind kind)
{
	char before = (char)(name.data > word.data ? name.data[-1] : '\0'), sign = *end_of(name);
	struct bytes value = between(end_of(name) + 1, end_of(word));

	if (name.data == word.data + 1 && before == '/') /* an option in the style of Windows */
		before = '-';
	if (sign == ':')
		return search->command->is_prose ? (struct bytes){ 0 }
						 : value_after_colon(name, value, before, kind);
	if (sign == '>')
		return before == '<' ? text_take_until(&value, '<') : (struct bytes){ 0 };
	return is_in(before, "?&") ? text_take_until(&value, '&') : value;
}

/* Names after a blank or a quote are left until the word has been split. */
static void mark_inside(struct search *search, struct bytes word)
{
	const char *limit = word.data + strcspn(word.data, BLANKS QUOTES);
	struct bytes last = last_name_in(word);

	if (last.data == limit + 1 && text_ends_with(between(word.data, last.data), ": "))
		search->named_kind = name_kind_of(last.data, last.size) ?: search->named_kind;
	for (const char *start = word.data, *end; start < limit; start = end + 1) {
		for (end = start; is_of_name(*end);)
			end++;
		struct bytes name = between(start, end);

		if (!is_in(*end, "=:>")) {
			if (start > word.data && is_in(start[-1], "=:"))
				search->named_kind =
					name_kind_of(name.data, name.size) ?: search->named_kind;
			continue;
		}
		bool is_in_query = start > word.data && is_in(start[-1], "?&");
		enum name_kind kind = is_in_query && text_is_one_of(name, words_query_names)
					      ? NAME_OF_KEY
					      : kind_of(search, name);
		struct bytes value =
			kind ? attached_value(search, word, name, kind) : (struct bytes){ 0 };

		if (!value.size || is_lookup_key(name, value) || !mark_value(search, value, kind))
			continue;
		if (*end == '=' && start == word.data &&
		    (*start != '-' || kind == NAME_OF_PASSWORD))
			learn(search, value, kind);
		end = end_of(value) - 1;
	}
}

static bool follows_setter(const struct command_line *command, size_t index)
{
	for (int passed = 0; index-- && passed < 3; passed++) {
		struct bytes word = command_word_at(command, index);

		if (text_is_one_of(word, words_setters))
			return !command->is_prose;
		if (*word.data != '-')
			break;
	}
	return false;
}

/* For a value that is the rest of its line, as in an HTTP header or YAML. */
static void mark_rest(const struct search *search, size_t index, enum name_kind kind)
{
	const struct command_line *command = search->command;
	struct bytes first = command_word_at(command, index);

	if (*first.data == '-' || !mark_value(search, first, kind))
		return;
	while (++index < command->count && !shell_word_redirects(command_word_at(command, index)))
		mark(command->text, command_word_at(command, index));
}

/* For a name whose value is in a later word. */
static void mark_after(struct search *search, size_t index)
{
	const struct command_line *command = search->command;
	struct bytes word = command_word_at(command, index),
		     next = command_word_at(command, index + 1);
	struct bytes name = last_name_in(text_without_suffix(word, ":"));
	bool is_option = *word.data == '-' && name.size == word.size;
	bool has_colon = end_of(name) < end_of(word);

	/* The cheap tests come first, since most words are none of these. */
	if (!name.size || !next.size || is_marked(command->text, end_of(name) - 1) ||
	    shell_word_redirects(next) ||
	    !(is_option || has_colon || is_in(*next.data, "=:-") || follows_setter(command, index)))
		return;
	enum name_kind kind = kind_of(search, name);

	if (kind == NAME_PLAIN)
		return;
	if (text_is_one_of(next, command->is_prose ? "=" : "= => := :")) {
		mark_value(search, command_word_at(command, index + 2), kind);
	} else if (*next.data == '=' || (*next.data == ':' && !command->is_prose)) {
		mark_value(search, text_after(next, 1), kind);
	} else if (has_colon) {
		if (command->is_nested && !command->is_prose)
			mark_rest(search, index + 1, kind);
	} else if (is_option) {
		if (!text_starts_with(next, "--") && !is_lookup_key(name, next) &&
		    mark_value(search, next, kind) && kind == NAME_OF_PASSWORD &&
		    next.size >= LONG_VALUE)
			learn(search, next, kind);
	} else if (*next.data == '-') {
		search->named_kind = kind;
	} else if (follows_setter(command, index)) {
		mark_value(search, next, kind);
	}
}

static bool is_all_letters(struct bytes word)
{
	for (size_t i = 0; i < word.size; i++)
		if (!isalpha((uint8_t)word.data[i]))
			return false;
	return true;
}

static void mark_after_phrase(const struct search *search, size_t index, const char *phrase)
{
	const struct command_line *command = search->command;

	for (struct bytes rest = bytes_of(phrase); rest.size;) {
		struct bytes wanted = text_take_until(&rest, ' '),
			     word = command_word_at(command, index++);

		if (*wanted.data != '*' && (word.size != wanted.size ||
					    strncasecmp(word.data, wanted.data, word.size) != 0))
			return;
	}
	struct bytes value = command_word_at(command, index);

	if (!text_is_one_of(value, "= PASSWORD") && !(command->is_prose && is_all_letters(value)))
		mark_value(search, value, NAME_OF_PASSWORD);
}

/* As in `grafana-cli admin reset-admin-password X`. */
static bool changes_password(struct bytes word)
{
	if (*word.data == '-' || !strpbrk(word.data, "-_:") || !word_is_made_of(word, "-_:") ||
	    name_kind_of(word.data, word.size) != NAME_OF_PASSWORD)
		return false;
	for (const char *at = word.data; at < end_of(word); at += strcspn(at, "-_:") + 1)
		if (text_is_one_of((struct bytes){ at, strcspn(at, "-_:") }, words_changers))
			return true;
	return false;
}

void mark_by_name(const struct command_line *command, struct secret_values *values)
{
	struct search search = { command, values };

	for (size_t i = 0; i < command->count; i++) {
		struct command_word word = command->words[i];

		if (!word.is_script || !shell_words_would_split(word.text, true))
			mark_inside(&search, word.text);
		mark_after(&search, i);
		if (i && !command->is_prose && word.text.size &&
		    !is_marked(command->text, word.text.data) && changes_password(word.text) &&
		    !word_has_known_extension(command_word_at(command, i + 1)))
			mark_rest(&search, i + 1, NAME_OF_PASSWORD);
		for (size_t j = 0; j < ARRAY_SIZE(phrases); j++)
			if (tolower((uint8_t)*word.text.data) == *phrases[j])
				mark_after_phrase(&search, i, phrases[j]);
	}
}
