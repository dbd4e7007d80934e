#include "capture/sources/peers/file_locks.h"

#include <sys/sysmacros.h>

#include "base/bytes.h"

/* A line is like "1: POSIX  ADVISORY  WRITE 42 fe:01:1234 0 EOF". A waiter's has "->" too. */
static bool parse(struct bytes line, struct file_lock *lock)
{
	struct bytes type;
	uint64_t major, minor;

	do
		type = text_take_word(&line);
	while (text_ends_with(type, ":"));
	lock->is_wanted = text_equals(type, "->");
	if (lock->is_wanted)
		type = text_take_word(&line);
	lock->is_flock = text_equals(type, "FLOCK");
	text_take_word(&line);
	lock->is_exclusive = text_equals(text_take_word(&line), "WRITE");
	lock->pid = text_to_number(text_take_word(&line));
	struct bytes file = text_take_word(&line);

	if (!text_is_one_of(type, "FLOCK POSIX OFDLCK") ||
	    !text_to_hex(text_take_until(&file, ':'), &major) ||
	    !text_to_hex(text_take_until(&file, ':'), &minor))
		return false;
	if (lock->pid <= 0 || lock->pid > INT32_MAX)
		lock->pid = UNKNOWN;
	lock->device = (int64_t)makedev((unsigned int)major, (unsigned int)minor);
	lock->inode = text_to_number(file);
	return is_known(lock->inode);
}

bool file_lock_take(struct bytes *text, struct file_lock *lock)
{
	while (text->size)
		if (parse(text_take_line(text), lock))
			return true;
	return false;
}
