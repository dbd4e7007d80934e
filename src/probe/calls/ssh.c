/*
 * Tells when ssh has logged in. OpenSSH's client duplicates its standard error at one place only:
 * for the channel of its session, which it opens once it is authenticated. A client that uses a
 * master passes the descriptor on instead, and one that only forwards, for ProxyJump, has no
 * session.
 */
#include "probe/calls/calls.h"

static void note_duplicate(int fd)
{
	struct wire_message message;

	if (fd != STDERR_FILENO || !own_name_is("ssh"))
		return;
	message_init(&message, WIRE_SSH_SESSION);
	message_send(&message, NULL, NULL);
}

TIMED(int, dup, (int fd), (fd), channel_is_open(), note_duplicate(fd))
