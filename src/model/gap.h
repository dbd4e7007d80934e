/* A gap is something that was lost, refused, capped or guessed. gap_kinds.def lists the kinds. */
#pragma once

#include "base/containers/buffer.h"
#include "model/event.h"

enum gap_kind {
#define GAP(constant, name, flags, message) GAP_##constant,
#include "model/gap_kinds.def"
#undef GAP
	GAP_UNKNOWN, /* from a later version: it is shown as it was recorded */
};

enum gap_flag {
	/* A fork, exec, exit or switch may be missing, so the lack of one proves nothing. */
	GAP_MISSES_EVENTS = 1 << 0,
	/* The agent does not log it: it is normal, or a failure has been logged already. */
	GAP_IS_ROUTINE = 1 << 1,
	/* Its event is on the track of the caller. The text is its kind, a reason and a host. */
	GAP_IS_OF_HOST = 1 << 2,
};

struct gap_info {
	const char *name;
	int flags;
	const char *message;
};

extern const struct gap_info gap_kinds[GAP_UNKNOWN + 1];

enum gap_kind gap_kind_named(struct bytes name);
/* Of an EVENT_GAP. */
enum gap_kind gap_kind_of(const struct event *event);

/* An EVENT_GAP, whose text replaces what `text` held. A NULL `message` is for the kind's own. */
struct event gap_event(int64_t time, enum gap_kind kind, int64_t count, const char *message,
		       struct buffer *text);
