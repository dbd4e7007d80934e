/* Events of particular CPU models, named by libpfm4: loaded when first needed, if it is there. */
#pragma once

#include <linux/perf_event.h>

#include "counters/counts.h"

bool model_names_are_available(void);
/* False if the name is not known for this machine. */
bool model_name_encode(const char *name, struct perf_event_attr *attr);

/* A result other than 0 ends the listing, and is returned. */
typedef int model_name_handler(void *context, const char *name);
/* The events of this machine's cores, each with each of its unit masks. */
int model_names_list(model_name_handler *handler, void *context);
