/* Reads Trace Event JSON, as docs/reference/traces.md describes. */
#pragma once

#include "base/io/input.h"
#include "model/source.h"

/* Takes over `input`, even on failure. */
MUST_USE struct error *trace_create(struct input *input, struct source **result);
