#include "capture/sources/spans/line.h"

#include "base/encoding.h"
#include "model/span.h"

/* A backslash and a letter of the first stand for the character at that place in the second. */
static const char escape_letters[] = "\\tnr";
static const char escaped[] = "\\\t\n\r";

static void append_unescaped(struct buffer *out, struct bytes text)
{
	for (size_t i = 0; i < text.size; i++) {
		const char *letter = text.data[i] == '\\' && i + 1 < text.size
					     ? strchr(escape_letters, text.data[i + 1])
					     : NULL;

		buffer_append_byte(out, letter ? escaped[letter - escape_letters] : text.data[i]);
		i += letter != NULL;
	}
	buffer_append_byte(out, '\0');
}

void span_line_append_field(struct buffer *out, const char *key, struct bytes value)
{
	buffer_printf(out, "\t%s=", key);
	for (size_t i = 0; i < value.size; i++) {
		const char *special = memchr(escaped, value.data[i], sizeof(escaped) - 1);

		if (special)
			buffer_append_byte(out, '\\');
		buffer_append_byte(out,
				   special ? escape_letters[special - escaped] : value.data[i]);
	}
}

static bool copy_id(char id[SPAN_ID_LIMIT + 1], struct bytes text)
{
	if (!text.size || text.size > SPAN_ID_LIMIT)
		return false;
	memcpy(id, text.data, text.size);
	id[text.size] = '\0';
	return true;
}

static int64_t *number_named(struct span_line *line, struct bytes key)
{
	return text_equals(key, "time")	  ? &line->time_ns
	       : text_equals(key, "ago")  ? &line->ago_ns
	       : text_equals(key, "cpu")  ? &line->cpu_ns
	       : text_equals(key, "lost") ? &line->lost
					  : NULL;
}

static bool parse_field(struct bytes text, struct span_line *line, struct buffer *attributes)
{
	struct attribute field = attribute_from(text);
	int64_t *number = number_named(line, field.key);

	if (!field.key.size || !field.value.data)
		return !text.size;
	if (number) {
		*number = text_to_number(field.value);
		return is_known(*number);
	}
	if (text_equals(field.key, "parent"))
		return copy_id(line->parent, field.value);
	append_unescaped(attributes, text);
	return true;
}

static enum span_parse parse_secrets(struct bytes text, struct span_line *line,
				     struct buffer *values)
{
	while (text.size) {
		struct attribute field = attribute_from(text_take_until(&text, '\t'));

		if (text_equals(field.key, "value"))
			append_unescaped(values, field.value);
		else if (text_equals(field.key, "lost"))
			line->lost = text_to_number(field.value);
		else
			return SPAN_MALFORMED;
	}
	return SPAN_SECRET;
}

enum span_parse span_line_parse(struct bytes text, struct span_line *line,
				struct buffer *attributes)
{
	static const char *const verbs[SPAN_VERB_COUNT] = { "begin", "set",    "end",
							    "join",  "remote", "phase" };

	*line = (struct span_line){
		.time_ns = UNKNOWN, .ago_ns = UNKNOWN, .cpu_ns = UNKNOWN, .lost = UNKNOWN
	};
	attributes->size = 0;
	text = text_without_suffix(text_without_bom(text), "\r");
	if (!text.size || text_starts_with(text, "#"))
		return SPAN_COMMENT;
	if (memchr(text.data, '\0', text.size))
		return SPAN_MALFORMED;
	struct bytes verb = text_take_until(&text, '\t');

	if (text_equals(verb, "secret"))
		return parse_secrets(text, line, attributes);
	while (line->verb < SPAN_VERB_COUNT && !text_equals(verb, verbs[line->verb]))
		line->verb++;
	if (line->verb == SPAN_VERB_COUNT || !copy_id(line->id, text_take_until(&text, '\t')))
		return SPAN_MALFORMED;
	while (text.size)
		if (!parse_field(text_take_until(&text, '\t'), line, attributes))
			return SPAN_MALFORMED;
	return SPAN_PARSED;
}
