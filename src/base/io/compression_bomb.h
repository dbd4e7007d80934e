/*
 * Tells a compression bomb from real data, so that the cost of reading a file keeps in proportion
 * to its size. `stored` is how many bytes of the file `name` gave rise to the rest.
 */
#pragma once

#include "base/error.h"

struct unpacked {
	int64_t bytes;
	int64_t records;
};

/* For gzip or zstd around a whole file. */
MUST_USE struct error *compression_bomb_check_wrapper(const char *name, int64_t stored,
						      int64_t unpacked_bytes);
/* For formats whose real records may be large and much alike. */
MUST_USE struct error *compression_bomb_check_records(const char *name, int64_t stored,
						      struct unpacked unpacked);
/* Likewise. `bare` is what `stored` comes to, once any gzip or zstd around it is off. */
MUST_USE struct error *compression_bomb_check_recording(const char *name, int64_t stored,
							int64_t bare, struct unpacked unpacked);
