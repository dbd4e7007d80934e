/* A worker of jest runs many test files, and asks for the snapshots of each as it starts on it. */
#include "probe/files/files.h"

void snapshots_note_look_up(const char *path, bool exists)
{
	size_t size = path ? string_length(path) : 0, suffix_size = sizeof(".snap") - 1;
	struct wire_message message;

	if (size <= suffix_size || !string_equals(path + size - suffix_size, ".snap") ||
	    !files_are_followed())
		return;
	int error = errno;

	message_init(&message, WIRE_SNAPSHOTS);
	message.snapshots.exist = exists;
	/* Threads may run several files at once. */
	if (message.tid == message.pid)
		message_send_bytes(&message, path, size);
	errno = error;
}
