#include "symbols/proc_maps.h"

#include "base/bytes.h"

/* "START-END r-xp OFFSET MAJOR:MINOR INODE    PATH" */
static bool parse(struct bytes text, struct maps_line *line)
{
	uint64_t major, minor;

	if (!text_to_hex(text_take_until(&text, '-'), &line->start) ||
	    !text_to_hex(text_take_until(&text, ' '), &line->end))
		return false;
	line->is_executable = text_contains(text_take_until(&text, ' '), "x");
	if (!text_to_hex(text_take_until(&text, ' '), &line->offset) ||
	    !text_to_hex(text_take_until(&text, ':'), &major) ||
	    !text_to_hex(text_take_until(&text, ' '), &minor))
		return false;
	line->device = minor << 32 | major;
	/* It may need all 64 bits, which text_to_number() does not give. */
	line->inode = 0;
	for (struct bytes digits = text_take_until(&text, ' '); digits.size;
	     digits = text_after(digits, 1))
		line->inode = 10 * line->inode + (uint64_t)(*digits.data - '0');
	while (text.size && *text.data == ' ')
		text = text_after(text, 1);
	line->path = text;
	return true;
}

bool proc_maps_take(struct bytes *maps, struct maps_line *line)
{
	while (maps->size)
		if (parse(text_take_until(maps, '\n'), line))
			return true;
	return false;
}
