/* One list of the report as CSV (RFC 4180, with LF line ends), safe to open in a spreadsheet. */
#pragma once

#include <stdio.h>

#include "output/tables/tables.h"

void csv_write_table(FILE *out, const struct report *report, const struct table *table);
