/* Works out the frames that an address in a binary stands for, from all that describes it. */
#pragma once

#include "base/units.h"
#include "model/stack_table.h"
#include "symbols/binary.h"

/* Far more than any real file needs, for a reader that has no job to spare. */
#define PATIENT_CREDIT (60 * SECOND)

/* The caller fills in the first group of fields, and the rest start zeroed. */
struct symbolizer {
	struct symbol_search search;
	size_t read_limit;
	int64_t credit_ns; /* the CPU time left for reading debug information */

	/* The last answer, which is valid until the next. It always has a frame. */
	source_frame_list frames;
	enum frame_kind kind;
	struct bytes symbol; /* of the outermost, as the binary has it; may be empty */
	struct buffer name;
};

void symbolizer_deinit(struct symbolizer *symbolizer);

/* Makes the answer a single frame, with that symbol, which may be NULL. */
void symbolize_symbol(struct symbolizer *symbolizer, enum frame_kind kind, const char *symbol);
/* The address is as linked. Returns what became of the search for its source. */
enum source_lookup symbolize_address(struct symbolizer *symbolizer, struct binary *binary,
				     uint64_t address, bool uses_debug_info);

/* One frame of the answer, counted from the innermost. */
struct frame_description symbolizer_frame(const struct symbolizer *symbolizer, size_t index,
					  uint32_t module);
