/* Traces of the ACRN hypervisor: one CPU's file, or the folder that acrntrace makes. */
#pragma once

#include "base/io/input.h"
#include "model/source.h"

/* Takes over `input`. */
MUST_USE struct error *acrn_create(struct input *input, struct source **result);

/* For a folder, or for one file. Reading reports what cannot be opened. */
struct source *acrn_create_from_path(const char *path);
