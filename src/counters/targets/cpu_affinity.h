/*
 * Pins the calling thread to each CPU in turn. To open or close another CPU's counter, the kernel
 * must interrupt that CPU and spin until it answers, which costs more than all the rest.
 */
#pragma once

#include <sched.h>
#include <stdbool.h>

/* Zeroed at first. */
struct cpu_affinity {
	bool is_saved;
	cpu_set_t saved;
};

/* The thread stays where it is if it is not allowed on that CPU. */
void cpu_affinity_pin(struct cpu_affinity *affinity, int cpu);
void cpu_affinity_restore(struct cpu_affinity *affinity);
