#include "privacy/by_sql.h"

#include <ctype.h>

#include "privacy/words.h"

/* How many tokens after its verb show that a statement is one. */
#define TELLING_TOKENS 3
#define STATEMENT_STARTS ";\n="

#define LIST(name, words) static const char name[] = words;
#define STATEMENT(verbs, others)
#include "privacy/rules/sql.def"
#undef LIST
#undef STATEMENT

static const struct statement {
	const char *verbs;
	const char *others;
} statements[] = {
#define LIST(name, words)
#define STATEMENT(verbs, others) { verbs, others },
#include "privacy/rules/sql.def"
};

/* A word, or one other character. It is empty at the end. */
static struct bytes token_at(const char *at)
{
	struct bytes token = { at + strspn(at, BLANKS), 0 };

	while (is_alphanumeric(token.data[token.size]) || is_in(token.data[token.size], "_-"))
		token.size++;
	token.size += !token.size && *token.data;
	return token;
}

static bool is_in_capitals(struct bytes word)
{
	for (size_t i = 0; i < word.size; i++)
		if (!isupper((uint8_t)word.data[i]))
			return false;
	return true;
}

static bool starts_statement(struct bytes verb, bool is_prose)
{
	for (size_t i = 0; i < ARRAY_SIZE(statements) && is_in(*end_of(verb), BLANKS); i++) {
		if (!word_is_listed_in_any_case(verb, statements[i].verbs))
			continue;
		if (is_in_capitals(verb))
			return true;
		struct bytes token = verb;

		for (int count = 0; count < TELLING_TOKENS && !is_prose; count++) {
			token = token_at(end_of(token));
			if (word_is_listed_in_any_case(token, statements[i].others))
				return true;
		}
	}
	return false;
}

/* What is between the quotes, in which a quote may be doubled or follow a backslash. */
static struct bytes literal_at(const char *quote)
{
	const char *at = quote + 1;

	if (*quote == '$')
		return between(at + 1, strstr(at + 1, "$$") ?: strchr(at, '\0'));
	while (*at && (*at != *quote || at[1] == *quote))
		at += at[1] && (*at == '\\' || *at == *quote) ? 2 : 1;
	return between(quote + 1, at);
}

static bool is_name(struct bytes literal, struct bytes before)
{
	bool is_double = literal.data[-1] == '"';

	/* As in 'ann'@'localhost'. */
	if (text_equals(before, "@") || (*end_of(literal) && end_of(literal)[1] == '@'))
		return true;
	return word_is_listed_in_any_case(before, sql_namers) ||
	       (is_double && (text_equals(before, ".") ||
			      word_is_listed_in_any_case(before, sql_double_namers)));
}

/* Returns the end of the statement. */
static const char *mark_statement(struct marked_text text, struct bytes token)
{
	for (struct bytes before = token;
	     (token = token_at(end_of(before))).size && *token.data != ';'; before = token) {
		if (!is_in(*token.data, QUOTES) && strncmp(token.data, "$$", 2) != 0)
			continue;
		struct bytes literal = literal_at(token.data);

		if (!is_name(literal, before))
			mark(text, literal);
		token = between(token.data,
				end_of(literal) +
					(*end_of(literal) ? literal.data - token.data : 0));
	}
	return token.data;
}

void mark_sql_literals(struct marked_text text, struct bytes word, bool is_prose)
{
	/* The statement may be attached to an option such as -e. */
	const char *at = word.data + (word.size > 2 && word.data[0] == '-' ? 2 : 0);

	for (;; at++) {
		struct bytes verb = token_at(at);

		at = starts_statement(verb, is_prose) ? mark_statement(text, verb) : verb.data;
		at += strcspn(at, STATEMENT_STARTS);
		if (!*at)
			return;
	}
}
