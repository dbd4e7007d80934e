/* Units of time and size, and how people read them. The text is the same in every locale. */
#pragma once

#include <sys/time.h>
#include <time.h>

#include "base/clock.h"
#include "base/core.h"

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)
#define KIB INT64_C(1024)
#define MIB (KIB * KIB)

static inline int64_t timespec_ns(struct timespec time)
{
	return (int64_t)((uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec);
}

static inline int64_t timeval_ns(struct timeval time)
{
	return time.tv_sec * SECOND + time.tv_usec * MICROSECOND;
}

/* "500ms", "1.5s", "2m", "1h", "7d", or a bare number of seconds. UNKNOWN for anything else. */
int64_t parse_duration(struct bytes text);

/* "500K", "1.5G", "20MiB" or "20MB", all in powers of 1,024; or a bare number of bytes. */
int64_t parse_size(struct bytes text);

/* Returned by value, so that `format_count(n).text` can be an argument of printf. */
struct figure {
	char text[32];
};

/* Each gives "?" for an unknown value. */
struct figure format_duration(int64_t ns);		    /* "146 ms", "44.7 s", "2h 05m" */
struct figure format_size(int64_t bytes);		    /* "31.5 MiB" */
struct figure format_count(int64_t count);		    /* "3,101" */
struct figure format_decimal(int64_t number, int decimals); /* "0.25" for 250 and 3 */
struct figure format_share(int64_t part, int64_t whole);    /* "86%", "<1%" */
struct figure format_cpus(int64_t cpu_ns, int64_t wall_ns); /* "1.50" */

static inline const char *plural(int64_t count, const char *one, const char *many)
{
	return count == 1 ? one : many;
}
