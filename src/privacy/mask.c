/*
 * One pass over each argument marks bytes as secret. It does not parse the shell, so the same rules
 * work at any depth of `sh -c` and `ssh` quoting; where quoting is unclear it hides too much rather
 * than too little.
 */
#include "privacy/mask.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "model/strings.h"
#include "privacy/names.h"
#include "privacy/secret_names.h"

#define BLANKS " \t\n"
#define QUOTES "'\""
/* Shorter than this, a lone name before the @ of a URL is a user and not a token. */
#define SHORTEST_URL_TOKEN 20
#define LONGEST_URL 2048
/* Values may overlap, so past this many looks at each byte the rest of an argument is hidden. */
#define LOOKS_PER_BYTE 64

/* Programs whose password option has a name that says nothing. */
static const struct short_option {
	const char *programs;
	const char *flag;
	bool may_stand_apart;
} short_options[] = {
	{ "mysql mysqldump mysqladmin mariadb mariadb-dump", "-p", false },
	{ "sshpass login", "-p", true },
	{ "redis-cli", "-a", true },
	{ "ipmitool", "-P", true },
	{ "ldapsearch ldapadd ldapmodify ldapdelete", "-w", true },
};

/* Positions are pointers into `text`, a copy of the argv with one more NUL at its end. */
struct scan {
	struct bytes text;
	bool *is_secret;
	bool is_prose;

	struct bytes argument;
	const char *first_blank; /* in the argument, or its end */
	bool is_script;
	int64_t looks_left;

	bool follows_shell;
	bool follows_ssh;
	bool follows_curl;
	bool follows_set;
	const struct short_option *short_option;
};

static bool is_in(char character, const char *set)
{
	return character && strchr(set, character);
}

static const char *skip(const char *at, const char *set)
{
	return at + strspn(at, set);
}

static const char *skip_until(const char *at, const char *set)
{
	return at + strcspn(at, set);
}

static const char *end_of(struct bytes bytes)
{
	return bytes.data + bytes.size;
}

static struct bytes between(const char *start, const char *end)
{
	return (struct bytes){ start, (size_t)(end - start) };
}

static char before(const struct scan *masker, const char *at)
{
	return (char)(at > masker->argument.data ? at[-1] : '\0');
}

static void hide(struct scan *masker, struct bytes value)
{
	masker->looks_left -= (int64_t)value.size;
	if (!text_is_one_of(value, "yes no on off true false ON OFF True False"))
		memset(masker->is_secret + (value.data - masker->text.data), true, value.size);
}

static void hide_after_colon(struct scan *masker, struct bytes word)
{
	const char *colon = memchr(word.data, ':', word.size);

	masker->looks_left -= (int64_t)word.size;
	if (colon)
		hide(masker, between(colon + 1, end_of(word)));
}

/* The end of a quoted run that opens at `open`; the closer must be escaped as the opener is. */
static const char *quoted_end(const char *open)
{
	size_t escapes = strspn(open, "\\");
	char quote = open[escapes];
	const char *at = open + escapes + 1;

	for (; *at; at += *at != '\0') {
		size_t run = strspn(at, "\\");

		at += run;
		if (*at == quote && (run == escapes || (quote == '\'' && !escapes)))
			return at + 1;
	}
	return at;
}

static const char *shell_word_end(const char *at)
{
	/* The first two are how a single quote is written inside single quotes. */
	static const char *const brackets[][2] = {
		{ "'\"'\"'", "'\"'\"'" },
		{ "'\\''", "'\\''" },
		{ "$(", ")" },
		{ "`", "`" },
		{ "[", "]" },
	};

	while (*at && !is_in(*at, BLANKS ";&|")) {
		const char *escaped = skip(at, "\\");
		const char *next =
			is_in(*escaped, QUOTES) ? quoted_end(at) : escaped + (*escaped != '\0');

		for (size_t i = 0; i < ARRAY_SIZE(brackets); i++) {
			if (strncmp(at, brackets[i][0], strlen(brackets[i][0])) != 0)
				continue;
			const char *closer = strstr(at + strlen(brackets[i][0]), brackets[i][1]);

			next = closer ? closer + strlen(brackets[i][1]) : strchr(at, '\0');
		}
		at = next;
	}
	return at;
}

/* The value that starts at `value` and belongs to `name`, as in KEY=value. */
static struct bytes attached_value(const struct scan *masker, struct bytes name, const char *value)
{
	const char *end = shell_word_end(value);

	if (is_in(before(masker, name.data), "?&")) /* in the query of a URL */
		return between(value, end);
	if (!masker->is_script && name.data < masker->first_blank)
		return between(value, end_of(masker->argument));
	if (is_in(before(masker, name.data), QUOTES) && quoted_end(name.data - 1) > end)
		return between(value, quoted_end(name.data - 1));
	while (!masker->is_script && is_in(*end, ";&|")) /* which only a shell would stop at */
		end = shell_word_end(end + 1);
	return between(value, end);
}

