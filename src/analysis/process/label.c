/*
 * A label goes to terminals and pull requests, and an argv may hold a secret that no rule could
 * know. So an argument is shown only if its place or its form says that it is harmless.
 */
#include "analysis/process/label.h"

#include <ctype.h>

#include "analysis/process/label_words.h"
#include "base/text.h"
#include "privacy/shell_words.h"
#include "privacy/words.h"

#define LONGEST_PART 80
/* Of shell code inside shell code. */
#define DEEPEST 3
#define OMITTED "…"

#define SHELLS "sh bash dash zsh ksh ash"
#define INTERPRETERS SHELLS " python pypy perl ruby node nodejs php lua tclsh Rscript java dotnet"
#define COMPILERS "cc gcc g++ c++ clang clang++ cc1 cc1plus cc1obj gfortran f rustc javac nvcc tcc"
#define WRITERS_OF_OBJECTS "as ld ld.bfd ld.gold ld.lld mold collect lto1 nasm"
#define MATCHERS "sed awk gawk mawk grep egrep expr"
#define SCRIPT_RUNNERS "npm npm-cli.js pnpm pnpm.cjs yarn yarn.js bun uv poetry"
#define BUILDERS "make gmake ninja"
/* Their first operand is a file or a program. */
#define NAME_TAKERS                                                                                \
	"cat cp mv rm ln ls cd mkdir rmdir touch install find stat du wc head tail sort cmp diff " \
	"tar gzip gunzip xz zstd bzip2 strip ranlib objcopy nm pytest sudo env nice nohup setsid " \
	"xargs time ccache sccache"
/* Their first operand is a subcommand or a task. */
#define SUBCOMMAND_TAKERS                                                                        \
	"git hg svn cargo rustup go npx pip conda gem bundle rake composer mvn mvnw gradle "     \
	"gradlew sbt bazel buck2 meson just tox apt apt-get dnf yum apk brew nix docker podman " \
	"kubectl helm terraform tofu pulumi vault aws gcloud az gh systemctl "                   \
	"longpole " SCRIPT_RUNNERS
#define TIMERS "sleep timeout seq"
#define SHELL_KEYWORDS "if then elif else while until do ! { exec"
#define CMAKE_GOAL ".dir/build"
#define SOURCE_EXTENSIONS "c cc cpp cxx c++ C m mm s S i ii f f90 rs java cu"

/* Line breaks and runs of blanks become one space, and a long part is cut at a whole character. */
static void append_part(struct buffer *out, size_t label_start, struct bytes part)
{
	bool needs_space = out->size > label_start;

	if (part.size > LONGEST_PART)
		for (part.size = LONGEST_PART; part.size && (part.data[part.size] & 0xc0) == 0x80;)
			part.size--;
	for (size_t i = 0; i < part.size; i++) {
		if (isspace((unsigned char)part.data[i])) {
			needs_space = out->size > label_start;
			continue;
		}
		if (needs_space)
			buffer_append_byte(out, ' ');
		buffer_append_byte(out, part.data[i]);
		needs_space = false;
	}
}

/* Whether "python3.11" or "x86_64-linux-gnu-gcc-12" is one of `names`. */
static bool is_kind(struct bytes program, const char *names)
{
	if (text_is_one_of(program, names))
		return true;
	while (program.size && strchr("0123456789.-", program.data[program.size - 1]))
		program.size--;
	const char *dash = program.size ? memrchr(program.data, '-', program.size) : NULL;

	return text_is_one_of(
		dash ? text_after(program, (size_t)(dash + 1 - program.data)) : program, names);
}

static struct bytes extension_of(struct bytes name)
{
	const char *dot = memrchr(name.data, '.', name.size);

	return text_after(name, dot ? (size_t)(dot + 1 - name.data) : name.size);
}

/* For a place that takes only a name or a path. It loses its folders; anything else is empty. */
static struct bytes name_in(struct bytes word)
{
	struct bytes name = text_basename(word);

