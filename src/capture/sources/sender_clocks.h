/* Converts times from senders in other time namespaces to our own. */
#pragma once

#include "base/containers/vector.h"
#include "capture/sources/listener.h"
#include "probe/wire.h"

struct sender_clock {
	int64_t epoch_ns; /* as in struct wire_message */
	int64_t shift_ns; /* to add */
};

struct sender_clocks {
	VECTOR(struct sender_clock) known;
	/* By pid's remainder. A sender's last line is often read after it has ended. */
	struct sender_shift {
		pid_t pid;
		int64_t shift_ns;
	} recent[256];
};

void sender_clocks_init(struct sender_clocks *clocks);
void sender_clocks_deinit(struct sender_clocks *clocks);

void sender_clocks_convert_message(struct sender_clocks *clocks, struct wire_message *message);
/* For a sender that says nothing of its clock. */
int64_t sender_clocks_convert(struct sender_clocks *clocks, struct sender sender, int64_t time_ns);

/* Ours, for struct wire_message. */
int64_t clock_epoch_ns(void);
