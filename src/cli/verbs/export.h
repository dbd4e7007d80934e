/* The verb `export`, for both executables. Only the second can push: see agent.h. */
#pragma once

#include "cli/push_options.h"

typedef struct error *report_pusher(struct push_target target, const struct export_format *format,
				    const struct report *report);

/* With no `push`, it hands over if it needs one. */
int export_run(int argc, char **argv, report_pusher *push);
