/* Reports signals: one may end a wait, and what a job kills is not what it was waiting for. */
#include <errno.h>
#include <limits.h>
#include <signal.h>

#include "probe/files/files.h"

/* Of a process group, only the leader is named. */
static void report_kill(int64_t target, int signal)
{
	bool asks_to_end =
		signal == SIGTERM || signal == SIGKILL || signal == SIGINT || signal == SIGQUIT;
	struct wire_message message;

	/* Even to ask whether a process is there may be to wait for it. */
	if (timing_begin())
		files_report(USE_SOCKET, 0);
	if (signal <= 0 || !channel_is_open() || (!asks_to_end && !timing_may_send()))
		return;
	message_init(&message, WIRE_KILL);
	message.kill.target = target < 0 ? -target : target;
	message.kill.signal = signal;
	message_send(&message, NULL, NULL);
}

/* The job stays in the group that longpole leads, and yet `kill -- -$$` has to work. */
static pid_t group_meant_by(pid_t group)
{
	pid_t ours = group > 0 && !channel_is_muted() ? channel_group_led_by(group) : 0;

	return ours && sys(kill, -group, 0) == -ESRCH ? ours : group;
}

EXPORT int kill(pid_t target, int signal)
{
	report_kill(target, signal);
	return NEXT(kill)(target < 0 && target != INT_MIN ? -group_meant_by(-target) : target,
			  signal);
}

EXPORT int killpg(pid_t group, int signal)
{
	report_kill(group, signal);
	return NEXT(killpg)(group_meant_by(group), signal);
}
