#include "base/encoding.h"

#include <errno.h>
#include <iconv.h>

bool text_is_utf16(struct bytes bytes)
{
	return text_starts_with(bytes, "\xff\xfe") || text_starts_with(bytes, "\xfe\xff");
}

struct bytes text_without_bom(struct bytes text)
{
	return text_starts_with(text, "\xef\xbb\xbf") ? text_after(text, 3) : text;
}

int text_decode(struct bytes bytes, struct decoded *result)
{
	if (!text_is_utf16(bytes)) {
		*result = (struct decoded){ text_without_bom(bytes) };
		return 0;
	}
	size_t left = bytes.size;
	size_t room = bytes.size / 2 * 3; /* two bytes of UTF-16 make at most three of UTF-8 */
	char *in = (char *)bytes.data, *out = malloc(room);

	*result = (struct decoded){ .copy = out };
	if (!out)
		return ENOMEM;
	iconv_t converter = iconv_open("UTF-8", "UTF-16");

	if ((intptr_t)converter == -1)
		return errno == ENOMEM ? ENOMEM : ENOTSUP;
	/* Half of a surrogate pair, as in a cut name, must not cost the rest of the file. */
	while (iconv(converter, &in, &left, &out, &room) == (size_t)-1 && errno == EILSEQ) {
		out = mempcpy(out, "\ufffd", 3);
		room -= 3;
		in += 2;
		left -= 2;
	}
	iconv_close(converter);
	result->text = (struct bytes){ result->copy, (size_t)(out - result->copy) };
	result->cut_size = left;
	return 0;
}

void decoded_deinit(struct decoded *decoded)
{
	free(decoded->copy);
}
