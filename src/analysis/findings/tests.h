/* Names the test that had the time of a finding. */
#pragma once

#include "analysis/findings/finder.h"

/* Adds a sentence to the message, if a process had a test under way when the job ended. */
void finding_name_unfinished_test(const struct report *report, struct finding *finding,
				  process_id id);
/* Adds a sentence to the message, if one test had most of the `claims`, which are settled. */
void finding_name_test(const struct report *report, struct finding *finding,
		       const struct claims *claims);
