/*
 * Turns the bytes of a text file into UTF-8. iconv converts what starts with a UTF-16 byte order
 * mark, and other text stays as it is. The public library has this, so it never aborts.
 */
#pragma once

#include "base/bytes.h"

/* What to tell the user of ENOTSUP. */
#define NO_CONVERTER_CAUSE \
	"the text is UTF-16, and the C library cannot load its converter for that"
#define NO_CONVERTER_REMEDY "Save it as UTF-8, or install glibc's gconv modules."

struct decoded {
	struct bytes text; /* with no mark before it; in `copy`, or else borrowed */
	char *copy;
	size_t cut_size; /* of a last character that is not whole, and is left out */
};

/* Gives 0, ENOMEM or ENOTSUP. On failure the text is empty. Call decoded_deinit() either way. */
int text_decode(struct bytes bytes, struct decoded *result);
void decoded_deinit(struct decoded *decoded);

bool text_is_utf16(struct bytes bytes);
/* For decoded text, in which each of several joined files may have left its mark. */
struct bytes text_without_bom(struct bytes text);
