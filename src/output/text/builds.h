/* The parts of the text report for a compiler's time traces, and for the log of a build. */
#pragma once

#include "output/text/sections.h"

/* Each returns false, and writes nothing, for a trace of another kind. */
bool headline_of_units(struct printer *printer, const struct report *report);
bool headline_of_steps(struct printer *printer, const struct report *report);

void section_units(struct printer *printer, const struct report *report, size_t top);
/* Headers, templates and functions. */
void section_compile_costs(struct printer *printer, const struct report *report, size_t top);
void section_weights(struct printer *printer, const struct report *report, size_t top);
