/* A static program cannot load the probe to ask it about a command, so it links that part in. */
#pragma once

#include "probe/wire.h"

/* `path` is the probe's, and must stay valid. */
wire_visibility_function *visibility_with(const char *path);