	return label_word_is_name(name) && !text_contains(word, "=") && !text_contains(word, ":")
		       ? name
		       : (struct bytes){ 0 };
}

static struct bytes value_of(struct bytes arguments, const char *flags)
{
	struct bytes word;

	while (text_take_item(&arguments, &word))
		if (text_is_one_of(word, flags) && text_take_item(&arguments, &word))
			return word;
	return (struct bytes){ 0 };
}

/* Takes the first word that is neither an option nor the value of one of `valued_flags`. */
static struct bytes take_operand(struct bytes *arguments, const char *valued_flags)
{
	struct bytes word;

	while (text_take_item(arguments, &word)) {
		if (text_is_one_of(word, valued_flags))
			text_take_item(arguments, &word);
		else if (word.size && word.data[0] != '-')
			return word;
	}
	return (struct bytes){ 0 };
}

static struct bytes source_file(struct bytes arguments)
{
	static const char flags[] =
		"-o -MT -MQ -MF -dumpbase -dumpbase-ext -include -main-file-name";
	struct bytes word;

	while ((word = take_operand(&arguments, flags)).size)
		if (text_is_one_of(extension_of(word), SOURCE_EXTENSIONS))
			break;
	return word;
}

/* What a compiler reads, or else what it or a linker writes. Empty for other programs. */
static struct bytes built_file(struct bytes program, struct bytes arguments)
{
	bool is_compiler = is_kind(program, COMPILERS);
	struct bytes word = { 0 };

	if (is_kind(program, "rustc"))
		word = value_of(arguments, "--crate-name");
	if (!word.size && is_compiler)
		word = source_file(arguments);
	if (!word.size && (is_compiler || is_kind(program, WRITERS_OF_OBJECTS)))
		word = value_of(arguments, "-o");
	word = name_in(word);
	/* Each of CMake's checks has a random name, and together they are one piece of work. */
	return text_starts_with(word, "cmTC_") ? bytes_of("cmTC_*") : word;
}

static const char *valued_flags_of(struct bytes program)
{
	if (is_kind(program, BUILDERS))
		return "-f -j -l -I";
	if (is_kind(program, WRITERS_OF_OBJECTS))
		return "-plugin -m -dynamic-linker";
	if (text_is_one_of(program, "ssh scp sftp"))
		return "-o -i -p -P -l -F -S -b -c -e -m -w -B -D -E -I -J -L -O -Q -R -W";
	if (text_starts_with(program, "ansible"))
		return "-i -e -f -l -t -u -c -m -a --extra-vars --args";
	if (text_is_one_of(program, "git sudo"))
		return "-C -c -u -g -p";
	return text_equals(program, "cmake") ? "-G -D" : "";
}

/* Options that say what kind of work a run does, so that their values mean little alone. */
static const char *mode_flags_of(struct bytes program)
{
	if (text_equals(program, "cmake"))
		return "--build --install --preset -S -B -E -P";
	if (text_equals(program, "tsc"))
		return "-p --project -b --build";
	if (text_equals(program, "ninja"))
		return "-t -C";
	if (text_is_one_of(program, "make gmake"))
		return "-C";
	return text_is_one_of(program, MATCHERS) ? "-f" : "";
}

static bool append_mode(struct buffer *out, size_t start, struct bytes program,
			struct bytes arguments)
{
	const char *flags = mode_flags_of(program);
	bool is_libtool = text_equals(program, "libtool");
	struct bytes word;

	while ((*flags || is_libtool) && text_take_item(&arguments, &word)) {
		if (is_libtool && text_starts_with(word, "--mode=")) {
			append_part(out, start, name_in(text_after(word, strlen("--mode="))));
			return true;
		}
		if (text_is_one_of(word, flags)) {
			append_part(out, start, word);
			append_part(out, start, name_in(take_operand(&arguments, "")));
			return true;
		}
	}
	return false;
}

