/*
 * Sends a recording among a command's own output, as frames of the form TOKEN:BASE64;. Each is one
 * write, small enough to be atomic on a pipe, and has no byte that a terminal would change.
 */
#pragma once

#include <stdbool.h>

bool frames_accept_token(const char *token);

/*
 * Sends all of the file `recording`, unless `fd` fails or takes nothing for some seconds. It leaves
 * signals blocked, since the process is to end as the command did.
 */
void frames_send(int fd, const char *token, int recording);
