/* Carries the results of the counting library into the common stream. */
#pragma once

#include "base/containers/buffer.h"
#include "longpole/longpole.h"
#include "model/source.h"

/*
 * The counts and then the notes, one by one, as events at `time`. False after the last. The
 * event's text is in `text`.
 */
bool count_event_at(const struct longpole_counts *counts, size_t index, int64_t time,
		    struct buffer *text, struct event *event);

/* A whole job that holds nothing but `counts`, which the source takes over. */
struct source *count_source_create(struct longpole_counts *counts, const char *format);

/* For a call to the library that returned `errnum`, which is not 0. `context` may be NULL. */
MUST_USE struct error *error_from_library(int errnum, const struct longpole_error *cause,
					  const char *context) __attribute__((returns_nonnull));
