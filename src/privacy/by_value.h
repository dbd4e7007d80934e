/* Values that are known to be secret, and the search for them. They are kept only in memory. */
#pragma once

#include "model/strings.h"
#include "privacy/marked_text.h"

/* A shorter value is masked only as a whole word, or else the mask would spell it out. */
#define LONG_VALUE 8

/* That some pattern with a certain start has this size. */
struct pattern_size {
	uint32_t size;
	uint32_t next; /* with the same start, or NO_ID */
};

/* Zeroed at first. */
struct secret_values {
	struct strings values;
	struct strings patterns; /* the long values, and their encodings */
	struct map sizes_by_start;
	VECTOR(struct pattern_size) sizes;
	uint64_t may_start[1024]; /* a bit for each hash of a start */
	bool has_blanks;	  /* in some pattern */
	bool is_full;		  /* so anything may be a value that could not be kept */
	bool is_closed;		  /* for now, nothing is added */
};

void secret_values_deinit(struct secret_values *values);
void secret_values_add(struct secret_values *values, struct bytes value);

/* Marks the long values, however they are quoted or escaped. */
void mark_long_values(const struct secret_values *values, struct marked_text text);
/* Marks a value that is all of `word`, or all of its option's value. */
void mark_whole_value(const struct secret_values *values, struct marked_text text,
		      struct bytes word);
/* Marks the start of a long value at the end of `part`, which was cut short. */
void mark_cut_value(const struct secret_values *values, struct marked_text text, struct bytes part);
