/* Interned strings: equal bytes get equal ids, counted from 0. A zeroed table is empty. */
#pragma once

#include "base/containers/buffer.h"
#include "base/containers/map.h"
#include "base/containers/vector.h"

typedef uint32_t string_id;

struct strings {
	struct buffer text;
	VECTOR(size_t) ends; /* of each string in `text`, after its NUL */
	struct map by_hash;
};

void strings_deinit(struct strings *strings);

/* NO_ID if it has not been interned. */
string_id strings_find(const struct strings *strings, struct bytes text);
/* `text` must not point into the table. */
string_id strings_intern(struct strings *strings, struct bytes text);
/* NO_ID for empty text. */
string_id strings_intern_unless_empty(struct strings *strings, struct bytes text);
/* Valid until the next intern, and followed by a NUL. For NO_ID, `data` is NULL. */
struct bytes strings_get(const struct strings *strings, string_id id);
