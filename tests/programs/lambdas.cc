// Functions whose names a compiler makes up: two lambdas, and a copy of a function.
#include <time.h>

static volatile unsigned long result;

template <class Step> static inline __attribute__((always_inline)) void repeat(Step step)
{
	for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 25;)
		step();
}

extern "C" void count(int) __asm__("count.constprop.0");

__attribute__((noinline)) void count(int rounds)
{
	while (rounds--)
		result = result + 1;
}

int main()
{
	repeat([] { count(100000); });
	repeat([] { count(100001); });
}
