#include "counters/targets/cpu_affinity.h"

#include <string.h>

void cpu_affinity_pin(struct cpu_affinity *affinity, int cpu)
{
	cpu_set_t only;

	affinity->is_saved = affinity->is_saved ||
			     !sched_getaffinity(0, sizeof(affinity->saved), &affinity->saved);
	if (!affinity->is_saved || !CPU_ISSET(cpu, &affinity->saved))
		return;
	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	sched_setaffinity(0, sizeof(only), &only);
}

void cpu_affinity_restore(struct cpu_affinity *affinity)
{
	cpu_set_t widest;

	if (!affinity->is_saved)
		return;
	/* A thread that only its cpuset confined must go on growing with that. */
	memset(&widest, 0xff, sizeof(widest));
	if (sched_setaffinity(0, sizeof(widest), &widest) ||
	    sched_getaffinity(0, sizeof(widest), &widest) || !CPU_EQUAL(&widest, &affinity->saved))
		sched_setaffinity(0, sizeof(affinity->saved), &affinity->saved);
	affinity->is_saved = false;
}
