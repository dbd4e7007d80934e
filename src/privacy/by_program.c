#include "privacy/by_program.h"

#include <ctype.h>

#include "privacy/shell_words.h"
#include "privacy/words.h"

/* Of the letters in a group of options such as -xvp. */
#define LONGEST_GROUP 6
#define LAST_OPERAND (-1)

enum rule_kind {
	RULE_OPTIONS,
	RULE_OPERANDS,
	RULE_NEXT_WORD,
	RULE_INPUT,
	RULE_PLAIN,
};

static const struct rule {
	enum rule_kind kind;
	const char *programs;
	const char *after;
	const char *names;
	const char *until;
	const char *separator; /* only what follows it is secret */
	bool is_attached;
	bool is_apart;
	int first_operand;
} rules[] = {
#define ANY_FORM .is_attached = true, .is_apart = true
#define OPTIONS(programs, after, names) { RULE_OPTIONS, programs, after, names, ANY_FORM },
#define ATTACHED(programs, after, names) \
	{ RULE_OPTIONS, programs, after, names, .is_attached = true },
#define APART(programs, after, names) { RULE_OPTIONS, programs, after, names, .is_apart = true },
#define LEADING(programs, until, names) { RULE_OPTIONS, programs, "", names, until, ANY_FORM },
#define PAIRS(programs, after, names, sign) \
	{ RULE_OPTIONS, programs, after, names, .separator = (sign), ANY_FORM },
#define OPERANDS(programs, after, first) \
	{ RULE_OPERANDS, programs, after, .first_operand = (first) },
#define OPERAND_PAIRS(programs, after, sign) \
	{ RULE_OPERANDS, programs, after, .separator = (sign), .first_operand = 1 },
#define NEXT_WORD(programs, after) { RULE_NEXT_WORD, programs, after },
#define INPUT(programs, after) { RULE_INPUT, programs, after },
#define PLAIN(programs, after, names) { RULE_PLAIN, programs, after, names },
#include "privacy/rules/programs.def"
};

struct program_entry {
	uint32_t rule;
	uint32_t next; /* for the same program, or NO_ID */
};

/* So that mysql5.7 is mysql. */
static uint64_t key_of(struct bytes program)
{
	while (program.size && is_in(program.data[program.size - 1], DIGITS ".-"))
		program.size--;
	return text_hash(program);
}

void program_index_init(struct program_index *index)
{
	*index = (struct program_index){ 0 };
	for (uint32_t rule = 0; rule < ARRAY_SIZE(rules); rule++)
		for (struct bytes rest = bytes_of(rules[rule].programs); rest.size;) {
			uint64_t key = key_of(text_take_until(&rest, ' '));
			struct program_entry entry = { rule, map_get(&index->first_by_name, key) };

			map_put(&index->first_by_name, key,
				(uint32_t)vector_push(&index->entries, entry));
		}
}

void program_index_deinit(struct program_index *index)
{
	map_deinit(&index->first_by_name);
	vector_deinit(&index->entries);
}

struct bytes program_named_by(struct bytes word)
{
	static const char *const extensions[] = { ".exe", ".sh", ".py" };
	const char *start = end_of(word);

	while (start > word.data && (is_alphanumeric(start[-1]) || is_in(start[-1], "_-.")))
		start--;
	struct bytes before = between(word.data, start), name = between(start, end_of(word));

	if (text_ends_with(before, "/") && !text_ends_with(before, "bin/") &&
	    (*word.data == '-' || text_is_one_of(text_basename(before), words_data_folders)))
		return (struct bytes){ start, 0 };
	for (size_t i = 0; i < ARRAY_SIZE(extensions); i++)
		name = text_without_suffix(name, extensions[i]);
	return name;
}

static bool is_letter_option(struct bytes option)
{
	return option.size == 2 && option.data[0] == '-';
}

static bool is_group(struct bytes word)
{
	for (size_t i = 1; i < word.size; i++)
		if (!isalpha((uint8_t)word.data[i]))
			return false;
	return word.size > 2 && word.size <= 1 + LONGEST_GROUP && word.data[0] == '-';
}

static bool starts_with(struct bytes word, struct bytes start)
{
	return word.size >= start.size && !memcmp(word.data, start.data, start.size);
}

/* Whether `word` is one of `list`, in which -b may be in a group, and a final * is anything. */
static bool is_one_of(struct bytes word, const char *list)
{
	for (struct bytes rest = bytes_of(list); rest.size;) {
		struct bytes item = text_take_until(&rest, ' ');

		if (text_same(word, item) ||
		    (text_ends_with(item, "*") &&
		     starts_with(word, text_without_suffix(item, "*"))) ||
		    (is_letter_option(item) && is_group(word) && strchr(word.data, item.data[1])))
			return true;
	}
	return false;
}

/* As in docker run --name mongo -p 27017:27017. */
static bool is_port_mapping(struct bytes value)
{
	return strspn(value.data, DIGITS ".:") == value.size && text_contains(value, ":");
}

