/*
 * The process that takes the helper off each host when the job has ended. It is outside the job,
 * its session and its recording, so it does that however they end.
 *
 * Before a worker sends the helper, it sends the remover an order: one datagram, which is a list of
 *   the helper's folder, the host's name, the nanoseconds that a login took, a working directory,
 *   the number of arguments, the arguments of a command that removes it, and their environment.
 * The folder alone cancels an order. Orders may hold passwords, and so are kept only in memory.
 */
#pragma once

#include "base/units.h"

#define REMOVER_SOCKET "remover"
/* No removal is given longer. */
#define REMOVER_LONGEST_WAIT (30 * SECOND)

/* The first byte of each packet that the remover sends to the recorder. */
enum remover_news {
	REMOVER_UNUSED = 'u', /* no worker had a command for another host */
	REMOVER_REMOVED = 'r',
	REMOVER_LEFT = 'l', /* followed by a list of the folder and the host */
};

/*
 * The process's whole life. It takes orders until the far end of `control` is shut, carries them
 * out, and removes the state folder.
 */
void remover_serve(const char *state_folder, int orders, int control);
/* That last step alone, for when the process cannot be started. */
void remover_remove_state(const char *path);
