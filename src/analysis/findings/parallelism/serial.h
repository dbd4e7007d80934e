/* What other findings need to know of `serial`, which comes after them. */
#pragma once

#include "analysis/findings/finder.h"

/* The command that it would name, if that has a known way to use every core; or else NO_ID. */
uint32_t serial_command_with_switch(const struct report *report, const struct findings *findings);
