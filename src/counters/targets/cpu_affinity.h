/*
 * Takes the calling thread from CPU to CPU. To open or close another CPU's counter, the kernel must
 * interrupt that CPU and spin until it answers, which costs more than all the rest.
 */
#pragma once

#include <sched.h>
#include <stdbool.h>

/* Zeroed at first. */
struct tour {
	bool has_begun;
	cpu_set_t home;
};

/* The thread stays where it is if it is not allowed on that CPU. */
void tour_visit(struct tour *tour, int cpu);
void tour_end(struct tour *tour);
