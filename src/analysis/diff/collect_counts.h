/* Enters what a run sampled and counted in a ledger: functions, counters and VMs' times. */
#pragma once

#include "analysis/diff/collector.h"

void collect_counts(struct collector *collector);
