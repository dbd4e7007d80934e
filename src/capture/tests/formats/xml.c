#include "capture/tests/formats/xml.h"

#include <dlfcn.h>
#include <expat.h>
#include <iconv.h>

#include "base/encoding.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/tests/formats/expat_functions.h"

#define EXPAT_LIBRARY "libexpat.so.1"
/* Expat reads a token again with each block that it lies in, so these are large. */
#define BLOCK_SIZE ((size_t)(4 * MIB))

struct reader {
#define DECLARE(function) __typeof__(function) *(function);
	EXPAT_FUNCTIONS(DECLARE)
#undef DECLARE
	XML_Parser parser;
	struct xml_sink *sink;
	struct error *error;
	int depth;
};

static bool load(struct reader *reader)
{
	void *library = dlopen(EXPAT_LIBRARY, RTLD_LAZY | RTLD_LOCAL);
	bool is_whole = library;

#define FIND(function) is_whole = is_whole && (reader->function = dlsym(library, #function));
	EXPAT_FUNCTIONS(FIND)
#undef FIND
	return is_whole;
}

static void stop_if(struct reader *reader, struct error *error)
{
	reader->error = error;
	if (error)
		reader->XML_StopParser(reader->parser, XML_FALSE);
}

/* A parser that was stopped may still make a call or two. */
static void on_start(void *context, const char *name, const char **attributes)
{
	struct reader *reader = context;

	if (reader->error)
		return;
	stop_if(reader,
		reader->depth == XML_DEEPEST
			? error_create(ERROR_FORMAT, "its elements are nested too deeply")
			: reader->sink->start(reader->sink, reader->depth++, name, attributes));
}

static void on_end(void *context, const char *name)
{
	struct reader *reader = context;

	if (!reader->error)
		stop_if(reader, reader->sink->end(reader->sink, --reader->depth));
}

static void on_doctype(void *context, const char *name, const char *system_id,
		       const char *public_id, int has_declarations)
{
	if (has_declarations)
		stop_if(context, error_create(ERROR_UNSUPPORTED,
					      "its DOCTYPE has declarations, such as entities"));
}

/* For those with a byte for each character, such as windows-1252. Expat knows only Latin-1. */
static int on_unknown_encoding(void *context, const char *name, XML_Encoding *encoding)
{
	iconv_t converter = iconv_open("WCHAR_T", name);

	if ((intptr_t)converter == -1)
		return XML_STATUS_ERROR;
	for (int byte = 0; byte < 256; byte++) {
		wchar_t character = 0xfffd;
		char text = (char)byte, *in = &text, *out = (char *)&character;

		iconv(converter, &in, &(size_t){ 1 }, &out, &(size_t){ sizeof(character) });
		encoding->map[byte] = (int)character;
	}
	iconv_close(converter);
	return XML_STATUS_OK;
}

/*
 * Runners copy the output of tests into their files, with control characters that XML forbids and
 * bytes that are no UTF-8. Each would cost all the tests after it. Gives the size that it wrote.
 */
static size_t take_block(struct bytes *text, bool is_utf8, char *out)
{
	size_t size = 0;

	while (text->size && size + UTF8_LONGEST <= BLOCK_SIZE) {
		const char *start = text->data;
		uint32_t character = (uint8_t)*start;

		if (character >= 0x80 && is_utf8)
			character = text_take_character(text);
		else
			*text = text_after(*text, 1);
		bool is_space = character == '\t' || character == '\n' || character == '\r';

		if (character == TEXT_INVALID || (character < ' ' && !is_space))
			out[size++] = '?';
		else
			while (start < text->data)
				out[size++] = *start++;
	}
	return size;
}

static bool declares_utf8(struct bytes text)
{
	struct bytes declaration = text_take_until(&text, '>');

	return !text_starts_with(declaration, "<?xml") || !text_contains(declaration, "encoding") ||
	       text_contains(declaration, "UTF") || text_contains(declaration, "utf");
}

static struct error *parse(struct reader *reader, struct bytes text, bool is_utf8)
{
	AUTO_FREE char *block = xcalloc(1, text.size < BLOCK_SIZE ? text.size + 1 : BLOCK_SIZE);
	XML_Parser parser = reader->parser;
	bool is_sound = true;

	reader->XML_SetUserData(parser, reader);
	reader->XML_SetElementHandler(parser, on_start, on_end);
	reader->XML_SetStartDoctypeDeclHandler(parser, on_doctype);
	reader->XML_SetUnknownEncodingHandler(parser, on_unknown_encoding, NULL);
	do {
		size_t size = take_block(&text, is_utf8, block);

		is_sound = reader->XML_Parse(parser, block, (int)size, !text.size);
	} while (is_sound && text.size);
	if (is_sound || reader->error)
		return reader->error;
	enum XML_Error code = reader->XML_GetErrorCode(parser);

	if (code == XML_ERROR_NO_ELEMENTS || code == XML_ERROR_UNCLOSED_TOKEN ||
	    code == XML_ERROR_UNCLOSED_CDATA_SECTION)
		return error_create(ERROR_FORMAT, "it is cut short");
	return error_create(ERROR_FORMAT, "%s at line %lu", reader->XML_ErrorString(code),
			    (unsigned long)reader->XML_GetCurrentLineNumber(parser));
}

struct error *xml_read(struct bytes text, struct xml_sink *sink)
{
	AUTO(decoded_deinit) struct decoded decoded;
	struct reader reader = { .sink = sink };

	if (text_decode(text, &decoded))
		return error_create(ERROR_UNSUPPORTED, NO_CONVERTER_CAUSE);
	/* A redirection may have put a banner first, or converted the file and not its declaration.
	 */
	const char *start =
		decoded.text.size ? memchr(decoded.text.data, '<', decoded.text.size) : NULL;
	bool has_mark = decoded.text.data != text.data;

	text = start ? text_after(decoded.text, (size_t)(start - decoded.text.data)) : bytes_of("");
	bool is_utf8 = has_mark || declares_utf8(text);

	if (!load(&reader))
		return error_create(ERROR_UNSUPPORTED, "it needs " EXPAT_LIBRARY);
	reader.parser = reader.XML_ParserCreate(is_utf8 ? "UTF-8" : NULL);
	if (!reader.parser)
		return error_create(ERROR_SYSTEM, "there is too little memory");
	struct error *error = parse(&reader, text, is_utf8);

	reader.XML_ParserFree(reader.parser);
	return error;
}

struct bytes xml_attribute(const char **attributes, const char *name)
{
	for (; *attributes; attributes += 2)
		if (!strcmp(*attributes, name))
			return bytes_of(attributes[1]);
	return bytes_of("");
}
