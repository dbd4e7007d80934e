/*
 * Each kind of rule marks the bytes that it takes for secret. An argument that holds blanks or
 * quotes may be a command line itself, so it is split into words, which go through the same rules.
 * That is how they reach any depth of `sh -c` and `ssh`, and into JSON and encoded URLs.
 *
 * The Ansible callback has the same design in Python, for its trace file, and reads the same rules.
 */
#include "privacy/mask.h"

#include "privacy/by_name.h"
#include "privacy/by_program.h"
#include "privacy/by_shape.h"
#include "privacy/by_sql.h"
#include "privacy/shell_words.h"
#include "privacy/words.h"

/* What is quoted more deeply than this is hidden whole. */
#define DEEPEST 10
#define LONGEST_THREAD_NAME 15

struct masker {
	struct secret_values values;
	struct shape_index shapes;
	struct program_index programs;
};

struct pass {
	struct masker *masker;
	bool is_prose;
	int depth;
	const char *values_start; /* no value is looked for before this */
};

struct masker *masker_create(void)
{
	struct masker *masker = xcalloc(1, sizeof(*masker));

	shape_index_init(&masker->shapes);
	program_index_init(&masker->programs);
	for (char **entry = environ; entry && *entry; entry++)
		masker_learn_variables(masker, bytes_of(*entry));
	return masker;
}

void masker_destroy(struct masker *masker)
{
	if (!masker)
		return;
	secret_values_deinit(&masker->values);
	shape_index_deinit(&masker->shapes);
	program_index_deinit(&masker->programs);
	free(masker);
}

void masker_learn_variables(struct masker *masker, struct bytes variables)
{
	for (struct bytes value; text_take_item(&variables, &value);) {
		struct bytes name = text_take_until(&value, '=');
		enum name_kind kind = name_kind_of(name.data, name.size);

		if (kind != NAME_PLAIN && !value_is_plain(value, kind))
			secret_values_add(&masker->values, value);
	}
}

void masker_learn_values(struct masker *masker, struct bytes values)
{
	for (struct bytes value; text_take_item(&values, &value);)
		if (!value_is_plain(value, NAME_OF_PASSWORD))
			secret_values_add(&masker->values, value);
}

void masker_set_learning(struct masker *masker, bool is_on)
{
	masker->values.is_closed = !is_on;
}

static bool decode_percents(struct bytes word, struct decoded_text *out)
{
	for (size_t at = 0; at < word.size;) {
		int64_t byte = percent_escape_at(text_after(word, at));
		size_t size = is_known(byte) ? 3 : 1;

		decoded_text_put(out, (char)known_or(byte, word.data[at]), at, size);
		at += size;
	}
	return out->bytes.size < word.size;
}

static void mark_list(struct pass pass, struct marked_text text);

/* NOLINTNEXTLINE(misc-no-recursion): to DEEPEST */
static void mark_nested(struct pass pass, struct marked_text text, struct command_word word)
{
	AUTO(decoded_text_deinit) struct decoded_text inner = { 0 };

	if (shell_words_would_split(word.text, word.is_script)) {
		mark_sql_literals(text, word.text, pass.is_prose);
		shell_words_split(word.text, word.is_script, &inner);
	} else if (!strchr(word.text.data, '%') || !decode_percents(word.text, &inner)) {
		return;
	}
	if (++pass.depth > DEEPEST) {
		mark(text, word.text);
		return;
	}
	struct marked_text inner_text = decoded_text_finish(&inner);

	pass.values_start = inner_text.list.data;
	mark_list(pass, inner_text);
	decoded_text_mark_source(&inner, text, word.text);
}

/* For a command that reads a secret: `echo X | command`, or `command <<< X`. */
static void mark_input(const struct command_line *command, const struct command_line *writer)
{
	bool is_echoed = false;

	for (size_t i = 0; i < writer->count; i++) {
		struct bytes word = command_word_at(writer, i);

		if (is_echoed && !text_is_one_of(word, "-n -e -ne -en %s") &&
		    !value_is_plain(word, NAME_OF_PASSWORD))
			mark(writer->text, word);
		is_echoed |= text_is_one_of(program_named_by(word), "echo printf yes");
	}
	for (size_t i = 0; i + 1 < command->count; i++)
		if (text_equals(command_word_at(command, i), "<<<"))
			mark(command->text, command_word_at(command, i + 1));
}

static bool is_code_option(struct bytes word)
{
	return text_equals(word, "--command") ||
	       (word.size <= 5 && text_starts_with(word, "-") && text_ends_with(word, "c"));
}

/* Notes which words are scripts. Returns how many words the first command has. */
static size_t delimit_command(struct command_word *words, size_t count)
{
	bool follows_shell = false, follows_evaluator = false;

	for (size_t i = 0; i < count; i++) {
		if (shell_word_ends_command(words[i].text))
			return i;
		struct bytes program = program_named_by(words[i].text);

		words[i].is_script =
			follows_evaluator || (follows_shell && is_code_option(words[i - 1].text));
		follows_shell |= text_is_one_of(program, words_shells);
		follows_evaluator |= text_is_one_of(program, words_evaluators);
	}
	return count;
}

