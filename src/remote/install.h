/* `longpole-remote install`: what is done once on each host, after this program has been sent. */
#pragma once

#include "base/error.h"

/* A probe that would not load here is no failure: it is only left out. */
MUST_USE struct error *install(void);

/* The probe's path, or NULL if there is none that a command could load. */
char *installed_probe(void);
