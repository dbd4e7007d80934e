#include "cli/verbs/agent.h"

#include <errno.h>

#include "capture/launch/environment.h"

#define AGENT_LOCATION "lib/longpole/longpole-agent"

struct error *agent_hand_over(int argc, char **argv)
{
	AUTO_FREE char **words = xcalloc((size_t)argc + 2, sizeof(*words));
	AUTO_FREE char *path = NULL;
	struct error *error = installed_path(AGENT_LOCATION, &path);

	if (error)
		return error;
	words[0] = program_invocation_name;
	memcpy(words + 1, argv, (size_t)argc * sizeof(*argv));
	execv(path, words);
	return error_from_errno(errno, "cannot run %s", path);
}

static int agent_main(int argc, char **argv)
{
	return cli_finish(agent_hand_over(argc, argv));
}

const struct verb verb_agent = {
	.name = "agent",
	.summary = "profile a host for months, feeding Prometheus and Pyroscope",
	.help = "Usage: longpole agent --dir DIR [OPTION...] [-p PIDS | -G CGROUPS | -a]\n"
		"                      [-- COMMAND...]\n"
		"\n"
		"Records a window into DIR every so often, until it is stopped or COMMAND ends.\n"
		"`report`, `diff` and `export` read the folder.\n"
		"\n"
		"  -p, --pid PIDS        these processes, and all that descend from them\n"
		"  -G, --cgroup CGROUPS  names or globs, looked up again for each window\n"
		"  -a, --all-cpus        the whole host (the default); -G and -a need privilege\n"
		"  --mode MODE           record: stacks and a few counts (default); stat: counts\n"
		"  --interval TIME       from the start of one window to the next (default 120s)\n"
		"  --duration TIME       of each window (default 10s), or forever for no gaps\n"
		"  -F, --frequency HZ    how often to sample (default 99)\n"
		"  -e, --event EVENTS    what to count\n"
		"  --max-size SIZE       delete the oldest windows beyond this (default 1G)\n"
		"  --max-age TIME        and those older than this (default 7d)\n"
		"  --keep-kallsyms       save the kernel's symbol table, once for each boot\n"
		"  --listen ADDR:PORT    serve /metrics and /healthz; a bare port is on loopback\n"
		"  --textfile FILE       write the metrics for node_exporter\n"
		"  --push URL            send each window to Pyroscope\n" PUSH_HELP "\n"
		"Example:\n"
		"  longpole agent --dir /var/lib/longpole -G 'system.slice/*' --listen 9477\n",
	.main = agent_main,
};