static bool is_subcommand(struct bytes word)
{
	return word_is_made_of(word, "-_:.") && !word_looks_random(word);
}

/* After an option it may be that one's value. */
static struct bytes harmless_first_operand(struct bytes program, struct bytes word,
					   bool follows_option)
{
	/* Under CMake, the make for each target has a goal that ends alike. */
	if (is_kind(program, BUILDERS))
		return name_in(text_without_suffix(word, CMAKE_GOAL));
	if (label_word_is_common(word))
		return word;
	if (label_word_is_file(word) || text_is_one_of(program, NAME_TAKERS))
		return name_in(word);
	bool is_harmless = text_is_one_of(program, "ssh sftp") && word_is_made_of(word, "-_.@");

	if (!follows_option && word.size)
		is_harmless |= label_word_is_small_number(word) ||
			       (text_is_one_of(program, TIMERS) && isdigit((uint8_t)*word.data) &&
				is_subcommand(word)) ||
			       (is_kind(program, SUBCOMMAND_TAKERS) && is_subcommand(word));
	return is_harmless ? word : (struct bytes){ 0 };
}

static bool takes_value(struct bytes program, struct bytes option)
{
	return text_is_one_of(option, valued_flags_of(program)) ||
	       (!text_contains(option, "=") &&
		name_kind_of(option.data, option.size) > NAME_DOUBTFUL);
}

/* Unlike letters, which are mostly switches, an unknown long option often has a value. */
static bool may_take_value(struct bytes option)
{
	return option.size > 2 && text_starts_with(option, "--") && !text_contains(option, "=") &&
	       !text_starts_with(option, "--no");
}

/* The first operand, if that is harmless; or else the first file. */
static struct bytes take_harmless(struct bytes program, struct bytes *arguments)
{
	bool is_first = true, may_be_value = false, is_matcher = is_kind(program, MATCHERS);
	struct bytes word, shown = { 0 };

	for (bool follows_option = false; !shown.size && text_take_item(arguments, &word);) {
		if (text_starts_with(word, "-")) {
			follows_option = !takes_value(program, word);
			may_be_value = follows_option && may_take_value(word);
			if (!follows_option)
				text_take_item(arguments, &word);
			continue;
		}
		if (is_first && !is_matcher)
			shown = harmless_first_operand(may_be_value ? bytes_of("") : program, word,
						       follows_option);
		else if (!is_first && label_word_is_file(word) && word_has_known_extension(word))
			shown = name_in(word);
		/* Option values and assignments are no operands, but a pattern may look so. */
		is_first &= !is_matcher && (follows_option || text_contains(word, "="));
		follows_option = may_be_value = false;
	}
	return shown;
}

/* The argument or two that best tell this run of a program from others. */
static void append_key_arguments(struct buffer *out, size_t start, struct bytes program,
				 struct bytes arguments)
{
	struct bytes word = built_file(program, arguments);

	if (word.size) {
		append_part(out, start, word);
		return;
	}
	if (append_mode(out, start, program, arguments))
		return;
	word = take_harmless(program, &arguments);
	append_part(out, start, word);
	if ((is_kind(program, "ar") && !text_contains(word, ".")) ||
	    (text_is_one_of(word, "run run-script exec") &&
	     text_is_one_of(program, SCRIPT_RUNNERS)))
		append_part(out, start, take_harmless(program, &arguments));
}

/* Takes a command from the words of shell code, and then the operator that ends it. */
static struct bytes take_command(struct bytes *words, struct bytes *joiner)
{
	struct bytes command = { words->data, 0 }, word;
	bool is_redirected = false;

	*joiner = (struct bytes){ 0 };
	while (text_take_item(words, &word)) {
		if (shell_word_ends_command(word)) {
			*joiner = word;
			break;
		}
		is_redirected |= shell_word_redirects(word);
		if (text_equals(word, "<<")) /* what follows is no code */
			words->size = 0;
		if (!command.size &&
		    (text_contains(word, "=") || text_is_one_of(word, SHELL_KEYWORDS)))
			command.data = words->data;
		else if (!is_redirected)
			command.size += word.size + 1;
	}
	return command;
}

