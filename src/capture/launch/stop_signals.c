#include "capture/launch/stop_signals.h"

#include <stddef.h>
#include <sys/signalfd.h>

void stop_signals_block(sigset_t *set)
{
	struct sigaction hangup;

	sigemptyset(set);
	/* A script's background jobs ignore SIGINT, yet a script that sends it means it. */
	sigaddset(set, SIGINT);
	sigaddset(set, SIGTERM);
	/* Under nohup it is ignored, and would be queued if it were blocked. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(set, SIGHUP);
	sigprocmask(SIG_BLOCK, set, NULL);
}

int stop_signals_listen(void)
{
	sigset_t set;

	stop_signals_block(&set);
	return signalfd(-1, &set, SFD_CLOEXEC);
}
