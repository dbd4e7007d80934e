/* How a finding names a command that takes subcommands. */
#pragma once

#include "analysis/report.h"

/* The name of its command, with its subcommand if it has one: "git log". */
struct bytes process_full_command(const struct report *report, process_id id);
/* "`git`", "`git log`" or "`git` (mostly `git log`)". It reads every process. Free the result. */
char *command_quote(const struct report *report, uint32_t command);
