/*
 * Joins the remote commands of a recording to its job. Each is stored whole, after its call has
 * ended. This gives their events among the job's own, in the order of our clock.
 * docs/internals/remote.md explains it.
 */
#pragma once

#include "model/source.h"

/* Takes over `recording`. One that was made without --remote passes straight through. */
struct source *source_with_remote_commands(struct source *recording);
