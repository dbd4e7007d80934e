/*
 * Calls into libraries that the static program does without. remote.cmake has the linker bring them
 * here. It also lists the calls that are never made.
 */
#include <stddef.h>

void *load_nothing(const char *path, int flags);
int free_nothing(void *null);

/* A static dlopen() would search the host for a libc, and load it. */
void *load_nothing(const char *path, int flags)
{
	return NULL;
}

/* No binary is ever read. */
int free_nothing(void *null)
{
	return 0;
}