/* A rule of make or ninja starts with flags that all of them share, and names its file last. */
static bool append_compilation(struct buffer *out, size_t start, struct bytes code)
{
	AUTO(decoded_text_deinit) struct decoded_text split = { 0 };

	shell_words_split(code, true, &split);
	for (struct bytes words = buffer_bytes(&split.bytes), joiner, program; words.size;) {
		struct bytes command = take_command(&words, &joiner), built;

		do
			program = text_basename(text_take_until(&command, '\0'));
		while (text_is_one_of(program, "ccache sccache distcc"));
		if (!is_kind(program, COMPILERS) || !(built = built_file(program, command)).size)
			continue;
		append_part(out, start, name_in(program));
		append_part(out, start, bytes_of(OMITTED));
		append_part(out, start, built);
		return true;
	}
	return false;
}

/* The code before the first construct in which what follows an operator may be no command. */
static struct bytes simple_start_of(struct bytes code)
{
	static const char *const signs[] = { "<(", ">(",  "=(",	 "[[", "case ",
					     " #", "\t#", "\n#", ";#" };

	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		const char *sign =
			code.size ? memmem(code.data, code.size, signs[i], strlen(signs[i])) : NULL;

		if (sign) /* with the = of an array, its name is no command */
			code = between(code.data, sign + (*sign == '='));
	}
	return text_starts_with(code, "#") ? (struct bytes){ code.data, 0 } : code;
}

static size_t append_label(struct buffer *out, size_t start, struct bytes argv, int depth);

/* The label of each command, as far as there is room. */
/* NOLINTNEXTLINE(misc-no-recursion): to DEEPEST */
static void append_shell_code(struct buffer *out, size_t start, struct bytes code, int depth)
{
	AUTO(decoded_text_deinit) struct decoded_text split = { 0 };
	struct bytes joiner = { 0 }, next_joiner;
	size_t limit = out->size + LONGEST_PART;

	if (code.size > LONGEST_PART && append_compilation(out, start, code))
		return;
	shell_words_split(simple_start_of(code), true, &split);
	struct bytes words = buffer_bytes(&split.bytes);

	while (words.size && out->size < limit) {
		struct bytes command = take_command(&words, &next_joiner), rest = command;
		struct bytes program = text_take_until(&rest, '\0');

		if (!text_equals(program, "[") &&
		    (!name_in(program).size || word_looks_random(name_in(program))))
			continue;
		if (text_equals(joiner, ";"))
			buffer_append_byte(out, ';');
		else
			append_part(out, start, joiner);
		append_label(out, start, command, depth + 1);
		joiner = next_joiner;
	}
}

/* Shells take their letters run together, as in -ec. */
static bool introduces_code(struct bytes program, struct bytes flag)
{
	if (text_is_one_of(flag, "--eval --print"))
		return true;
	if (flag.size < 2 || flag.size > 5 || flag.data[1] == '-')
		return false;
	char last = flag.data[flag.size - 1];

	if (is_kind(program, SHELLS " python pypy"))
		return last == 'c';
	return last == 'e' || last == 'E' ||
	       (text_equals(flag, "-p") && is_kind(program, "node nodejs")) ||
	       (text_equals(flag, "-r") && is_kind(program, "php"));
}

/* NOLINTNEXTLINE(misc-no-recursion): to DEEPEST */
static size_t append_interpreted(struct buffer *out, size_t start, struct bytes program,
				 struct bytes arguments, int depth)
{
	size_t own_start = out->size;
	struct bytes word = { 0 };

	append_part(out, start, program);
	size_t command_size = out->size - start;
	bool may_be_value = false;

