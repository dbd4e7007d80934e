#include "base/io/base64.h"

void base64_write(FILE *out, struct bytes bytes)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t at = 0; at < bytes.size; at += 3) {
		uint32_t group = 0;

		for (size_t i = 0; i < 3; i++)
			group = group << 8 |
				(at + i < bytes.size ? (uint8_t)bytes.data[at + i] : 0);
		for (size_t i = 0; i < 4; i++)
			putc_unlocked(at + i <= bytes.size ? digits[group >> (18 - 6 * i) & 63]
							   : '=',
				      out);
	}
}
