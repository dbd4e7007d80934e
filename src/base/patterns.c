#include "base/patterns.h"

#include "base/bytes.h"

/* Only the last star ever has to take more, so the cost is at most the product of the lengths. */
static bool matches(struct bytes pattern, struct bytes text)
{
	size_t at = 0, after_star = 0, star_end = 0;

	for (size_t i = 0; i < text.size;) {
		bool has_more = at < pattern.size;

		if (has_more && pattern.data[at] == '*') {
			after_star = ++at;
			star_end = i;
		} else if (has_more &&
			   (pattern.data[at] == text.data[i] || pattern.data[at] == '?')) {
			at++;
			i++;
		} else if (after_star) {
			at = after_star;
			i = ++star_end;
		} else {
			return false;
		}
	}
	return at + text_count_leading(text_after(pattern, at), "*") == pattern.size;
}

bool patterns_match(const char *patterns, struct bytes text)
{
	if (!patterns || !text.size)
		return false;
	for (const char *start = patterns, *end; *start; start = end + (*end == ' ')) {
		end = strchrnul(start, ' ');
		/* Most differ at once, and every function of a profile meets hundreds. */
		if ((*start == text.data[0] || *start == '*' || *start == '?') &&
		    matches((struct bytes){ start, (size_t)(end - start) }, text))
			return true;
	}
	return false;
}
