/* The options with which `agent` and `export` say where to push. */
#pragma once

#include "agent/push/client.h"
#include "cli/cli.h"

enum {
	OPTION_PUSH = 512,
	OPTION_PUSH_HEADERS,
	OPTION_PUSH_CA,
	OPTION_PUSH_TIMEOUT
};

#define PUSH_OPTIONS                                                              \
	{ "push", required_argument, NULL, OPTION_PUSH },                         \
		{ "push-headers", required_argument, NULL, OPTION_PUSH_HEADERS }, \
		{ "push-ca", required_argument, NULL, OPTION_PUSH_CA },           \
	{                                                                         \
		"push-timeout", required_argument, NULL, OPTION_PUSH_TIMEOUT      \
	}

#define PUSH_HELP                                                                  \
	"  --push-headers FILE   lines such as `Authorization: Bearer TOKEN`\n"    \
	"  --push-ca FILE        trust these certificates, and not the system's\n" \
	"  --push-timeout TIME   for each attempt (default 10s)\n"

/* For an option from OPTION_PUSH on, with its value in `optarg`. The target is zeroed at first. */
MUST_USE struct error *push_options_apply(struct push_target *target, int option);
/* After the last option. */
MUST_USE struct error *push_options_finish(struct push_target *target, const struct verb *verb);