static void mark_value(const struct rule *rule, struct command_line *command, struct bytes value)
{
	if (rule->separator) {
		text_take_until(&value, *rule->separator);
		/* Oracle's USER/PASSWORD@DATABASE. */
		if (*rule->separator == '/' && value.size)
			value = between(value.data,
					memrchr(value.data, '@', value.size) ?: end_of(value));
	} else if (is_port_mapping(value)) {
		return;
	}
	if (!value_is_plain(value, NAME_OF_PASSWORD) && !shell_word_redirects(value))
		mark(command->text, value);
}

/* -password may be -p with its value, or an option whose value comes next. */
static bool may_be_secret_option(struct bytes word, struct bytes rest)
{
	return rest.size && word_is_made_of(word, "-_") && !word_looks_random(word) &&
	       name_kind_of(word.data, word.size) > name_kind_of(rest.data, rest.size);
}

static void mark_option(const struct rule *rule, struct command_line *command, size_t index,
			struct bytes option)
{
	struct bytes word = command_word_at(command, index),
		     next = command_word_at(command, index + 1);

	if (!starts_with(word, option)) {
		if (rule->is_attached && rule->is_apart && is_letter_option(option) &&
		    is_group(word) && word.data[word.size - 1] == option.data[1] &&
		    *next.data != '-')
			mark_value(rule, command, next);
		return;
	}
	struct bytes rest = text_after(word, option.size);

	if (rule->is_attached && rule->is_apart && may_be_secret_option(word, rest) &&
	    !text_starts_with(next, "--"))
		mark(command->text, next);
	if (!rest.size && rule->is_apart && !text_starts_with(next, "--"))
		mark_value(rule, command, next);
	else if (*rest.data == '=' && rule->is_apart)
		mark_value(rule, command, text_after(rest, 1));
	else if (rule->is_attached && !text_starts_with(option, "--"))
		mark_value(rule, command, rest);
}

/* Returns where the options ended. */
static size_t mark_options(const struct rule *rule, struct command_line *command, size_t index)
{
	for (; index < command->count; index++) {
		struct bytes word = command_word_at(command, index);

		if (rule->until && text_is_one_of(program_named_by(word), rule->until))
			break;
		for (struct bytes rest = bytes_of(rule->names); rest.size;)
			mark_option(rule, command, index, text_take_until(&rest, ' '));
	}
	return index;
}

/* An option's value is counted as an operand, so more may be hidden than need be, but never less.
 */
static void mark_operands(const struct rule *rule, struct command_line *command, size_t index)
{
	struct bytes last = bytes_of("");
	int count = 0;

	for (; index < command->count; index++) {
		struct bytes word = command_word_at(command, index);
		/* A password may start with a dash, but then it is seldom all small letters. */
		bool is_option = *word.data == '-' &&
				 (word.size <= 3 || is_group(word) || !count ||
				  !word.data[strspn(word.data, "-abcdefghijklmnopqrstuvwxyz")] ||
				  text_starts_with(word, "--"));

		if (shell_word_redirects(word))
			break;
		if (is_option)
			continue;
		last = word;
		/* A script for sqlplus, or a file of values for vault. */
		if (++count >= rule->first_operand && rule->first_operand != LAST_OPERAND &&
		    !(rule->separator && (*word.data == '@' || word_has_known_extension(word)) &&
		      !text_contains(text_after(word, 1), "@")))
			mark_value(rule, command, word);
	}
	if (rule->first_operand == LAST_OPERAND)
		mark_value(rule, command, last);
}

static void add_plain_names(struct command_line *command, const char *names)
{
	for (size_t i = 0; i < ARRAY_SIZE(command->plain_names); i++)
		if (!command->plain_names[i]) {
			command->plain_names[i] = names;
			return;
		}
}

/* `index` is that of the word after the program. Returns how far the rule has looked. */
static size_t apply(const struct rule *rule, struct command_line *command, size_t index)
{
	if (*rule->after) {
		while (index < command->count &&
		       !is_one_of(command_word_at(command, index), rule->after))
			index++;
		if (index++ == command->count)
			return command->count;
	}
	if (rule->kind == RULE_OPTIONS)
		return mark_options(rule, command, index);
	if (rule->kind == RULE_OPERANDS)
		mark_operands(rule, command, index);
	if (rule->kind == RULE_NEXT_WORD && *command_word_at(command, index).data != '-')
		mark_value(rule, command, command_word_at(command, index));
	if (rule->kind == RULE_PLAIN)
		add_plain_names(command, rule->names);
	command->reads_secret |= rule->kind == RULE_INPUT;
	return command->count;
}

void mark_by_program(const struct program_index *index, struct command_line *command)
{
	/* No rule looks at a word twice, however often its program is named. */
	uint32_t reached[ARRAY_SIZE(rules)] = { 0 };

	for (size_t i = 0; i < command->count; i++) {
		struct bytes program = program_named_by(command_word_at(command, i));

		for (uint32_t at = map_get(&index->first_by_name, key_of(program)); at != NO_ID;
		     at = index->entries.items[at].next) {
			uint32_t rule = index->entries.items[at].rule;

			if (i >= reached[rule])
				reached[rule] = (uint32_t)apply(&rules[rule], command, i + 1);
		}
	}
}
