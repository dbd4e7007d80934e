#include "counters/cpu_set.h"

#include "counters/kernel_files.h"

struct cpu_set cpu_set_from(struct bytes list)
{
	struct cpu_set set = { 0 };

	for (int64_t first, last; take_range(&list, &first, &last);)
		for (int64_t cpu = first; cpu <= last && cpu < MOST_CPUS; cpu++)
			set.words[cpu / 64] |= UINT64_C(1) << cpu % 64;
	return set;
}

int cpu_set_count(const struct cpu_set *set)
{
	int count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(set->words); i++)
		count += __builtin_popcountll(set->words[i]);
	return count;
}

int cpu_set_next(const struct cpu_set *set, int cpu)
{
	for (; cpu < MOST_CPUS; cpu = (cpu / 64 + 1) * 64) {
		uint64_t rest = set->words[cpu / 64] >> cpu % 64;

		if (rest)
			return cpu + __builtin_ctzll(rest);
	}
	return -1;
}
