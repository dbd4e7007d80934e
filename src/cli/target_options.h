/* The options with which several verbs name what to measure, how often and for how long. */
#pragma once

#include "capture/sources/proc/procfs.h"
#include "cli/cli.h"

typedef VECTOR(char *) name_list;

void name_list_deinit(name_list *names);

/* For -p and -G, which may be given several times. */
MUST_USE struct error *parse_pids(const struct verb *verb, const char *text, pid_list *pids);
MUST_USE struct error *parse_cgroups(const struct verb *verb, const char *text, name_list *cgroups);
MUST_USE struct error *parse_time(const char *flag, const char *text, int64_t *result);
MUST_USE struct error *parse_sample_rate(const struct verb *verb, const char *text, int64_t *rate);
