/* The files in a folder of ACRN traces, which are named after their CPUs. */
#pragma once

#include "base/containers/vector.h"

struct acrn_file {
	char *path;
	int64_t cpu; /* as its name says, or UNKNOWN */
};

typedef VECTOR(struct acrn_file) acrn_file_list;

/* UNKNOWN unless the name is such as "3", "3.gz" or "3.zst". */
int64_t acrn_cpu_named(const char *name);

/* One for each CPU, in order. Empty if it is no folder. */
acrn_file_list acrn_list_folder(const char *path);
void acrn_file_list_deinit(acrn_file_list *files);
