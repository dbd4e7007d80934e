#include "analysis/diff/stable_names.h"

#include <ctype.h>

#include "base/bytes.h"

/* Sets of characters, which can be joined with |. */
enum {
	DIGITS = 1 << 0,
	A_TO_F = 1 << 1,
	G_TO_Z = 1 << 2,
	UPPER = 1 << 3,
	DOT = 1 << 4,
	DASH = 1 << 5,
	UNDERSCORE = 1 << 6,
	LOWER = A_TO_F | G_TO_Z,
	HEX = DIGITS | A_TO_F,
	ALNUM = DIGITS | LOWER | UPPER,
	JOINERS = DOT | DASH | UNDERSCORE,
};

/* A text, split at the position that is being read. */
struct split {
	struct bytes before, rest;
};

static bool is_in(char character, int set)
{
	static const uint8_t set_of[UINT8_MAX + 1] = {
		['0' ... '9'] = DIGITS,
		['a' ... 'f'] = A_TO_F,
		['g' ... 'z'] = G_TO_Z,
		['A' ... 'Z'] = UPPER,
		['.'] = DOT,
		['-'] = DASH,
		['_'] = UNDERSCORE,
	};

	return set_of[(uint8_t)character] & set;
}

static size_t run_of(struct bytes text, int set)
{
	size_t size = 0;

	while (size < text.size && is_in(text.data[size], set))
		size++;
	return size;
}

static bool is_all(struct bytes text, int set)
{
	return run_of(text, set) == text.size;
}

static bool follows(struct split split, int set)
{
	return split.before.size && is_in(split.before.data[split.before.size - 1], set);
}

static bool is_source_extension(struct bytes rest)
{
	if (!text_starts_with(rest, "."))
		return false;
	rest = text_after(rest, 1);
	return text_is_one_of((struct bytes){ rest.data, run_of(rest, ALNUM) }, "c cc cpp h py sh");
}

/* The length of a well-known temporary name at the start of `text`, and of its fixed part. */
static size_t known_temporary(struct bytes text, size_t *fixed)
{
	static const struct {
		const char *prefix;
		int alphabet;
		size_t size; /* 0 for any */
	} shapes[] = {
		{ "cc", ALNUM, 6 },			   /* gcc */
		{ "tmp.", ALNUM, 10 },			   /* mktemp */
		{ "tmp", DIGITS | LOWER | UNDERSCORE, 8 }, /* Python */
		{ "ansible-tmp-", DIGITS | DOT | DASH },
		{ "ansible-local-", DIGITS | LOWER | UNDERSCORE },
		{ "payload_", DIGITS | LOWER | UNDERSCORE, 8 },
		{ "BECOME-SUCCESS-", LOWER },
		{ "cmTC_", HEX, 5 },
		{ "TryCompile-", ALNUM, 6 },
		{ "go-build", DIGITS },
		{ "pytest-", DIGITS },
		{ "rustc", ALNUM, 6 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		if (text.data[0] != shapes[i].prefix[0] ||
		    !text_starts_with(text, shapes[i].prefix))
			continue;
		*fixed = strlen(shapes[i].prefix);
		size_t size = run_of(text_after(text, *fixed), shapes[i].alphabet);

		if (size && (!shapes[i].size || size == shapes[i].size) &&
		    (!shapes[i].size || !is_source_extension(text_after(text, *fixed + size))))
			return *fixed + size;
	}
	return 0;
}

static size_t uuid_size(struct bytes text)
{
	static const char shape[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
	size_t size = 0;

	while (size < text.size && shape[size] &&
	       (shape[size] == '-' ? text.data[size] == '-' : isxdigit((uint8_t)text.data[size])))
		size++;
	return shape[size] ? 0 : size;
}

static bool is_in_temporary_folder(struct split split)
{
	while (follows(split, ALNUM | JOINERS))
		split.before.size--;
	return text_ends_with(split.before, "tmp/") || text_ends_with(split.before, "/dev/shm/");
}

/* As in "/tmp/build.123456". Elsewhere such a number may mean something. */
static bool is_temporary_number(struct split split, struct bytes word)
{
	return word.size >= 6 && is_all(word, DIGITS) && follows(split, JOINERS) &&
	       is_in_temporary_folder(split);
}

static bool is_hash(struct bytes word)
{
	return word.size >= 8 && is_all(word, HEX) && !is_all(word, DIGITS) && !is_all(word, LOWER);
}

static bool is_pid(struct split split, struct bytes digits, const struct live_pids *pids)
{
	int64_t number = text_to_number(digits);
	process_id id = map_get(&pids->latest, (uint64_t)number);
	bool is_in_word =
		follows(split, ALNUM) || run_of(text_after(split.rest, digits.size), ALNUM);

	if (text_ends_with(split.before, "/proc/") || text_ends_with(split.before, "pid="))
		return true;
	/* A container's pids are small, and so are numbers that mean something. */
	if (id == NO_ID || number < (is_in_word ? 100 : 10))
		return false;
	return known_or(pids->tree->processes.items[id].end_ns, INT64_MAX) >= pids->time_ns;
}

/* A round number of this length is a size or a count. */
static bool is_timestamp(struct bytes digits)
{
	return digits.size >= 9 && !text_ends_with(digits, "0000");
}

/* The length of what varies at the start of a word, and of the part of it that is kept. */
static size_t varying_word(struct split split, size_t *fixed)
{
	struct bytes word = { split.rest.data, run_of(split.rest, ALNUM) };
	size_t size = known_temporary(split.rest, fixed);

	if (size)
		return size;
	*fixed = 0;
	return uuid_size(split.rest)
		       ?: is_hash(word) || is_temporary_number(split, word) ? word.size
									    : 0;
}

void name_append_stable(struct buffer *out, struct bytes text, const struct live_pids *pids)
{
	for (size_t at = 0; at < text.size;) {
		struct split split = { { text.data, at }, text_after(text, at) };
		struct bytes digits = { split.rest.data, run_of(split.rest, DIGITS) };
		size_t fixed = 0, size = follows(split, ALNUM) ? 0 : varying_word(split, &fixed);

		if (!size && digits.size && (is_timestamp(digits) || is_pid(split, digits, pids)))
			size = digits.size;
		if (size) {
			buffer_append(out, split.rest.data, fixed);
			buffer_append_byte(out, '*');
		} else {
			size = digits.size ?: run_of(split.rest, LOWER | UPPER) ?: 1;
			buffer_append(out, split.rest.data, size);
		}
		at += size;
	}
}
