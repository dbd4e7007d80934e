/* Traces of the ACRN hypervisor: one CPU's file, or the folder that acrntrace makes. */
#pragma once

#include "base/io/input.h"
#include "model/source.h"

#define ACRN_BYTES_TO_RECOGNISE 4096

/* A guess, since the format has no header. */
bool acrn_recognises(struct bytes start);
/* Takes over `input`. */
MUST_USE struct error *acrn_create(struct input *input, struct source **result);

/* Whether one of a folder's files that are named after CPUs holds a trace, or all are empty. */
bool acrn_is_folder(const char *path);
/* Whether it is named after a CPU, and lies in such a folder. */
bool acrn_is_in_folder(const char *path);
/* For such a folder, or for one file. Reading reports what cannot be opened. */
struct source *acrn_create_from_path(const char *path);
