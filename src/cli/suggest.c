#include "cli/suggest.h"

#include "base/bytes.h"

void suggestion_offer(struct suggestion *suggestion, const char *name)
{
	struct bytes typed = suggestion->typed;
	int64_t tolerance = (1 + (int64_t)typed.size) / 3;
	int64_t distance = text_distance(typed, name);

	/* One that was cut short, or that goes on, as in "out" or "statistics". */
	if (typed.size > 1 &&
	    (!strncmp(name, typed.data, typed.size) || text_starts_with(typed, name)))
		distance = min64(distance, tolerance);
	if (distance > tolerance || (suggestion->name && distance >= suggestion->distance))
		return;
	suggestion->name = name;
	suggestion->distance = distance;
}
