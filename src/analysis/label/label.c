/*
 * A label goes to terminals and pull requests, and an argv may hold a secret that no rule could
 * know. So an argument is shown only if its place or its form says that it is harmless.
 */
#include "analysis/label/label.h"

#include "analysis/label/parts.h"
#include "analysis/label/words.h"
#include "privacy/marked_text.h"
#include "privacy/words.h"

/* Of commands inside commands. */
#define DEEPEST 6

/* A command as it is read: the program, and what follows it. */
struct run {
	size_t start;	   /* of its part of the text */
	struct bytes path; /* of the program or script, as it was given */
	struct bytes name;
	struct arguments arguments;
};

/* What the text holds so far is the command, unless this run is inside another. */
static void end_command(struct label *label, const struct tool *tool)
{
	if (label->depth)
		return;
	label->command.size = 0;
	buffer_append(&label->command, label->text.data, label->text.size);
	label->tool = tool;
}

static void identify(struct label *label, struct run *run, struct bytes arguments)
{
	const struct tool *tool = tool_find(&label->memo, run->name, arguments);

	if (tool->alias) {
		part_take_back(label, run->start);
		run->name = bytes_of(tool->alias);
	}
	if (tool->role == ROLE_STAND_IN)
		tool = tool_find(&label->memo, run->name, arguments);
	run->arguments = (struct arguments){ tool, arguments };
}

/* An installed program may have several paths, as /bin and /usr/bin give it. */
static bool is_of_project(const struct run *run)
{
	struct bytes folder = between(run->path.data, text_basename(run->path).data);

	if (run->arguments.tool != &tool_unknown || text_starts_with(folder, "/usr/"))
		return false;
	return folder.size && !text_is_one_of(text_basename(folder), "bin sbin .bin");
}

static void append_name(struct label *label, const struct run *run, bool is_file)
{
	if (is_file)
		part_append_file(label, run->name, run->path);
	else
		part_append(&label->text, run->name);
}

/* NOLINTBEGIN(misc-no-recursion): to DEEPEST */

/* As in 10, 0.5 or 0-3,8. No program has such a name. */
static bool is_numeric(struct bytes word)
{
	return text_count_leading(word, DIGITS ".,-") == word.size;
}

/* Passes what a wrapper takes for itself. False unless it is sure that a command is left. */
static bool find_command(struct label *label, struct arguments *arguments)
{
	struct bytes word = { 0 };

	for (int i = 0; i <= arguments->tool->skipped || is_numeric(word); i++)
		if (!arguments_take_operand(arguments, &word))
			return false;
	if (arguments->doubt == DOUBT_STRONG &&
	    tool_find(&label->memo, text_basename(word), arguments->rest) == &tool_unknown)
		return false;
	arguments->rest = between(word.data, end_of(arguments->rest));
	return label_word_is_program(word);
}

static void append_wrapped(struct label *label, struct run *run)
{
	struct arguments *arguments = &run->arguments;
	bool has_command = find_command(label, arguments);
	struct bytes code;

	if (has_command && (arguments->tool->role == ROLE_WRAPPER || label->seeks_compilation))
		part_take_back(label, run->start);
	if (has_command)
		label_append_inner(label, arguments->rest);
	else if (arguments->is_at_code && text_take_item(&arguments->rest, &code))
		label_append_shell_code(label, code);
}

static void append_arguments(struct label *label, struct run *run)
{
	const struct tool *tool = run->arguments.tool;
	struct bytes verb;

	end_command(label, tool);
	if (tool->verb && arguments_take_operand(&run->arguments, &verb))
		part_append(&label->text, verb);
	if (tool->role == ROLE_WRAPPER || tool->role == ROLE_LAUNCHER) {
		append_wrapped(label, run);
		return;
	}
	bool is_sought = label->seeks_compilation && tool->role == ROLE_COMPILER;
	size_t mention_count = label->mentions.count;

	if (is_sought)
		part_append(&label->text, bytes_of(OMITTED));
	bool has_name = label_append_work(label, run->path, run->arguments);

	label->found_compilation |= is_sought && has_name;
	label->lacks_name = !has_name;
	if (tool->works_on_folder && label->mentions.count == mention_count)
		part_mention_directory(label);
}

/* With these options the script is on the standard input, and the operands are its own. */
static bool reads_script(const struct arguments *arguments)
{
	struct bytes option = arguments->option;

	return text_equals(option, "-") ||
	       (arguments->tool->role == ROLE_SHELL && !text_starts_with(option, "--") &&
		text_contains(option, "s"));
}

/* False if an interpreter was given code, or no script. */
static bool find_script(struct arguments *arguments, struct bytes *word)
{
	struct bytes rest = arguments->rest;

	while (arguments_take_operand(arguments, word)) {
		for (struct arguments passed = *arguments;
		     text_take_item(&rest, &passed.option) && passed.option.data < word->data;)
			if (text_starts_with(passed.option, "-") && reads_script(&passed))
				return false;
		if (arguments->doubt != DOUBT_STRONG || word_is_path(*word) ||
		    label_word_is_common(text_basename(*word)))
			return true;
	}
	return false;
}

/* More options may come between -c and the code. */
static bool take_shell_code(struct bytes rest, struct bytes *code)
{
	while (text_take_item(&rest, code))
		if (!text_starts_with(*code, "-"))
			return true;
	return false;
}

