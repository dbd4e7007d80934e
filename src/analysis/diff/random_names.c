/*
 * Text is evidence of randomness as far as a generator is likelier to write it than a person. Both
 * likelihoods are kept as costs in bits, so the evidence is their difference.
 */
#include "analysis/diff/random_names.h"

#include <math.h>

#include "base/bytes.h"

/* In bits: a part with less evidence is a word, whatever it is paired with. */
#define LEAST_EVIDENCE (-8)
#define NEVER INFINITY

/* Of a random part. */
#define USUAL_SIZE 6
#define PYTHONS_SIZE 8

enum kind {
	LOWER,
	UPPER,
	DIGIT,
	OTHER,	  /* of the characters in a word, only "_" and "*" */
	CAPITALS, /* two in a row */
};

/* The cost of each letter from a to z after a letter, by the words in Debian's file names. */
static const char letter_costs[26][27] = {
	"85448758596343949343667768", /* a */
	"36564667358366468445378756", /* b */
	"37574673594457359553578769", /* c */
	"45552567389566468445476879", /* d */
	"56446668798453757233767469", /* e */
	"47654469297457358444596869", /* f */
	"46562666488464458346577988", /* g */
	"27652679397557369454588967", /* h */
	"55455549998442459543969696", /* i */
	"36552566476545456536465776", /* j */
	"45552556398565557635587777", /* k */
	"36642679297377369755578767", /* l */
	"25662778495557438745589879", /* m */
	"47443437486676479733558888", /* n */
	"65447658686443549344565789", /* o */
	"38563665496477458344587859", /* p */
	"66464667577455657456167777", /* q */
	"37552669396656369544568959", /* r */
	"57463764396567547742576959", /* s */
	"37563675398567459345587758", /* t */
	"64555559488443649443889698", /* u */
	"36561667387656659755787888", /* v */
	"37354674386554458446787788", /* w */
	"47453567587547637652766566", /* x */
	"46455667588544628634787877", /* y */
	"47552566387556468636777865", /* z */
};

/* The cost of each kind of character after a kind. */
static const double kind_costs[CAPITALS + 1][OTHER + 1] = {
	[LOWER] = { 0.25, 5, 5.5, 3.5 }, [UPPER] = { 0.5, 2, 5, 4.5 },
	[DIGIT] = { 3, 5, 0.6, 3 },	 [OTHER] = { 0.5, 2.5, 3.5, 6 },
	[CAPITALS] = { 4, 0.4, 5, 3.2 },
};

/* What generators draw from, and the cost of supposing that one did. */
static const struct alphabet {
	const char *ranges;
	int size;
	double cost;
} alphabets[] = {
	{ "azAZ09", 62, 0 }, { "az09__", 37, 1 }, { "af09", 16, 2 }, { "az", 26, 2 },
	{ "azAZ", 52, 2 },   { "AZ09", 36, 4 },	  { "AF09", 16, 4 }, { "AZ", 26, 4 },
};

static enum kind kind_of(char character)
{
	return character >= 'a' && character <= 'z'   ? LOWER
	       : character >= 'A' && character <= 'Z' ? UPPER
	       : character >= '0' && character <= '9' ? DIGIT
						      : OTHER;
}

/* `ranges` has the first and last character of each. */
static bool is_within(struct bytes text, const char *ranges)
{
	for (size_t i = 0; i < text.size; i++) {
		const char *range = ranges;

		while (*range && (text.data[i] < range[0] || text.data[i] > range[1]))
			range += 2;
		if (!*range)
			return false;
	}
	return true;
}

static double cost_as_chosen(struct bytes text)
{
	double cost = 0;
	char before = '_';

	for (size_t i = 0; i < text.size; before = text.data[i++]) {
		enum kind kind = kind_of(text.data[i]), last = kind_of(before);
		bool is_in_capitals = i > 1 && last == UPPER && kind_of(text.data[i - 2]) == UPPER;

		cost += kind_costs[is_in_capitals ? CAPITALS : last][kind];
		if (kind == DIGIT)
			cost += log2(10);
		else if (kind != OTHER && (last == kind || last == UPPER))
			cost += letter_costs[(before | ' ') - 'a'][(text.data[i] | ' ') - 'a'] -
				'0';
		else if (kind != OTHER)
			cost += log2(26);
	}
	return cost;
}

static double evidence_in(struct bytes text)
{
	double cost_as_random = INFINITY;

	for (const struct alphabet *at = alphabets; at < alphabets + ARRAY_SIZE(alphabets); at++)
		if (is_within(text, at->ranges))
			cost_as_random =
				fmin(cost_as_random, at->cost + (double)text.size * log2(at->size));
	return cost_as_chosen(text) - cost_as_random;
}

