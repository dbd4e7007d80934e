/* The report of virtual machines: the totals that follow once all their events have been read. */
#pragma once

#include "analysis/vms/vms.h"

struct report;

/* Makes `report` one of this kind. Events go to vms_take(), and vms_deinit() ends it. */
void vms_report_init(struct vms *vms, struct report *report, const struct source *source);
/* Also gives `report` its wall time and gaps. */
void vms_report_finish(struct vms *vms, struct report *report);
