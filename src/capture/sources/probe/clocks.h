/* Converts times from probes in other time namespaces to our own. */
#pragma once

#include "base/containers/vector.h"
#include "probe/wire.h"

struct sender_clock {
	int64_t epoch_ns; /* as in struct wire_message */
	int64_t shift_ns; /* to add */
};

struct sender_clocks {
	VECTOR(struct sender_clock) known;
};

void sender_clocks_init(struct sender_clocks *clocks);
void sender_clocks_deinit(struct sender_clocks *clocks);

void sender_clocks_convert(struct sender_clocks *clocks, struct wire_message *message);

/* Ours, for struct wire_message. */
int64_t clock_epoch_ns(void);