/* Leaves the parts that differ, and returns how much came before them. */
static size_t drop_shared_ends(struct bytes *a, struct bytes *b)
{
	size_t start = 0;

	for (; a->size && b->size && *a->data == *b->data; start++) {
		*a = text_after(*a, 1);
		*b = text_after(*b, 1);
	}
	while (a->size && b->size && a->data[a->size - 1] == b->data[b->size - 1]) {
		a->size--;
		b->size--;
	}
	return start;
}

static bool are_within(struct bytes a, struct bytes b, const char *ranges)
{
	return is_within(a, ranges) && is_within(b, ranges);
}

/* The evidence that a pair needs. A few letters of one case are as likely an abbreviation. */
static double evidence_needed(struct bytes a, struct bytes b)
{
	static const double by_size[][PYTHONS_SIZE + 1] = {
		{ NEVER, NEVER, NEVER, 8, 6, 4, 2, 2, 2 },
		{ NEVER, NEVER, NEVER, NEVER, NEVER, 14, 9, 6, 2 },
	};
	size_t size = a.size < b.size ? a.size : b.size;
	bool is_hex = size >= USUAL_SIZE && are_within(a, b, "af09");
	bool is_of_one_case = are_within(a, b, "az09__") || are_within(a, b, "AZ09__");

	if (are_within(a, b, "09"))
		return NEVER;
	/* A random number in base 36, as Ruby writes one, may be a digit short. */
	if (a.size != b.size)
		return size >= USUAL_SIZE && a.size + b.size == 2 * size + 1 ? 14 : NEVER;
	return by_size[is_of_one_case && !is_hex][size < PYTHONS_SIZE ? size : PYTHONS_SIZE];
}

static bool are_random(struct bytes a, struct bytes b, int margin_bits)
{
	drop_shared_ends(&a, &b);
	if (text_equals(a, "*") || text_equals(b, "*")) {
		struct bytes other = text_equals(a, "*") ? b : a;

		return other.size >= USUAL_SIZE &&
		       (is_within(other, "09") || evidence_in(other) > margin_bits);
	}
	if (!a.size && !b.size)
		return true;
	double in_a = evidence_in(a), in_b = evidence_in(b);

	return fmin(in_a, in_b) > LEAST_EVIDENCE + margin_bits &&
	       in_a + in_b > evidence_needed(a, b) + margin_bits;
}

/* An underscore divides a word, unless it may be one that Python's tempfile drew. */
static bool words_match(struct bytes a, struct bytes b, int margin_bits)
{
	drop_shared_ends(&a, &b);
	if (a.size == b.size && a.size <= PYTHONS_SIZE && are_within(a, b, "az09__"))
		return are_random(a, b, margin_bits);
	while (a.size || b.size)
		if (!are_random(text_take_until(&a, '_'), text_take_until(&b, '_'), margin_bits))
			return false;
	return true;
}

/* Takes what is, or is not, a word. */
static struct bytes take_run(struct bytes *text, bool is_word)
{
	struct bytes run = { text->data, 0 };

	while (run.size < text->size &&
	       is_within((struct bytes){ run.data + run.size, 1 }, "az09AZ__**") == is_word)
		run.size++;
	*text = text_after(*text, run.size);
	return run;
}

int names_compare_punctuation(struct bytes a, struct bytes b)
{
	int order = 0;

	while (!order && (a.size || b.size)) {
		take_run(&a, true);
		take_run(&b, true);
		struct bytes in_a = take_run(&a, false), in_b = take_run(&b, false);

		order = compare64((int64_t)in_a.size, (int64_t)in_b.size)
				?: memcmp(in_a.data, in_b.data, in_a.size);
	}
	return order;
}

bool names_differ_at_random(struct bytes a, struct bytes b, int margin_bits)
{
	while (a.size || b.size) {
		if (!words_match(take_run(&a, true), take_run(&b, true), margin_bits))
			return false;
		if (!text_same(take_run(&a, false), take_run(&b, false)))
			return false;
	}
	return true;
}

/* One letter that they share next to a random part is most likely a part of it. */
static void append_unless_chance(struct buffer *out, struct bytes shared)
{
	if (shared.size > 1 || text_equals(shared, "_"))
		buffer_append(out, shared.data, shared.size);
}

void names_append_shared(struct buffer *out, struct bytes a, struct bytes b)
{
	while (a.size) {
		struct bytes word = take_run(&a, true), part = word, other = take_run(&b, true);
		struct bytes between = take_run(&a, false);
		size_t start = drop_shared_ends(&part, &other);

		take_run(&b, false);
		if (part.size || other.size) {
			append_unless_chance(out, (struct bytes){ word.data, start });
			buffer_append_byte(out, '*');
			append_unless_chance(out, text_after(word, start + part.size));
		} else {
			buffer_append(out, word.data, word.size);
		}
		buffer_append(out, between.data, between.size);
	}
}
