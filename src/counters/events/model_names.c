#include "counters/events/model_names.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

/* The kernel's header, which we have already, takes the place of libpfm's copy of it. */
#define __PERFMON_PERF_EVENT_H__
#include <perfmon/pfmlib_perf_event.h>

#include "counters/events/names.h"

/* Written once, under `loading`. */
static struct {
	bool is_ready;
	__typeof__(&pfm_get_os_event_encoding) encode;
	__typeof__(&pfm_get_pmu_info) pmu_info;
	__typeof__(&pfm_get_event_info) event_info;
	__typeof__(&pfm_get_event_attr_info) attribute_info;
	__typeof__(&pfm_get_event_next) next_event;
} pfm;
static pthread_once_t loading = PTHREAD_ONCE_INIT;

static void load(void)
{
	void *library = dlopen("libpfm.so.4", RTLD_NOW | RTLD_LOCAL);

	if (!library)
		return;
	__typeof__(&pfm_initialize) initialize = dlsym(library, "pfm_initialize");

	pfm.encode = dlsym(library, "pfm_get_os_event_encoding");
	pfm.pmu_info = dlsym(library, "pfm_get_pmu_info");
	pfm.event_info = dlsym(library, "pfm_get_event_info");
	pfm.attribute_info = dlsym(library, "pfm_get_event_attr_info");
	pfm.next_event = dlsym(library, "pfm_get_event_next");
	pfm.is_ready = initialize && pfm.encode && pfm.pmu_info && pfm.event_info &&
		       pfm.attribute_info && pfm.next_event && initialize() == PFM_SUCCESS;
}

bool model_names_are_available(void)
{
	pthread_once(&loading, load);
	return pfm.is_ready;
}

bool model_name_encode(const char *name, struct perf_event_attr *attr)
{
	struct perf_event_attr found = { .size = sizeof(found) };
	pfm_perf_encode_arg_t request = { .attr = &found, .size = sizeof(request) };

	if (!model_names_are_available() || pfm.encode(name, PFM_PLM0 | PFM_PLM3 | PFM_PLMH,
						       PFM_OS_PERF_EVENT, &request) != PFM_SUCCESS)
		return false;
	*attr = found;
	return true;
}

static int list_event(const pfm_pmu_info_t *pmu, int index, model_name_handler *handler,
		      void *context)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	char name[EVENT_NAME_LIMIT];
	int mask_count = 0, result = 0;

	if (pfm.event_info(index, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS)
		return 0;
	for (int i = 0; i < event.nattrs && !result; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };

		if (pfm.attribute_info(index, i, PFM_OS_PERF_EVENT, &mask) != PFM_SUCCESS ||
		    mask.type != PFM_ATTR_UMASK)
			continue;
		mask_count++;
		snprintf(name, sizeof(name), "%s::%s:%s", pmu->name, event.name, mask.name);
		result = handler(context, name);
	}
	snprintf(name, sizeof(name), "%s::%s", pmu->name, event.name);
	return mask_count ? result : handler(context, name);
}

int model_names_list(model_name_handler *handler, void *context)
{
	int result = 0;

	for (pfm_pmu_t id = PFM_PMU_NONE; model_names_are_available() && id < PFM_PMU_MAX; id++) {
		pfm_pmu_info_t pmu = { .size = sizeof(pmu) };

		if (pfm.pmu_info(id, &pmu) != PFM_SUCCESS || !pmu.is_present ||
		    pmu.type != PFM_PMU_TYPE_CORE)
			continue;
		for (int index = pmu.first_event; index >= 0 && !result;
		     index = pfm.next_event(index))
			result = list_event(&pmu, index, handler, context);
	}
	return result;
}
