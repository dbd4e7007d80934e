/* The report for people: the answer first. */
#pragma once

#include "analysis/report.h"
#include "output/text/printer.h"

struct summary_options {
	int top;	 /* rows in each table */
	bool is_in_full; /* with the command line of counts, and every table of functions */
};

void summary_write(struct printer *printer, const struct report *report,
		   struct summary_options options);