/* NOLINTNEXTLINE(misc-no-recursion): to DEEPEST */
static void mark_list(struct pass pass, struct marked_text text)
{
	VECTOR(struct command_word) words = { 0 };
	struct command_line writer = { 0 };

	for (struct bytes rest = text.list, word; text_take_item(&rest, &word);)
		vector_push(&words, (struct command_word){ word });
	for (size_t first = 0; first < words.count;) {
		struct command_line command = {
			.text = text,
			.words = words.items + first,
			.count = delimit_command(words.items + first, words.count - first),
			.is_prose = pass.is_prose,
			.is_nested = pass.depth,
		};

		mark_by_program(&pass.masker->programs, &command);
		mark_by_name(&command, &pass.masker->values);
		if (command.reads_secret)
			mark_input(&command, &writer);
		first += command.count + 1;
		bool is_piped =
			first < words.count && text_equals(words.items[first - 1].text, "|");

		writer = is_piped ? command : (struct command_line){ 0 };
	}
	mark_shapes(&pass.masker->shapes, text);
	vector_for_each(word, &words) {
		mark_nested(pass, text, *word);
		if (word->text.data >= pass.values_start)
			mark_whole_value(&pass.masker->values, text, word->text);
	}
	/* A value that was escaped twice shows only now. */
	if (pass.depth)
		mark_long_values(&pass.masker->values, text);
	vector_deinit(&words);
}

/*
 * The program's own path, and that of its script if the kernel started it through "#!". A program
 * that sets its own title puts its arguments in the first string too.
 */
static const char *end_of_own_path(struct bytes argv)
{
	struct bytes program = text_take_until(&argv, '\0'), script = text_take_until(&argv, '\0');
	const char *blank = program.data + strcspn(program.data, BLANKS);

	if (blank < end_of(program))
		return blank;
	struct bytes name = program_named_by(program);

	while (name.size && is_in(name.data[name.size - 1], DIGITS "."))
		name.size--;
	bool is_script = text_is_one_of(name, words_interpreters) && *script.data != '-' &&
			 text_contains(script, "/") && word_is_path(script);

	return end_of(is_script ? script : program);
}

/* A value may start earlier, if it is a whole command line. */
static void mark_values_from(const struct secret_values *values, struct marked_text text,
			     const char *start)
{
	AUTO(buffer_deinit) struct buffer earlier_marks = { 0 };

	buffer_append(&earlier_marks, text.is_secret, (size_t)(start - text.list.data));
	mark_long_values(values, text);
	if (earlier_marks.size)
		memcpy(text.is_secret, earlier_marks.data, earlier_marks.size);
}

static void mark_argument(struct masker *masker, struct marked_text text, size_t start, size_t end)
{
	if (start >= end)
		return;
	AUTO_FREE char *copy = xcalloc(end - start + 2, 1);

	memcpy(copy, text.list.data + start, end - start);
	mark_list((struct pass){ masker, .values_start = copy },
		  (struct marked_text){ { copy, end - start + 1 }, text.is_secret + start });
}

/* Its own name follows the last "::", and its parameters are in brackets. */
static void mark_test_id(struct masker *masker, struct marked_text text)
{
	const char *id = text.list.data;
	size_t size = strlen(id), bracket = strcspn(id, "[("), name = bracket;
	bool is_closed = bracket < size && id[size - 1] == (id[bracket] == '[' ? ']' : ')');

	while (name && (name < 2 || id[name - 1] != ':' || id[name - 2] != ':'))
		name--;
	mark_argument(masker, text, name, bracket);
	mark_argument(masker, text, bracket + 1, size - is_closed);
	if (is_closed)
		text.is_secret[size - 1] = false;
}

void mask_text(struct masker *masker, enum text_kind kind, struct bytes text, struct buffer *out)
{
	AUTO_FREE char *copy = xcalloc(text.size + 2, 1);
	AUTO_FREE bool *is_secret = xcalloc(text.size + 1, sizeof(bool));

	if (!text.size)
		return;
	memcpy(copy, text.data, text.size);
	struct marked_text marked = { { copy, text.size + (copy[text.size - 1] != '\0') },
				      is_secret };
	struct pass pass = { masker, .is_prose = kind >= TEXT_PROSE, .values_start = copy };

	if (kind == TEXT_ARGV)
		pass.values_start = end_of_own_path(marked.list);
	if (kind == TEXT_PROGRAM)
		pass.values_start = end_of(marked.list);
	mark_list(pass, marked);
	mark_values_from(&masker->values, marked, pass.values_start);
	if (kind == TEXT_TEST_ID)
		mark_test_id(masker, marked);
	if (kind == TEXT_THREAD_NAME && strlen(copy) == LONGEST_THREAD_NAME)
		mark_cut_value(&masker->values, marked, bytes_of(copy));
	marked.list.size = text.size;
	marked_text_append(out, marked);
}
