/* Goes through a run of JSON objects, and gives their fields that are scalars or lists of them. */
#pragma once

#include "base/error.h"

struct json_fields_sink {
	/* A string, a number or a boolean. `index` is its place in a list, or 0. */
	struct error *(*add)(struct json_fields_sink *sink, struct bytes key, size_t index,
			     struct bytes value);
	struct error *(*end_object)(struct json_fields_sink *sink); /* may be NULL */
};

MUST_USE struct error *json_fields_read(struct bytes text, struct json_fields_sink *sink);
