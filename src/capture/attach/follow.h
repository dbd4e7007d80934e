/* Records what is running already as `run` would have: its processes, waits and wakers. */
#pragma once

#include "capture/attach/attach.h"

/*
 * As attach_record(), for pids or cgroups, with all their descendants. Without BPF, scans find
 * them. The first pid, or the cgroups' oldest process, stands for the job's command, and the
 * recording ends with it.
 */
MUST_USE struct error *follow_record(const struct attach_options *options,
				     struct destination *destination);
