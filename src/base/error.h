/*
 * The one error convention: a function that can fail returns `struct error *`, NULL on success,
 * and its results go last. Whoever receives an error owns it.
 */
#pragma once

#include "base/core.h"

enum error_code {
	ERROR_SYSTEM,
	ERROR_USAGE,
	ERROR_FORMAT,
	ERROR_UNSUPPORTED,
};

struct error {
	enum error_code code;
	int errnum;    /* 0 unless a system call failed */
	char *message; /* names the cause, and the file and offset where there is one */
	char *remedy;  /* NULL if there is no advice to give */
};

MUST_USE struct error *error_create(enum error_code code, const char *format, ...) PRINTF_LIKE(2, 3)
	__attribute__((returns_nonnull));
/* The message is followed by the text of `errnum`. */
MUST_USE struct error *error_from_errno(int errnum, const char *format, ...) PRINTF_LIKE(2, 3)
	__attribute__((returns_nonnull));
void error_destroy(struct error *error);

/* Whether we ran out of something, such as memory, descriptors or room on a disk. */
bool error_is_shortage(const struct error *error);

/* Is told of a failure that stops nothing. */
typedef void warning_handler(const struct error *warning);

/* Adds advice to `error` and returns it. */
MUST_USE struct error *error_advise(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3)
	__attribute__((returns_nonnull));
