#include "privacy/shell_words.h"

#define OPERATORS ";&|()<>"
#define OPENERS "[{("
#define LIST_PUNCTUATION OPENERS ")}],"

struct splitter {
	struct bytes text;
	size_t at;
	struct decoded_text *words;
	size_t word_start; /* in `words` */
	bool is_in_word;   /* which may be empty, as '' is */
	bool is_in_list;   /* a bracket has opened before a quote */
};

static char peek(const struct splitter *splitter, size_t ahead)
{
	size_t at = splitter->at + ahead;

	return (char)(at < splitter->text.size ? splitter->text.data[at] : '\0');
}

/* Takes `size` bytes, which stand for `byte`. */
static void put(struct splitter *splitter, char byte, size_t size)
{
	decoded_text_put(splitter->words, byte, splitter->at, size);
	splitter->at += size;
	splitter->is_in_word = true;
}

static void end_word(struct splitter *splitter)
{
	if (splitter->is_in_word)
		put(splitter, '\0', 0);
	splitter->is_in_word = false;
	splitter->word_start = splitter->words->bytes.size;
}

/* \n is a line break to JSON, to printf and in $'', and elsewhere it does no harm to think so. */
static void take_character(struct splitter *splitter, bool has_escapes)
{
	char next = peek(splitter, 1);

	if (!has_escapes || peek(splitter, 0) != '\\')
		put(splitter, peek(splitter, 0), 1);
	else if (!next || next == '\n')
		splitter->at += next ? 2 : 1;
	else
		put(splitter, (char)(next == 'n' ? '\n' : next), 2);
}

static void take_quoted(struct splitter *splitter, bool has_escapes)
{
	char quote = peek(splitter, 0);

	splitter->is_in_word = true;
	for (splitter->at++; peek(splitter, 0) && peek(splitter, 0) != quote;)
		take_character(splitter, has_escapes);
	splitter->at += peek(splitter, 0) == quote;
}

/* \"a b\" is quoted for a reader further in, which gets it as one word with its quotes. */
static void take_escaped_quotes(struct splitter *splitter)
{
	for (int quotes = 0; quotes < 2 && peek(splitter, 0);) {
		quotes += peek(splitter, 0) == '\\' && peek(splitter, 1) == '"';
		take_character(splitter, true);
	}
}

/* $(...) or {{...}}, after two opening characters. */
static void take_bracketed(struct splitter *splitter, char opener, char closer)
{
	int depth = 0;

	for (splitter->at += 2; peek(splitter, 0) && (depth || peek(splitter, 0) != closer);) {
		depth += (peek(splitter, 0) == opener) - (peek(splitter, 0) == closer);
		take_character(splitter, false);
	}
	splitter->at += peek(splitter, 0) == closer;
	splitter->at += closer == '}' && peek(splitter, 0) == closer;
}

static void take_operator(struct splitter *splitter)
{
	struct decoded_text *words = splitter->words;
	char first = peek(splitter, 0);

	/* The descriptor in 2>&1 is no operand. */
	if (first == '>' && words->bytes.size == splitter->word_start + 1 &&
	    is_in(words->bytes.data[splitter->word_start], DIGITS))
		words->bytes.size = words->origins.count = splitter->word_start;
	else
		end_word(splitter);
	put(splitter, (char)(is_in(first, "\n()") ? ';' : first), 1);
	for (int i = 0; i < 2 && is_in(first, "&|<>") && peek(splitter, 0) == first; i++)
		put(splitter, first, 1);
	splitter->at += is_in(first, "<>") && peek(splitter, 0) == '&';
	end_word(splitter);
}

static void skip_blanks(struct splitter *splitter)
{
	while (is_in(peek(splitter, 0), BLANKS))
		splitter->at++;
}

static bool opens_list(const struct splitter *splitter, bool is_script)
{
	size_t ahead = 1;

	if (!is_in(peek(splitter, 0), OPENERS))
		return false;
	while (!is_script && is_in(peek(splitter, ahead), BLANKS))
		ahead++;
	return is_in(peek(splitter, ahead + (peek(splitter, ahead) == '\\')), QUOTES);
}

static void take_next(struct splitter *splitter, bool is_script)
{
	char first = peek(splitter, 0), second = peek(splitter, 1);

	splitter->is_in_list |= opens_list(splitter, is_script);
	if (first == '$' && second == '\'') {
		splitter->at++;
		take_quoted(splitter, true);
	} else if (is_in(first, QUOTES "`")) {
		take_quoted(splitter, first == '"');
	} else if (first == '\\' && second == '"') {
		take_escaped_quotes(splitter);
	} else if (first == '$' && second == '(') {
		take_bracketed(splitter, '(', ')');
	} else if (first == '{' && second == '{') {
		take_bracketed(splitter, '{', '}');
	} else if (splitter->is_in_list && first == ':') { /* a key and its value are one word */
		put(splitter, first, 1);
		put(splitter, ' ', 0);
		skip_blanks(splitter);
	} else if (is_in(first, " \t\r") ||
		   (splitter->is_in_list && is_in(first, LIST_PUNCTUATION))) {
		end_word(splitter);
		splitter->at++;
	} else if (first == '\n' || (is_script && is_in(first, OPERATORS))) {
		take_operator(splitter);
	} else {
		take_character(splitter, true);
	}
}

void shell_words_split(struct bytes text, bool is_script, struct decoded_text *words)
{
	struct splitter splitter = { .text = text,
				     .words = words,
				     .word_start = words->bytes.size };

	while (peek(&splitter, 0))
		take_next(&splitter, is_script);
	end_word(&splitter);
}

bool shell_words_would_split(struct bytes text, bool is_script)
{
	if (shell_word_ends_command(text) || shell_word_redirects(text))
		return false;
	return strcspn(text.data, is_script ? BLANKS QUOTES "\\" OPERATORS : BLANKS QUOTES "\\") <
	       text.size;
}

bool shell_word_ends_command(struct bytes word)
{
	return word.size <= 2 && text_is_one_of(word, "; & && | ||");
}

bool shell_word_redirects(struct bytes word)
{
	return word.size <= 3 && text_is_one_of(word, "< << <<< > >>");
}
