/* Fills in the library's errors. */
#pragma once

#include "base/core.h"
#include "longpole/longpole.h"

#define DESCRIPTOR_ADVICE "Raise the limit with `ulimit -n`."

/* These return `errnum`. `error` may be NULL. fail() leaves no remedy. */
int fail(struct longpole_error *error, int errnum, const char *format, ...) PRINTF_LIKE(3, 4);
int advise(struct longpole_error *error, int errnum, const char *format, ...) PRINTF_LIKE(3, 4);
/* The message is followed by the text of `errnum`. */
int fail_from_errno(struct longpole_error *error, int errnum, const char *format, ...)
	PRINTF_LIKE(3, 4);
int fail_for_memory(struct longpole_error *error);
