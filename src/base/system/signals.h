/* Blocks signals for a few calls that must not be parted. */
#pragma once

#include <signal.h>

/* Returns the old mask. Use as `AUTO(signals_restore) sigset_t before = signals_block();` */
static inline sigset_t signals_block(void)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	return before;
}

static inline void signals_restore(sigset_t *before)
{
	pthread_sigmask(SIG_SETMASK, before, NULL);
}
