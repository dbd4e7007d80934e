/* The signals by which a user ends a measurement early. */
#pragma once

#include <signal.h>

/* Blocks them and puts them in `set`, to be waited for. */
void stop_signals_block(sigset_t *set);
/* Blocks them, and returns a descriptor that is readable once one has come. */
int stop_signals_listen(void);