/* The next argument, or the next word in this one. It is empty if something else follows. */
static struct bytes word_after(const struct scan *masker, struct bytes name)
{
	const char *end = end_of(name);
	const char *start = skip(end + is_in(*end, QUOTES), is_in(*end, QUOTES) ? ", \t" : " \t");

	while (!strncmp(start, "\\\n", 2))
		start = skip(start + 2, " \t");
	if (!*end && end + 1 < end_of(masker->text))
		return bytes_of(end + 1);
	return between(start, is_in(start[-1], BLANKS ",") ? shell_word_end(start) : start);
}

/* `start` is just after "://". The last @ counts, as passwords often hold one. */
static void mask_url(struct scan *masker, const char *start)
{
	struct bytes url = { start, 0 }, host;

	while (url.size < LONGEST_URL && start[url.size] && !is_in(start[url.size], BLANKS))
		url.size++;
	host = between(start, memchr(start, '/', url.size) ?: end_of(url));

	const char *colon = memchr(start, ':', host.size);
	const char *sign = memrchr(start, '@', host.size);

	/* A slash may be part of the password, unless the colon is that of a port or of IPv6. */
	if (!sign && colon && *start != '[' && skip(colon + 1, "0123456789") != end_of(host))
		sign = memchr(start, '@', url.size);
	if (sign && colon && colon < sign)
		hide(masker, between(colon + 1, sign));
	else if (sign && sign - start >= SHORTEST_URL_TOKEN)
		hide(masker, between(start, sign));
}

/* As in an HTTP header, JSON or YAML. */
static void mask_after_colon(struct scan *masker, struct bytes name, const char *colon)
{
	const char *value = skip(colon + 1, " \t");
	const char *opener = skip(value, "\\");

	/* A path, a scope, or a prompt whose closing quote follows at once. */
	if (is_in(before(masker, name.data), "/:") || *value == ':' ||
	    (colon == end_of(name) && value == colon + 1 && is_in(*opener, QUOTES) &&
	     is_in(opener[1], BLANKS)))
		return;
	if (is_in(*opener, QUOTES))
		hide(masker, between(value, quoted_end(value)));
	else if (*value == '[')
		hide(masker, between(value, shell_word_end(value)));
	else if (!masker->is_script && name.data == masker->argument.data)
		hide(masker, between(value, end_of(masker->argument)));
	else if (is_in(before(masker, name.data), QUOTES) && colon == end_of(name))
		hide(masker, between(value, quoted_end(name.data - 1)));
	else
		hide(masker, between(value, skip_until(value, QUOTES "\n;&|")));
}

/* -u USER:PASSWORD, in which the u may end a cluster or run into the name. */
static bool mask_curl_user(struct scan *masker, struct bytes flag)
{
	bool is_short = flag.size > 1 && flag.data[1] != '-';

	if (is_short ? flag.data[1] == 'u' && flag.size > 2
		     : text_ends_with(flag, "-user") && *end_of(flag) == '=')
		hide_after_colon(masker, attached_value(masker, flag, flag.data));
	else if (text_ends_with(flag, is_short ? "u" : "-user"))
		hide_after_colon(masker, word_after(masker, flag));
	else
		return false;
	return true;
}

static void mask_flag(struct scan *masker, struct bytes flag)
{
	const struct short_option *option = masker->short_option;

	if (option && text_starts_with(flag, option->flag)) {
		const char *value = flag.data + strlen(option->flag);

		if (*value && !is_in(*value, BLANKS))
			hide(masker, attached_value(masker, flag, value));
		else if (option->may_stand_apart)
			hide(masker, word_after(masker, flag));
		masker->short_option = NULL; /* sshpass is followed by ssh, whose -p is a port */
	} else if (!(masker->follows_curl && mask_curl_user(masker, flag)) &&
		   name_is_secret(flag)) {
		struct bytes value = word_after(masker, flag);

		if (!text_starts_with(value, "--"))
			hide(masker, value);
	}
}

static void mask_name(struct scan *masker, struct bytes name)
{
	const char *end = end_of(name);
	const char *sign = skip(skip(end, "\\" QUOTES), " ");

	if (!strncmp(end, "://", 3))
		mask_url(masker, end + 3);
	else if (*sign == '=' && name_is_secret(name))
		hide(masker,
		     attached_value(masker, name, sign == end ? sign + 1 : skip(sign + 1, " ")));
	else if (name.data[0] == '-')
		mask_flag(masker, name);
	else if (*sign == ':' && !masker->is_prose && name_is_secret(name))
		mask_after_colon(masker, name, sign);
	else if (word_is_token(name))
		hide(masker, name);
	else if (text_equals(name, "Bearer") ||
		 (text_is_one_of(name, "PASSWORD password") && is_in(*sign, QUOTES)) ||
		 (masker->follows_set && !*end && name_is_secret(name)))
		hide(masker, word_after(masker, name));
}

