/* The sections of the page's data. Each adds its tables, and keeps them to a bounded size. */
#pragma once

#include "output/html/data.h"

/* Which processes and spans the page has, and what stands for the others. */
struct timeline_forests {
	struct forest processes;
	struct forest spans;
};

void html_add_summary(struct html_data *data, const struct report *report);
/* Fills in `forests`, which must be zeroed. */
void html_add_timeline(struct html_data *data, const struct report *report,
		       struct timeline_forests *forests);
void html_add_ssh(struct html_data *data, const struct report *report,
		  const struct timeline_forests *forests);
void html_add_vms(struct html_data *data, const struct report *report);
void html_add_samples(struct html_data *data, const struct report *report,
		      const struct timeline_forests *forests);
void html_add_series(struct html_data *data, const struct report *report);
