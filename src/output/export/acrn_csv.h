/* The three layouts of ACRN's acrnalyze.py. Each is written once for each CPU that has records. */
#pragma once

#include "output/export/format.h"

/* An error unless the report is of an ACRN trace. */
MUST_USE struct error *acrn_csv_check(const struct report *report);

/* The third, of CPU usage, is `acrn_csv_format`. */
void acrn_csv_write_exits(FILE *out, const struct vms *vms);
void acrn_csv_write_interrupts(FILE *out, const struct vms *vms);
