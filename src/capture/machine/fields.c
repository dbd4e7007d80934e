#include "capture/machine/fields.h"

#include "base/bytes.h"
#include "base/units.h"

int64_t fields_column(struct bytes text, const char *name, int column)
{
	while (text.size) {
		struct bytes line = text_take_until(&text, '\n');

		if (!text_starts_with(line, name) ||
		    !text_equals(text_without_suffix(text_take_word(&line), ":"), name))
			continue;
		while (column--)
			text_take_word(&line);
		return text_to_number(text_take_word(&line));
	}
	return UNKNOWN;
}

int64_t fields_number(struct bytes text, const char *name)
{
	return fields_column(text, name, 0);
}

int64_t fields_bytes(struct bytes text, const char *name)
{
	return fields_scale(fields_number(text, name), KIB);
}

/* The first line is "some avg10=0.00 avg60=0.00 avg300=0.00 total=12". */
int64_t fields_stall_ns(struct bytes text)
{
	struct bytes line = text_take_until(&text, '\n');

	if (!text_equals(text_take_word(&line), "some"))
		return UNKNOWN;
	while (line.size) {
		struct bytes value = text_take_word(&line);

		if (text_equals(text_take_until(&value, '='), "total"))
			return fields_scale(text_to_number(value), MICROSECOND);
	}
	return UNKNOWN;
}
