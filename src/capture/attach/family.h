/* The threads of some processes that are running already, and of their descendants. */
#pragma once

#include "capture/sources/proc/procfs.h"

struct family {
	pid_list roots; /* those that were named, and are not below an earlier one */
	pid_list threads;
};

/* The recorder itself is left out. */
void family_init(struct family *family, const pid_list *roots);
void family_deinit(struct family *family);