	while (text_take_item(&arguments, &word) && text_starts_with(word, "-")) {
		may_be_value = may_take_value(word);
		if (introduces_code(program, word)) {
			append_part(out, start, word);
			if (text_take_item(&arguments, &word) && is_kind(program, SHELLS) &&
			    depth < DEEPEST)
				append_shell_code(out, start, word, depth);
			return command_size;
		}
		/* The script is read from the standard input, so what follows is its arguments. */
		if (text_equals(word, "-") ||
		    (text_ends_with(word, "s") && word.data[1] != '-' && is_kind(program, SHELLS)))
			return command_size;
		if (text_equals(word, "-m"))
			append_part(out, start, word);
		else if (text_is_one_of(word,
					"-W -X -o -cp -classpath --require --import --loader") ||
			 (text_equals(word, "-r") && is_kind(program, "node nodejs")))
			text_take_item(&arguments, &word);
		word.size = 0;
	}
	if (may_be_value && !word_is_path(word) && !label_word_is_common(text_basename(word)))
		word = take_harmless(program, &arguments);
	struct bytes script = word_has_known_extension(word) && !text_contains(word, "=")
				      ? text_basename(word)
				      : name_in(word);

	/* A script that was run by its own name, through "#!", is known by that name. */
	if (script.size && script.size < word.size && !extension_of(script).size &&
	    !text_ends_with(word, "/"))
		out->size = own_start;
	append_part(out, start, script);
	command_size = out->size - start;
	if (script.size)
		append_key_arguments(out, start, script, arguments);
	return command_size;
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
		return name_in(first).size ? name_in(first) : first;
	for (struct bytes word; continues_path(word = text_take_until(&rest, ' '));)
		end = end_of(word);
	return text_basename(between(title.data, end));
}

/* NOLINTNEXTLINE(misc-no-recursion): to DEEPEST */
static size_t append_label(struct buffer *out, size_t start, struct bytes argv, int depth)
{
	struct bytes title;

	if (!text_take_item(&argv, &title))
		return 0;
	struct bytes program = program_in(title), word;

	if (is_kind(program, INTERPRETERS))
		return append_interpreted(out, start, program, argv, depth);
	append_part(out, start, program);
	/* As in "nginx: worker process". */
	title = between(end_of(program), end_of(title));
	text_take_until(&title, ' ');
	while (label_word_is_common(word = text_take_until(&title, ' ')) &&
	       out->size - start < LONGEST_PART)
		append_part(out, start, word);
	size_t command_size = out->size - start;

	append_key_arguments(out, start, program, argv);
	return command_size;
}

size_t label_append(struct buffer *out, struct bytes argv)
{
	return append_label(out, out->size, argv, 0);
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
	AUTO(buffer_deinit) struct buffer label = { 0 };
	size_t start = out->size;
	struct bytes word;

	label_append(&label, argv);
	if (label_is_of_shell(argv) && value_of(argv, "-c -ec -lc -xc -euc").size) {
		buffer_append(out, label.data, label.size);
		return;
	}
	for (bool is_first = true; text_take_item(&argv, &word); is_first = false) {
		struct bytes value = word, name = text_take_until(&value, '=');
		bool is_in_label =
			name_in(word).size && text_is_one_of(name_in(word), buffer_string(&label));

		if (is_in_label || is_bare_option(word) || is_plain_argument(word)) {
			append_part(out, start, word);
		} else if (name.size < word.size && is_bare_option(name)) {
			append_part(out, start, name);
			buffer_printf(out, "=%.*s",
				      BYTES(is_plain_argument(value) ? value : bytes_of(OMITTED)));
		} else {
			append_part(out, start, is_first ? program_in(word) : bytes_of(OMITTED));
		}
	}
}

bool label_is_of_shell(struct bytes argv)
{
	struct bytes program;

	return text_take_item(&argv, &program) && is_kind(text_basename(program), SHELLS);
}

bool label_takes_subcommand(struct bytes command)
{
	struct bytes program = { 0 };

	while (command.size)
		program = text_take_until(&command, ' ');
	return program.size && is_kind(program, SUBCOMMAND_TAKERS);
}
