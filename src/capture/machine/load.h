/* Reads how busy the machine's CPUs and its memory are. */
#pragma once

#include "model/event.h"

/* Counts are from the machine's boot. */
struct machine_figures load_read(void);
/* A new reading, whose counts are from `first`. */
struct machine_figures load_read_since(const struct machine_figures *first);
