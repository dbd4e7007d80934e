/* The kernel's clocks, as this process's time namespace shows them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

/*
 * UNKNOWN if the clock cannot be read. A preloaded library such as libfaketime changes only the
 * date: the other clocks have to agree with what the kernel stamps on its records.
 */
int64_t clock_ns(clockid_t clock);

/* How far a process's CLOCK_MONOTONIC is ahead of the kernel's own. False if /proc cannot say. */
bool clock_offset_of(pid_t pid, int64_t *result_ns);