static void append_interpreted(struct label *label, struct run *run)
{
	struct arguments own = run->arguments;
	struct bytes word;

	end_command(label, own.tool);
	if (!find_script(&own, &run->path)) {
		if (!own.is_at_code)
			return;
		part_append(&label->text, own.option);
		if (own.tool->role == ROLE_SHELL && take_shell_code(own.rest, &word))
			label_append_shell_code(label, word);
		return;
	}
	bool is_file = word_has_known_extension(run->path);

	run->name = is_file ? text_basename(run->path) : label_name_in(run->path);
	if (!run->name.size)
		return;
	if (text_equals(own.option, "-m"))
		part_append(&label->text, own.option);
	/* A script that was run by its own name, through "#!", is known by that name. */
	if (run->name.size < run->path.size && !text_contains(run->name, ".") &&
	    !text_ends_with(run->path, "/"))
		part_take_back(label, run->start);
	identify(label, run, own.rest);
	append_name(label, run, is_of_project(run) || (is_file && !run->arguments.tool->alias));
	append_arguments(label, run);
}

static bool continues_path(struct bytes word)
{
	return label_word_is_name(word) && *word.data != '/' && text_contains(word, "/");
}

/* A program that sets its own title puts its arguments here too. A path may hold spaces as well. */
static struct bytes program_in(struct bytes title)
{
	struct bytes rest = title, first = text_take_until(&rest, ' ');
	const char *end = end_of(first);

	if (!text_starts_with(title, "/") || !label_word_is_name(first))
		return label_name_in(first).size ? text_basename(first) : first;
	for (struct bytes word; continues_path(word = text_take_until(&rest, ' '));)
		end = end_of(word);
	return text_basename(between(title.data, end));
}

static void append_run(struct label *label, struct bytes argv)
{
	struct bytes title, word;

	if (!text_take_item(&argv, &title))
		return;
	struct bytes program = program_in(title);
	struct run run = { label->text.size, between(title.data, end_of(program)),
			   label_name_in(between(title.data, end_of(program))) };

	run.name = run.name.size ? run.name : program;
	title = between(end_of(program), end_of(title));
	text_take_until(&title, ' ');
	identify(label, &run, argv);
	append_name(label, &run, is_of_project(&run));
	if (run.arguments.tool->role == ROLE_INTERPRETER ||
	    run.arguments.tool->role == ROLE_SHELL) {
		append_interpreted(label, &run);
		return;
	}
	/* As in "nginx: worker process". */
	while (label_word_is_common(word = text_take_until(&title, ' ')) &&
	       label->text.size < LONGEST_PART)
		part_append(&label->text, word);
	append_arguments(label, &run);
}

void label_append_inner(struct label *label, struct bytes argv)
{
	if (++label->depth <= DEEPEST)
		append_run(label, argv);
	label->depth--;
}

/* NOLINTEND(misc-no-recursion) */

void label_make(struct label *label, struct bytes argv)
{
	label->text.size = label->command.size = label->folders.size = label->directory.size = 0;
	label->mentions.count = 0;
	label->tool = &tool_unknown;
	label->lacks_name = false;
	append_run(label, argv);
	/* Wrappers that are too deep leave nothing. */
	if (!label->text.size)
		buffer_append(&label->text, label->command.data, label->command.size);
}

void label_deinit(struct label *label)
{
	buffer_deinit(&label->text);
	buffer_deinit(&label->command);
	vector_deinit(&label->mentions);
	buffer_deinit(&label->folders);
	map_deinit(&label->memo);
	buffer_deinit(&label->directory);
}

/* -v, -j8 or --dry-run; but not -pPASSWORD. */
static bool is_bare_option(struct bytes word)
{
	if (!text_starts_with(word, "--"))
		return text_starts_with(word, "-") && word.size <= 4;
	return word_is_made_of(word, "-") && !word_looks_random(word);
}

static bool is_plain_argument(struct bytes word)
{
	return label_word_is_file(word) || label_word_is_small_number(word) ||
	       label_word_is_common(word);
}

void label_append_command_line(struct buffer *out, struct bytes argv)
{
	AUTO(label_deinit) struct label label = { 0 };
	AUTO(buffer_deinit) struct buffer line = { 0 };
	struct arguments own = { .rest = argv };
	struct bytes word;

	label_make(&label, argv);
	own.tool = label.tool;
	if (own.tool->role == ROLE_SHELL && text_take_item(&own.rest, &word) &&
	    !find_script(&own, &word) && own.is_at_code) {
		buffer_append(out, label.text.data, label.text.size);
		return;
	}
	for (bool is_first = true; text_take_item(&argv, &word); is_first = false) {
		struct bytes value = word, name = text_take_until(&value, '=');
		bool is_in_label = text_is_one_of(label_name_in(word), buffer_string(&label.text));

		if (is_in_label || is_bare_option(word) || is_plain_argument(word)) {
			part_append(&line, word);
		} else if (name.size < word.size && is_bare_option(name)) {
			part_append(&line, name);
			buffer_printf(&line, "=%.*s",
				      BYTES(is_plain_argument(value) ? value : bytes_of(OMITTED)));
		} else {
			part_append(&line, is_first ? program_in(word) : bytes_of(OMITTED));
		}
	}
	buffer_append(out, line.data, line.size);
}

bool label_is_of_shell(struct bytes argv)
{
	struct bytes program;

	return text_take_item(&argv, &program) && tool_is_shell(text_basename(program));
}

bool label_takes_subcommand(struct bytes command)
{
	struct bytes program = { 0 };

	while (command.size)
		program = text_take_until(&command, ' ');
	return tool_takes_subcommand(program);
}
