#include "counters/targets/cpu_affinity.h"

#include <string.h>

void tour_visit(struct tour *tour, int cpu)
{
	cpu_set_t only;

	tour->has_begun = tour->has_begun || !sched_getaffinity(0, sizeof(tour->home), &tour->home);
	if (!tour->has_begun || !CPU_ISSET(cpu, &tour->home))
		return;
	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	sched_setaffinity(0, sizeof(only), &only);
}

void tour_end(struct tour *tour)
{
	cpu_set_t widest;

	if (!tour->has_begun)
		return;
	/* A thread that only its cpuset confined must go on growing with that. */
	memset(&widest, 0xff, sizeof(widest));
	if (sched_setaffinity(0, sizeof(widest), &widest) ||
	    sched_getaffinity(0, sizeof(widest), &widest) || !CPU_EQUAL(&widest, &tour->home))
		sched_setaffinity(0, sizeof(tour->home), &tour->home);
	tour->has_begun = false;
}
