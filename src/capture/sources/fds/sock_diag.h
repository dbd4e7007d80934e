/* Asks the kernel about the sockets of our own network namespace; see sock_diag(7). */
#pragma once

#include "base/containers/buffer.h"

/* Replaces `replies` with the messages that answer `request`. False if it was refused. */
bool sock_diag_ask(struct bytes request, bool is_dump, struct buffer *replies);
/* Takes the payload of the next message that describes a socket. */
bool sock_diag_take_reply(struct bytes *replies, struct bytes *payload);
/* Takes the next of the attributes that follow a payload's fixed part. */
bool sock_diag_take_attribute(struct bytes *attributes, uint64_t *type, struct bytes *value);
