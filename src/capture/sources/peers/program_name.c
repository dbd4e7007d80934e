#include "capture/sources/peers/program_name.h"

#include "base/bytes.h"
#include "capture/sources/proc/procfs.h"

#define LONGEST_COMM 15
#define DIGITS_AND_DOT "0123456789."
#define NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_-+" DIGITS_AND_DOT

/* Any other option may take a value, so what follows it is not known to be a script. */
static const struct interpreter {
	const char *names;
	const char *switches;	    /* letters that take no value */
	const char *self_contained; /* letters whose value is in the same word */
	const char *script_option;
	const char *extensions;	    /* of its scripts; none if it runs a class */
	const char *paired_options; /* whose value is the next word */
	const char *long_switches;
} interpreters[] = {
	{ "python pypy", "bBEIOPqsSu", "", "-m", "py pyz" },
	{ "node nodejs bun", "", "", "", "js mjs cjs ts" },
	{ "sh bash dash zsh ksh", "eux", "", "", "sh bash zsh" },
	{ "perl", "wT", "", "", "pl" },
	{ "ruby", "w", "", "", "rb" },
	{ "php", "", "", "", "php" },
	{ "java", "", "DX", "-jar", "",
	  "-cp -classpath --class-path -p --module-path --add-opens --add-exports --add-modules",
	  "-server -ea -da" },
};

/* A program that sets its own title puts its arguments after its name. */
static struct bytes leading_name(struct bytes text)
{
	return (struct bytes){ text.data, text_count_leading(text, NAME_BYTES) };
}

static bool is_name(struct bytes text)
{
	return text.size && text.data[0] != '-' && leading_name(text).size == text.size;
}

static bool is_whole_option(const struct interpreter *interpreter, struct bytes word)
{
	if (word.size < 2 || word.data[0] != '-')
		return false;
	struct bytes letters = text_after(word, 1);

	return text_count_leading(letters, interpreter->switches) == letters.size ||
	       text_count_leading(letters, interpreter->self_contained) ||
	       text_starts_with(word, "-javaagent:") ||
	       (text_starts_with(word, "--") && text_contains(word, "="));
}

/* Without its package. */
static struct bytes class_named(struct bytes word)
{
	struct bytes name = word;

	while (text_contains(name, "."))
		text_take_until(&name, '.');
	return is_name(word) && is_name(name) && name.data[0] >= 'A' && name.data[0] <= 'Z'
		       ? name
		       : (struct bytes){ 0 };
}

static struct bytes script_of(const struct interpreter *interpreter, struct bytes arguments)
{
	struct bytes word = text_take_until(&arguments, '\0'), none = { 0 };

	for (;; word = text_take_until(&arguments, '\0')) {
		if (interpreter->paired_options &&
		    text_is_one_of(word, interpreter->paired_options))
			text_take_until(&arguments, '\0');
		else if (!is_whole_option(interpreter, word) &&
			 !(interpreter->long_switches &&
			   text_is_one_of(word, interpreter->long_switches)))
			break;
	}
	if (text_is_one_of(word, interpreter->script_option)) {
		word = text_basename(text_take_until(&arguments, '\0'));
		return is_name(word) ? word : none;
	}
	if (!*interpreter->extensions)
		return class_named(word);
	struct bytes file = text_basename(word), extension = file;

	while (text_contains(extension, "."))
		text_take_until(&extension, '.');
	return !text_starts_with(word, "-") && is_name(file) && extension.size < file.size &&
			       text_is_one_of(extension, interpreter->extensions)
		       ? file
		       : none;
}

static const struct interpreter *interpreter_of(struct bytes comm)
{
	for (size_t i = 0; i < ARRAY_SIZE(interpreters); i++)
		if (text_is_one_of(text_trim(comm, DIGITS_AND_DOT), interpreters[i].names))
			return &interpreters[i];
	return NULL;
}

bool program_name_is_interpreter(struct bytes name)
{
	return interpreter_of(name);
}

struct bytes program_name_in(struct bytes comm, struct bytes argv)
{
	const struct interpreter *interpreter = interpreter_of(comm);
	struct bytes rest = argv;
	struct bytes title = text_take_until(&rest, '\0');

	/* Bazel starts its server as `bazel(WORKSPACE)`. */
	if (interpreter && text_ends_with(title, ")") &&
	    text_starts_with(text_after(title, leading_name(title).size), "(") &&
	    leading_name(title).size)
		return leading_name(title);
	if (interpreter && script_of(interpreter, rest).size)
		return script_of(interpreter, rest);
	/* The kernel has cut it short. A script that was run by its #! line comes second. */
	for (int i = 0; i < 2 && comm.size == LONGEST_COMM; i++) {
		struct bytes file = text_basename(text_take_until(&argv, '\0'));

		if (file.size > comm.size && is_name(file) &&
		    !memcmp(file.data, comm.data, comm.size))
			return file;
	}
	return leading_name(comm);
}

void program_name_append(struct buffer *out, pid_t pid)
{
	AUTO(buffer_deinit) struct buffer argv = { 0 };
	struct procfs_stat stat;

	if (!procfs_read_stat(pid, &stat))
		return;
	struct bytes comm = bytes_of(stat.name);

	/* To read this is to wait for its memory, which one in state D may have locked. */
	if ((interpreter_of(comm) || comm.size == LONGEST_COMM) && stat.state != 'D')
		procfs_read(pid, 0, "cmdline", &argv);
	struct bytes name = program_name_in(comm, buffer_bytes(&argv));

	buffer_append(out, name.data, name.size);
}
