#include "analysis/label.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

#define LONGEST_PART 80

#define SHELLS "sh bash dash zsh ksh ash"
#define INTERPRETERS SHELLS " python pypy perl ruby node nodejs php lua tclsh Rscript java dotnet"
#define COMPILERS "cc gcc g++ c++ clang clang++ cc1 cc1plus cc1obj gfortran f rustc javac nvcc tcc"
#define WRITERS_OF_OBJECTS "as ld ld.bfd ld.gold ld.lld mold collect lto1 nasm"
#define MATCHERS "sed awk gawk mawk grep egrep expr"
#define SCRIPT_RUNNERS "npm npm-cli.js pnpm pnpm.cjs yarn yarn.js bun uv poetry"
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
	const char *dash = memrchr(program.data, '-', program.size);

	return text_is_one_of(
		dash ? text_after(program, (size_t)(dash + 1 - program.data)) : program, names);
}

static struct bytes extension_of(struct bytes name)
{
	const char *dot = memrchr(name.data, '.', name.size);

	return text_after(name, dot ? (size_t)(dot + 1 - name.data) : name.size);
}

/* Paths lose their directories. Text that only looks like a path is left alone. */
static struct bytes shorten(struct bytes word)
{
	bool is_path = word.size && !memchr(word.data, ' ', word.size) &&
		       !memchr(word.data, ':', word.size) && !memchr(word.data, '=', word.size);

	return is_path ? text_basename(word) : word;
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
static struct bytes thing_built(struct bytes program, struct bytes arguments)
{
	bool is_compiler = is_kind(program, COMPILERS);
	struct bytes word = { 0 };

	if (is_kind(program, "rustc"))
		word = value_of(arguments, "--crate-name");
	if (!word.size && is_compiler)
		word = source_file(arguments);
	if (!word.size && (is_compiler || is_kind(program, WRITERS_OF_OBJECTS)))
		word = value_of(arguments, "-o");
	word = shorten(word);
	/* Each of CMake's checks has a random name, and together they are one piece of work. */
	return text_starts_with(word, "cmTC_") ? bytes_of("cmTC_*") : word;
}

static const char *valued_flags_of(struct bytes program)
{
	if (is_kind(program, "make gmake ninja"))
		return "-f -j -l -I";
	if (is_kind(program, WRITERS_OF_OBJECTS))
		return "-plugin -m -dynamic-linker";
	if (text_is_one_of(program, "ssh scp sftp"))
		return "-o -i -p -P -l -F -S -b";
	if (text_starts_with(program, "ansible"))
		return "-i -e -f -l -t -u -c -m -a";
	if (text_is_one_of(program, "git sudo"))
		return "-C -c -u";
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
			append_part(out, start, text_after(word, strlen("--mode=")));
			return true;
		}
		if (text_is_one_of(word, flags)) {
			append_part(out, start, word);
			append_part(out, start, shorten(take_operand(&arguments, "")));
			return true;
		}
	}
	return false;
}

/* The argument or two that best tell this run of a program from others. */
static void append_telling(struct buffer *out, size_t start, struct bytes program,
			   struct bytes arguments)
{
	struct bytes word = thing_built(program, arguments);

	if (word.size) {
		append_part(out, start, word);
		return;
	}
	if (append_mode(out, start, program, arguments))
		return;
	word = take_operand(&arguments, valued_flags_of(program));
	/* Under CMake, the make for each target has a goal that ends alike. */
	if (is_kind(program, "make gmake"))
		word = text_without_suffix(word, CMAKE_GOAL);
	/* The slashes of a pattern are not those of a path. */
	append_part(out, start, text_is_one_of(program, MATCHERS) ? word : shorten(word));
	if ((is_kind(program, "ar") && !text_contains(word, ".")) ||
	    (text_is_one_of(word, "run run-script exec") &&
	     text_is_one_of(program, SCRIPT_RUNNERS)))
		append_part(out, start, shorten(take_operand(&arguments, "")));
}

static struct bytes take_shell_word(struct bytes *code)
{
	size_t size = 0;

	while (code->size && isspace((unsigned char)code->data[0]))
		*code = text_after(*code, 1);
	while (size < code->size && !isspace((unsigned char)code->data[size]))
		size++;
	struct bytes word = { code->data, size };

	*code = text_after(*code, size);
	return word;
}

static bool is_operator(struct bytes word)
{
	return text_is_one_of(word, "&& || |");
}

static bool is_before_command(struct bytes word)
{
	return is_operator(word) || text_ends_with(word, ";") ||
	       text_is_one_of(text_basename(word), "ccache sccache distcc");
}

