/* Cuts short a library's call that has no limit of its own. */
#pragma once

#include "base/core.h"

/*
 * Leaves `work` by a jump at the first tick after it has had `cpu_ns`, so it must take no lock and
 * allocate nothing. If the kernel gives no timer, there is no limit. One thread at a time.
 */
void cpu_limit_call(int64_t cpu_ns, void (*work)(void *context), void *context);
