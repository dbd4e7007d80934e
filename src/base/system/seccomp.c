#include "base/system/seccomp.h"

#define MOST_CALLS 512

/* Like the filter itself, this is the whole process's, and can only grow. */
static bool is_fatal[MOST_CALLS];

void seccomp_note_fatal(long number)
{
	if (number < MOST_CALLS)
		is_fatal[number] = true;
}

bool seccomp_is_fatal(long number)
{
	return number < MOST_CALLS && is_fatal[number];
}
