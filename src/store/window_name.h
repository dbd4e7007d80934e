/* How an agent names its windows: longpole-20260301T143000.000Z.data, by their start in UTC. */
#pragma once

#include "base/core.h"

enum window_state {
	WINDOW_WHOLE,
	WINDOW_CUT,	   /* by a crash or a failed write */
	WINDOW_UNFINISHED, /* still being written */
	WINDOW_STATE_COUNT
};

struct window_id {
	int64_t unix_ms;
	enum window_state state;
};

struct window_name {
	char text[48];
};

struct window_name window_name_of(struct window_id id);
/* False unless `name` is exactly what window_name_of() gives. */
bool window_name_parse(const char *name, struct window_id *result);
