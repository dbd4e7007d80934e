#include "model/ssh_phase.h"

#include "base/text.h"

static const char *const phase_names[SSH_PHASE_END] = {
	[SSH_CONNECT] = "connect", [SSH_PREPARE] = "prepare",	[SSH_TRANSFER] = "transfer",
	[SSH_EXECUTE] = "execute", [SSH_CLEAN_UP] = "clean_up",
};

static const char *const activity_names[SSH_ACTIVITY_END] = {
	[SSH_ROUND_TRIP] = "round_trip",   [SSH_LOGIN] = "login",
	[SSH_RETRY_DELAY] = "retry_delay", [SSH_POLL_DELAY] = "poll_delay",
	[SSH_LOOP_PAUSE] = "loop_pause",
};

static unsigned index_of(struct bytes name, const char *const *names, unsigned count)
{
	while (--count && !text_equals(name, names[count]))
		continue;
	return count;
}

const char *ssh_phase_name(enum ssh_phase phase)
{
	return phase_names[phase];
}

const char *ssh_phase_title(enum ssh_phase phase)
{
	return phase == SSH_CLEAN_UP ? "clean up" : phase_names[phase];
}

enum ssh_phase ssh_phase_named(struct bytes name)
{
	return index_of(name, phase_names, SSH_PHASE_END);
}

enum ssh_activity ssh_activity_named(struct bytes name)
{
	return index_of(name, activity_names, SSH_ACTIVITY_END);
}
