/* The three layouts of ACRN's acrnalyze.py. Each is written once for each CPU that has records. */
#pragma once

#include <stdio.h>

#include "analysis/vms/vms.h"

void acrn_csv_write_usage(FILE *out, const struct vms *vms);
void acrn_csv_write_exits(FILE *out, const struct vms *vms);
void acrn_csv_write_interrupts(FILE *out, const struct vms *vms);

/* Whether the layout of CPU usage has a row for it. */
bool acrn_csv_has_row(const struct vms *vms, uint32_t owner);
