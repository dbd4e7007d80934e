/* What it means for a finding that the time which it explains went by on another host. */
#pragma once

#include "analysis/findings/finder.h"

/*
 * Puts the task and the host into the message of a finding whose claims are mostly remote. False if
 * it is such a one, and its kind can only be true of this machine.
 */
bool remote_place_finding(const struct report *report, struct finding *finding,
			  const struct claims *claims);

/* Whether the claims on the slowest host hold most of the time by which it was late. */
bool remote_explains_straggler(const struct report *report, const struct claims *claims);
