/*
 * Preloaded, it fails longpole's allocations from number $FAIL_FROM up to $FAIL_UNTIL, and makes
 * the file $FAIL_PROOF if it gets that far.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* NOLINTBEGIN: glibc names these */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
/* NOLINTEND */

static long first, last;
static const char *proof;

static __attribute__((constructor)) void start(void)
{
	if (strcmp(program_invocation_short_name, "longpole") != 0)
		return;
	first = strtol(getenv("FAIL_FROM") ?: "", NULL, 10);
	last = strtol(getenv("FAIL_UNTIL") ?: "", NULL, 10);
	proof = getenv("FAIL_PROOF");
}

static bool must_fail(void)
{
	static atomic_long count;
	long number = proof ? ++count : -1;

	if (number < first || number > last || !proof)
		return false;
	close(open(proof, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
	errno = ENOMEM;
	return true;
}

void *malloc(size_t size)
{
	return must_fail() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	return must_fail() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *old, size_t size)
{
	return must_fail() ? NULL : __libc_realloc(old, size);
}
