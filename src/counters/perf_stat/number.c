#include "counters/perf_stat/number.h"

#define MOST_PLACES 18

bool is_made_of(struct bytes text, const char *set)
{
	return text.size && text_count_leading(text, set) == text.size;
}

/* Takes the likes of "E+09" or "e-05" off the end of `text`, and gives its value, or else 0. */
static int64_t take_exponent(struct bytes *text)
{
	size_t size = text_count_leading(*text, DIGITS ".,");
	struct bytes rest = text_after(*text, size);

	if (rest.size < 2 || !text_is_one_of((struct bytes){ rest.data, 2 }, "E+ e+ E- e-"))
		return 0;
	int64_t exponent = text_to_number(text_after(rest, 2));

	if (!is_known(exponent))
		return 0;
	text->size = size;
	return rest.data[1] == '-' ? -min64(exponent, MOST_PLACES + 1) : exponent;
}

bool is_number(struct bytes text)
{
	take_exponent(&text);
	return text_count_leading(text, DIGITS) && is_made_of(text, DIGITS ".,' ");
}

static const char *find_last_mark(struct bytes text)
{
	while (text.size--)
		if (text.data[text.size] == '.' || text.data[text.size] == ',')
			return &text.data[text.size];
	return NULL;
}

char number_last_mark(struct bytes text)
{
	const char *mark = find_last_mark(text);

	return (char)(mark ? *mark : 0);
}

size_t number_places(struct bytes text)
{
	const char *mark = find_last_mark(text);

	return mark ? text_count_leading(text_after(text, (size_t)(mark + 1 - text.data)), DIGITS)
		    : 0;
}

/* Whether its mark could as well be grouping thousands, as in 3.120. */
static bool is_ambiguous(struct bytes text)
{
	size_t whole = text_count_leading(text, DIGITS);

	return number_places(text) == 3 && whole <= 3 && text.size == whole + 4 &&
	       *text.data != '0';
}

/* One mark throughout, and three digits last. Groups before may have two, as in India. */
static bool is_well_grouped(struct bytes whole)
{
	size_t size = text_count_leading(whole, DIGITS);

	if (size == whole.size)
		return true;
	char mark = whole.data[size];

	if (size > 3 || !text_count_leading(text_after(whole, whole.size - 1), DIGITS))
		return false;
	whole = text_after(whole, size + 1);
	while (whole.size) {
		struct bytes group = text_take_until(&whole, mark);

		if (!is_made_of(group, DIGITS) ||
		    (group.size != 3 && (group.size != 2 || !whole.size)))
			return false;
	}
	return true;
}

static bool append_digits(int64_t *number, struct bytes text)
{
	for (size_t i = 0; i < text.size; i++)
		if (strchr(DIGITS, text.data[i]) &&
		    (__builtin_mul_overflow(*number, 10, number) ||
		     __builtin_add_overflow(*number, text.data[i] - '0', number)))
			return false;
	return true;
}

const char *number_read(struct bytes text, char mark, struct decimal *number)
{
	const char *last = find_last_mark(text);
	struct bytes whole = text, fraction = { 0 };
	int64_t exponent = take_exponent(&whole);
	size_t size = whole.size;

	if (!is_number(text))
		return "is not a number";
	if (is_ambiguous(text) && !mark)
		return "could have a decimal mark or grouped thousands";
	if (last &&
	    (is_ambiguous(text) ? *last == mark : memchr(text.data, *last, text.size) == last)) {
		whole.size = (size_t)(last - text.data);
		fraction = (struct bytes){ last + 1, size - whole.size - 1 };
	}
	if (!is_well_grouped(whole) || text_count_leading(fraction, DIGITS) != fraction.size)
		return "is not a number in any locale";
	if (exponent > (int64_t)fraction.size)
		return "has lost digits to a spreadsheet's scientific notation";
	while (fraction.size && (int64_t)fraction.size > exponent &&
	       fraction.data[fraction.size - 1] == '0')
		fraction.size--;
	*number = (struct decimal){ .places = (int)((int64_t)fraction.size - exponent) };
	if (fraction.size > MOST_PLACES || number->places > MOST_PLACES ||
	    !append_digits(&number->digits, whole) || !append_digits(&number->digits, fraction))
		return "has too many digits";
	return NULL;
}

int64_t decimal_shift(struct decimal number, int power)
{
	for (; power > number.places; power--)
		if (__builtin_mul_overflow(number.digits, 10, &number.digits))
			return UNKNOWN;
	for (; power < number.places; power++)
		number.digits /= 10;
	return number.digits;
}
