/*
 * What the record of a remote command may hold. It came from another host, so the recorder checks
 * it before it is stored. A file may not be the recorder's work, so its reader checks it again.
 */
#pragma once

#include "base/containers/buffer.h"
#include "base/units.h"
#include "model/event.h"

/* For one command. */
#define REMOTE_MOST_PACKED (4 * MIB)
#define REMOTE_MOST_PLAIN (16 * MIB)
#define REMOTE_MOST_EVENTS 1000000
#define REMOTE_MOST_TRACKS 20000
#define REMOTE_MOST_TEXT (4 * MIB)
#define REMOTE_LONGEST_TEXT (128 * KIB)

/* Why some of it is missing, in words that follow "all or part of remote commands on db1: ". */
#define REMOTE_MALFORMED "what came back was cut short or malformed"
#define REMOTE_TOO_LARGE "what came back was over a limit"

/* Zeroed at first. */
struct remote_check {
	int64_t events;
	int64_t tracks;
	int64_t text_bytes;
	const char *problem; /* once it is set, nothing more passes */
};

/*
 * False for an event that must be dropped. From any other it removes what a remote command may not
 * say, such as the build id or the address by which a report would look for a binary.
 */
bool remote_check_event(struct remote_check *check, struct event *event);

typedef void remote_handler(void *context, struct event *event);

/* Hands over each event of a recording that passes. Returns NULL, or why it stopped early. */
const char *remote_unpack(struct bytes recording, remote_handler *handler, void *context);
