/* Finds the probe, and builds the environment that loads it into the job. */
#pragma once

#include "capture/launch/environment.h"
#include "capture/launch/user.h"
#include "probe/wire.h"

struct preload {
	char *path;
	wire_visibility_function *visibility_of;
	const struct user *user; /* whom the job runs as */
};

/* Finds the probe beside this program, and checks that it loads. Deinit it either way. */
MUST_USE struct error *preload_init(struct preload *preload, const struct user *user);
void preload_deinit(struct preload *preload);

/*
 * Changes `environment` for running `command`, and tells whether the probe will be inside it.
 * `ring_id` is WIRE_NO_RING if there is only the socket.
 */
enum wire_visibility preload_prepare(const struct preload *preload, const char *command,
				     int ring_id, struct environment *environment);
