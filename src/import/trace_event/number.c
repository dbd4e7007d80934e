/* Reads the numbers of Trace Event JSON exactly. */
#include <inttypes.h>

#include "base/bytes.h"
#include "import/trace_event/json.h"

static bool take(struct bytes *text, char wanted)
{
	if (!text->size || *text->data != wanted)
		return false;
	*text = text_after(*text, 1);
	return true;
}

/* A number is `digits` times ten to the `exponent`. */
struct decimal {
	uint64_t digits;
	int64_t exponent;
	bool is_negative;
};

/* Returns how many it took. Digits past the nineteenth are finer than a nanosecond. */
static size_t take_digits(struct bytes *text, struct decimal *number)
{
	size_t count = 0;

	for (; count < text->size && text->data[count] >= '0' && text->data[count] <= '9';
	     count++) {
		if (number->digits < UINT64_MAX / 10)
			number->digits = number->digits * 10 + (uint64_t)(text->data[count] - '0');
		else
			number->exponent++;
	}
	*text = text_after(*text, count);
	return count;
}

static bool take_exponent(struct bytes *text, struct decimal *number)
{
	if (!take(text, 'e') && !take(text, 'E'))
		return true;
	bool is_negative = !take(text, '+') && take(text, '-');
	struct decimal power = { 0 };

	if (!take_digits(text, &power) || power.digits > 999)
		return false;
	number->exponent += is_negative ? -(int64_t)power.digits : (int64_t)power.digits;
	return true;
}

static bool parse_decimal(struct bytes text, struct decimal *number)
{
	number->is_negative = take(&text, '-');
	if (!text.size || !take_digits(&text, number))
		return false;
	if (take(&text, '.')) {
		size_t decimals = take_digits(&text, number);

		number->exponent -= (int64_t)decimals;
	}
	if (!take_exponent(&text, number) || text.size)
		return false;
	for (; number->exponent > 0; number->exponent--)
		if (__builtin_mul_overflow(number->digits, 10, &number->digits))
			return false;
	return true;
}

bool trace_parse_time(struct bytes text, int64_t *ns)
{
	struct decimal number = { .exponent = 3 };

	if (!parse_decimal(text, &number))
		return false;
	/* Rounded, since a double prints 0.3 as 0.29999999999999999. */
	for (; number.exponent < 0; number.exponent++)
		number.digits =
			number.digits / 10 + (number.exponent == -1 && number.digits % 10 >= 5);
	if (number.digits > TRACE_TIME_LIMIT_NS)
		return false;
	*ns = number.is_negative ? -(int64_t)number.digits : (int64_t)number.digits;
	return true;
}

void trace_respell_integer(struct buffer *text)
{
	struct decimal number = { 0 };

	if (is_known(text_to_number(buffer_bytes(text))) ||
	    !parse_decimal(buffer_bytes(text), &number))
		return;
	for (; number.exponent < 0 && number.digits % 10 == 0; number.exponent++)
		number.digits /= 10;
	/* With as many digits as that, some may have been dropped. */
	if (number.exponent || number.digits >= UINT64_MAX / 10)
		return;
	text->size = 0;
	buffer_printf(text, "%s%" PRIu64, number.is_negative && number.digits ? "-" : "",
		      number.digits);
}
