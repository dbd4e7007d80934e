#include "capture/sources/fds/budget.h"

#include "base/clock.h"

static int64_t uncharged_ns(const struct budget *budget)
{
	return budget->depth ? clock_ns(CLOCK_THREAD_CPUTIME_ID) - budget->began_cpu_ns : 0;
}

int64_t budget_left_ns(const struct budget *budget)
{
	int64_t owed_ns = max64(budget->repaid_at_ns - clock_ns(CLOCK_MONOTONIC), 0);

	return BUDGET_BURST - budget->reserved_ns - owed_ns / BUDGET_DIVISOR - uncharged_ns(budget);
}

struct budget *budget_begin(struct budget *budget)
{
	if (!budget->depth++)
		budget->began_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	return budget;
}

void budget_end(struct budget **charged)
{
	struct budget *budget = *charged;

	if (budget->depth == 1) {
		int64_t cost_ns = uncharged_ns(budget);

		budget->spent_ns += cost_ns;
		budget->repaid_at_ns = max64(budget->repaid_at_ns, clock_ns(CLOCK_MONOTONIC)) +
				       cost_ns * BUDGET_DIVISOR;
	}
	budget->depth--;
}
