#include "symbols/proc.h"

#include <fcntl.h>

#include "base/bytes.h"
#include "base/io/file.h"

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
	line->path = text_after(text, text_count_leading(text, " "));
	return true;
}

bool proc_maps_take(struct bytes *maps, struct maps_line *line)
{
	while (maps->size)
		if (parse(text_take_until(maps, '\n'), line))
			return true;
	return false;
}

pid_t proc_ns_tid(pid_t pid, pid_t tid)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	AUTO_FREE char *path = xasprintf("/proc/%d/task/%d/status", pid, tid);

	if (!file_read_at(AT_FDCWD, path, &text))
		return 0;
	char *at = strstr(text.data, "\nNSpid:");

	/* There is one for each namespace, from ours inward. */
	for (at = at ? at + strlen("\nNSpid:") : NULL; at && *at == '\t';)
		tid = (pid_t)strtol(at + 1, &at, 10);
	return tid;
}
