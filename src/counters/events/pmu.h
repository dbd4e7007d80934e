/* The performance monitoring units that the kernel lists in `devices`, normally PMU_DEVICES. */
#pragma once

#include <linux/perf_event.h>

#include "counters/counts.h"
#include "counters/cpu_set.h"
#include "counters/kernel_files.h"

#define PMU_DEVICES "/sys/bus/event_source/devices"
#define MOST_CORE_TYPES 4

struct pmu {
	uint32_t type;
	bool has_cpus; /* if not, it counts on all */
	struct cpu_set cpus;
};

/* Fills in one for each kind of core of a hybrid CPU, and returns how many. 0 on any other CPU. */
int pmu_find_core_types(const char *devices, struct pmu types[MOST_CORE_TYPES]);
/* Makes a generic or raw event count on one kind of core. Others are left as they are. */
void pmu_confine(const struct pmu *pmu, struct perf_event_attr *attr);
/* Whether pmu_confine() would change it. */
bool pmu_is_for_any_core(const struct perf_event_attr *attr);

/* Encodes the event NAME/TERMS/, such as cpu/event=0x3c,umask=1/ or msr/tsc/. */
MUST_USE int pmu_encode(const char *devices, struct bytes name, struct bytes terms, struct pmu *pmu,
			struct perf_event_attr *attr, struct longpole_error *error);
