/* What every file needs: attributes, the unknown value, and allocation that cannot fail. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define AUTO(cleaner) __attribute__((cleanup(cleaner), unused))
#define AUTO_FREE AUTO(free_at)
#define AUTO_CLOSE AUTO(close_at)
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* Measured quantities are never negative, so one negative value stands for "not measured". */
#define UNKNOWN INT64_C(-1)

static inline bool is_known(int64_t value)
{
	return value >= 0;
}

static inline int64_t known_or(int64_t value, int64_t fallback)
{
	return is_known(value) ? value : fallback;
}

static inline int64_t min64(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b)
{
	return a > b ? a : b;
}

static inline int64_t clamp64(int64_t value, int64_t low, int64_t high)
{
	return max64(low, min64(value, high));
}

static inline int compare64(int64_t a, int64_t b)
{
	return (a > b) - (a < b);
}

/* For qsort(). */
static inline int compare64_at(const void *a, const void *b)
{
	return compare64(*(const int64_t *)a, *(const int64_t *)b);
}

/* The sum of what is known: unknown only if both are. Saturates, since files can lie. */
static inline int64_t add_known(int64_t a, int64_t b)
{
	if (!is_known(a) || !is_known(b))
		return max64(a, b);
	return a > INT64_MAX - b ? INT64_MAX : a + b;
}

/* value * part / whole for non-negative numbers, without overflow; 0 if `whole` is not positive. */
static inline int64_t scale64(int64_t value, int64_t part, int64_t whole)
{
	if (whole <= 0)
		return 0;
	/* These are the usual cases, and a division costs far more than to ask. */
	if (part == whole)
		return value;
	if (!value || !part)
		return 0;
	__int128 scaled = (__int128)value * part / whole;

	return scaled > INT64_MAX ? INT64_MAX : (int64_t)scaled;
}

static inline double ratio(int64_t part, int64_t whole)
{
	return whole > 0 ? (double)part / (double)whole : 0;
}

/* A borrowed run of bytes. */
struct bytes {
	const char *data;
	size_t size;
};

/* The arguments for "%.*s". */
#define BYTES(bytes) (int)(bytes).size, (bytes).data

static inline struct bytes bytes_of(const char *string)
{
	return (struct bytes){ string, strlen(string) };
}

/* These abort when memory runs out. Sizes read from input are checked against a limit first. */
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xreallocarray(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *string) __attribute__((returns_nonnull));
char *xvasprintf(const char *format, va_list arguments) PRINTF_LIKE(1, 0)
	__attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));

static inline void free_at(void *pointer_to_pointer)
{
	free(*(void **)pointer_to_pointer);
}

/* Closes *fd unless it is negative, and leaves -1 there. */
static inline void close_at(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}
