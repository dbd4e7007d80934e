/* The checksum that seal.py writes into this program once it is linked. */
#pragma once

#include "base/core.h"

/* `file` is the whole of this program's own. */
bool seal_is_intact(struct bytes file);
