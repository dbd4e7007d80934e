/* Limits the CPU time of searches whose cost depends on the host, and not on the job. */
#pragma once

#include "base/units.h"

/* Searches may use this much at once, and after that this share of one core. */
#define BUDGET_BURST (20 * MILLISECOND)
#define BUDGET_DIVISOR 400

/* A token bucket, which is full if zeroed. */
struct budget {
	int64_t repaid_at_ns; /* when it will be full again */
	int64_t spent_ns;     /* in all */
	int64_t reserved_ns;  /* for work that matters more than the present search */
	int64_t began_cpu_ns;
	int depth;
};

/* Negative after a search that took more than there was. */
int64_t budget_left_ns(const struct budget *budget);

struct budget *budget_begin(struct budget *budget);
void budget_end(struct budget **budget);
/* Charges the rest of the scope. Scopes may nest. */
#define BUDGET_CHARGE(which) AUTO(budget_end) struct budget *charged = budget_begin(which)
