#include "analysis/trace/template_set.h"

#include <ctype.h>

#include "base/bytes.h"

/* The size of an operator's name at the start of `text`, if it has an angle that is no bracket. */
static size_t operator_size(struct bytes text)
{
	static const char *const signs[] = { "<=>", "<<=", ">>=", "<<", ">>",
					     "<=",  ">=",  "->",  "<",	">" };
	const size_t word = strlen("operator");

	if (text.size <= word || memcmp(text.data, "operator", word) != 0)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		size_t size = word + strlen(signs[i]);

		/* In "operator<<int>", the second angle opens a list. */
		if (text_starts_with(text_after(text, word), signs[i]) &&
		    (size == text.size ||
		     !(isalnum((uint8_t)text.data[size]) || text.data[size] == '_')))
			return size;
	}
	return 0;
}

/* How much at the start of `text` is no bracket, and comes before any operator. */
static size_t plain_size(struct bytes text)
{
	size_t size = 0;

	for (; size < text.size; size++) {
		char sign = text.data[size];

		if (sign == '<' || sign == '>' || sign == '(' || sign == ')' ||
		    (sign == 'o' && operator_size(text_after(text, size))))
			break;
	}
	return size;
}

void template_set_append(struct buffer *out, struct bytes name)
{
	size_t angles = 0;
	size_t parentheses = 0; /* within a list, where they may hold a comparison */

	while (name.size) {
		size_t size = operator_size(name) ?: plain_size(name) ?: 1;
		char sign = *name.data;

		if (!angles)
			buffer_append(out, name.data, size);
		if (sign == '<' && !parentheses && !angles++)
			buffer_append_string(out, "$>");
		angles -= sign == '>' && angles && !parentheses;
		parentheses += sign == '(' && angles;
		parentheses -= sign == ')' && parentheses;
		name = text_after(name, size);
	}
}
