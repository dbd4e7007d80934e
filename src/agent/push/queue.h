/* Requests that wait for a thread to push them. When too many wait, the oldest are dropped. */
#pragma once

#include "agent/push/client.h"

struct push_queue;

/* Call this with signals blocked. It takes over the client, even on failure. */
MUST_USE struct error *push_queue_create(struct push_client *client, struct push_queue **result);
void push_queue_destroy(struct push_queue *queue);

/* Copies the body, and never waits for the network. */
void push_queue_add(struct push_queue *queue, struct bytes body);

struct push_status {
	int64_t accepted; /* these three count from the start */
	int64_t failures;
	int64_t dropped;
	int64_t waiting;       /* with the one that is being sent */
	struct error *failure; /* the latest that is new, for the caller to destroy; or NULL */
	bool is_working;       /* the last attempt was accepted */
};

/* It is readable when the status has changed. */
int push_queue_fd(const struct push_queue *queue);
struct push_status push_queue_status(struct push_queue *queue);
