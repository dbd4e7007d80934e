/* Bytes as base 64. */
#pragma once

#include <stdio.h>

#include "base/core.h"

/* With padding, and on one line. */
void base64_write(FILE *out, struct bytes bytes);
