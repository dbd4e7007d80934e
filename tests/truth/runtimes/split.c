/* Spends three times as long in heavy() as in light(), which are both inlined. C or C++. */
#include <stdlib.h>
#include <time.h>

#define INLINED static inline __attribute__((always_inline))

#ifdef __cplusplus
namespace planted
{
#endif

INLINED unsigned long spin(unsigned long x, unsigned long rounds)
{
	while (rounds--)
		x = (x ^ x >> 7) * 6364136223846793005UL + 1;
	return x;
}

INLINED unsigned long heavy(unsigned long x)
{
	return spin(x, 3 * (50000 + x % 1024));
}

INLINED unsigned long light(unsigned long x)
{
	return spin(x, 50000 + x % 1024);
}

#ifdef __cplusplus
}
using namespace planted;
#endif

static volatile unsigned long result;

/* Its argument is the milliseconds of CPU to use. */
int main(int argc, char **argv)
{
	while (clock() / 1000 < atol(argv[argc - 1])) {
		result = heavy(result);
		result = light(result);
	}
	return 0;
}