/* A name is taken for a program unless it ends a path that does not look like a program's. */
static void note_program(struct scan *masker, struct bytes name)
{
	struct bytes directory = between(masker->argument.data, name.data);

	if ((*end_of(name) && !is_in(*end_of(name), BLANKS)) ||
	    (directory.data != masker->text.data && text_ends_with(directory, "/") &&
	     !text_ends_with(directory, "bin/") && !text_ends_with(directory, "./")))
		return;
	masker->follows_shell |= text_is_one_of(name, "sh bash dash zsh ksh su");
	masker->follows_ssh |= text_equals(name, "ssh");
	masker->follows_curl |= text_equals(name, "curl");
	for (size_t i = 0; i < ARRAY_SIZE(short_options); i++)
		if (text_is_one_of(name, short_options[i].programs))
			masker->short_option = &short_options[i];
}

static void mask_argument(struct scan *masker)
{
	const char *limit = end_of(masker->argument);

	masker->first_blank = skip_until(masker->argument.data, BLANKS);
	masker->looks_left = LOOKS_PER_BYTE * (int64_t)masker->argument.size;
	for (const char *start = masker->argument.data, *end; start < limit; start = end + 1) {
		for (end = start; isalnum((unsigned char)*end) || is_in(*end, "_-.");)
			end++;
		if (masker->looks_left < 0) {
			hide(masker, between(start, limit));
			return;
		}
		if (end > start) {
			mask_name(masker, between(start, end));
			note_program(masker, between(start, end));
		}
	}
}

struct masker {
	struct strings values;
};

struct masker *masker_create(void)
{
	struct masker *masker = xcalloc(1, sizeof(*masker));

	for (char **entry = environ; *entry; entry++)
		masker_learn_variables(masker, (struct bytes){ *entry, strlen(*entry) + 1 });
	return masker;
}

void masker_destroy(struct masker *masker)
{
	if (masker)
		strings_deinit(&masker->values);
	free(masker);
}

void masker_learn_values(struct masker *masker, struct bytes values)
{
	for (struct bytes value; text_take_item(&values, &value);)
		if (value.size >= 8)
			strings_intern(&masker->values, value);
}

void masker_learn_variables(struct masker *masker, struct bytes variables)
{
	for (struct bytes entry; text_take_item(&variables, &entry);) {
		struct bytes name = text_take_until(&entry, '=');

		if (name_kind_of(name.data, name.size) != NAME_PLAIN)
			masker_learn_values(masker, entry);
	}
}

static void mark_values(const struct strings *values, struct bytes argv, bool *is_secret)
{
	for (string_id id = 0; id < values->ends.count && argv.size; id++) {
		struct bytes value = strings_get(values, id);

		for (const char *at = argv.data;
		     (at = memmem(at, between(at, end_of(argv)).size, value.data, value.size));
		     at += value.size)
			memset(is_secret + (at - argv.data), true, value.size);
	}
}

static void mask_list(const struct strings *values, struct buffer *out, struct bytes argv,
		      bool is_prose)
{
	AUTO_FREE bool *is_secret = xcalloc(argv.size + 1, sizeof(bool));
	AUTO(buffer_deinit) struct buffer copy = { 0 };

	buffer_append(&copy, argv.data, argv.size);
	struct scan masker = { .text = { buffer_string(&copy), argv.size },
			       .is_secret = is_secret,
			       .is_prose = is_prose };

	for (struct bytes rest = masker.text; text_take_item(&rest, &masker.argument);) {
		mask_argument(&masker);
		masker.follows_set = text_equals(masker.argument, "set");
		masker.is_script =
			masker.follows_ssh ||
			(masker.follows_shell && text_is_one_of(masker.argument, "-c -ec -lc -xc"));
	}
	mark_values(values, argv, is_secret);
	for (size_t i = 0; i < argv.size; i++) {
		if (!is_secret[i])
			buffer_append_byte(out, argv.data[i]);
		else if (!i || !is_secret[i - 1])
			buffer_append_string(out, MASK);
	}
}

void mask_argv(struct masker *masker, struct buffer *out, struct bytes argv)
{
	mask_list(&masker->values, out, argv, false);
}

void mask_prose(struct masker *masker, struct buffer *out, struct bytes list)
{
	mask_list(&masker->values, out, list, true);
}
