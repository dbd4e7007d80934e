/* The recorder's side of the shared ring in probe/wire.h. Nothing in the ring is trusted. */
#pragma once

#include "base/error.h"
#include "probe/wire.h"

struct ring;

/* The segment is marked for removal at once, so that it cannot outlive its last user. */
MUST_USE struct error *ring_create(uint64_t size, struct ring **result);
/* Tells senders that nobody is listening any more, and frees the memory. */
void ring_destroy(struct ring *ring);

/* For shmat(); WIRE_NO_RING for NULL. */
int ring_id(const struct ring *ring);

void ring_post(struct ring *ring, struct wire_notice notice);

/* Lets this user attach it, in place of ours. Root still can. */
void ring_give_to(struct ring *ring, uid_t uid);

/* For a sole sender that we forked: sends both parts as one message, or counts it as lost. */
void ring_send(struct ring *ring, struct bytes head, struct bytes text);

/* `message` is a private copy, aligned as a struct wire_message, of any size. */
typedef void ring_handler(void *context, char *message, size_t size);

/* With `is_last`, a message that is still being written is given up for lost. */
void ring_drain(struct ring *ring, bool is_last, ring_handler *handler, void *context);
/* Messages that found no room, were never finished, or arrived damaged. 0 for NULL. */
int64_t ring_lost(const struct ring *ring);