/* Returns its name, which is empty if the code runs none. */
static struct bytes take_up_to_compiler(struct bytes *code)
{
	struct bytes word;

	for (bool is_command = true; (word = take_shell_word(code)).size;
	     is_command = is_before_command(word))
		if (is_command && is_kind(text_basename(word), COMPILERS))
			return text_basename(word);
	return word;
}

/* A rule of make or ninja starts with flags that all of them share, and names its file last. */
static bool append_compilation(struct buffer *out, size_t start, struct bytes code)
{
	AUTO(buffer_deinit) struct buffer arguments = { 0 };
	struct bytes program = take_up_to_compiler(&code), word;

	for (bool is_last = false;
	     !is_last && (word = take_shell_word(&code)).size && !is_operator(word);) {
		is_last = text_ends_with(word, ";");
		buffer_append(&arguments, word.data, word.size - is_last);
		buffer_append_byte(&arguments, '\0');
	}
	if (!arguments.size || !(word = thing_built(program, buffer_bytes(&arguments))).size)
		return false;
	append_part(out, start, program);
	append_part(out, start, bytes_of("…"));
	append_part(out, start, word);
	return true;
}

/* Code that is too long to show whole loses the folders of its absolute paths before its end. */
static void append_shell_code(struct buffer *out, size_t start, struct bytes code)
{
	AUTO(buffer_deinit) struct buffer brief = { 0 };
	struct bytes word;

	if (code.size <= LONGEST_PART) {
		append_part(out, start, code);
		return;
	}
	if (append_compilation(out, start, code))
		return;
	while (brief.size < LONGEST_PART && (word = take_shell_word(&code)).size) {
		size_t quote_size = word.data[0] == '\'' || word.data[0] == '"';
		struct bytes rest = text_after(word, quote_size);

		if (text_starts_with(rest, "/") || text_starts_with(rest, "~"))
			rest = shorten(rest);
		buffer_append(&brief, word.data, quote_size);
		buffer_append(&brief, rest.data, rest.size);
		buffer_append_byte(&brief, ' ');
	}
	append_part(out, start, buffer_bytes(&brief));
}

/* Shells take their letters run together, as in -ec. */
static bool introduces_code(struct bytes program, struct bytes flag)
{
	if (flag.size < 2 || flag.data[0] != '-' || flag.data[1] == '-')
		return false;
	if (is_kind(program, SHELLS " python pypy"))
		return flag.data[flag.size - 1] == 'c';
	return flag.size <= 4 && flag.data[flag.size - 1] == 'e';
}

static size_t append_interpreted(struct buffer *out, struct bytes program, struct bytes arguments)
{
	size_t start = out->size;
	struct bytes word = { 0 };

	append_part(out, start, program);
	size_t command_size = out->size - start;

	while (text_take_item(&arguments, &word) && text_starts_with(word, "-")) {
		if (introduces_code(program, word)) {
			append_part(out, start, word);
			if (!text_take_item(&arguments, &word))
				return command_size;
			if (is_kind(program, SHELLS))
				append_shell_code(out, start, word);
			else
				append_part(out, start, word);
			return command_size;
		}
		if (text_equals(word, "-m"))
			append_part(out, start, word);
		else if (text_is_one_of(word,
					"-W -X -o -cp -classpath --require --import --loader") ||
			 (text_equals(word, "-r") && is_kind(program, "node nodejs")))
			text_take_item(&arguments, &word);
		word.size = 0;
	}
	struct bytes script = text_basename(word);

	/* A script that was run by its own name, through "#!", is known by that name. */
	if (script.size && script.size < word.size && !extension_of(script).size &&
	    !text_ends_with(word, "/"))
		out->size = start;
	append_part(out, start, script);
	command_size = out->size - start;
	if (script.size)
		append_telling(out, start, script, arguments);
	return command_size;
}

size_t label_append(struct buffer *out, struct bytes argv)
{
	size_t start = out->size;
	struct bytes program;

	if (!text_take_item(&argv, &program))
		return 0;
	/* A path may hold spaces; a title that a program gave itself does not start like one. */
	program = text_starts_with(program, "/") ? text_basename(program) : shorten(program);
	if (is_kind(program, INTERPRETERS))
		return append_interpreted(out, program, argv);
	append_part(out, start, program);
	size_t command_size = out->size - start;

	append_telling(out, start, program, argv);
	return command_size;
}

bool label_is_of_shell(struct bytes argv)
{
	struct bytes program;

	return text_take_item(&argv, &program) && is_kind(text_basename(program), SHELLS);
}
