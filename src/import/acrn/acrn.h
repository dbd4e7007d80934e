/* Traces of the ACRN hypervisor: one CPU's file, or the folder that acrntrace makes. */
#pragma once

#include "base/containers/vector.h"
#include "base/io/input.h"
#include "model/source.h"

struct acrn_file {
	char *path;
	int64_t cpu; /* as its name says, or UNKNOWN */
};

typedef VECTOR(struct acrn_file) acrn_file_list;

/* One for each CPU, in order. Empty if it is no folder. */
acrn_file_list acrn_list_folder(const char *path);
void acrn_file_list_deinit(acrn_file_list *files);

/* Takes over `input`. */
MUST_USE struct error *acrn_create(struct input *input, struct source **result);

/* For a folder, or for one file. Reading reports what cannot be opened. */
struct source *acrn_create_from_path(const char *path);
