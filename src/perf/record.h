/* Decodes the kernel's perf records, whether they come from a ring or from a file. */
#pragma once

#include "symbols/elf/file.h"

#define PERF_HEADER_SIZE 8
/*
 * PERF_FORMAT_LOST, which is newer than the headers that we may be built with. Linux 6.0, commit
 * 119a784c8127 ("perf/core: Add a new read format to get a number of lost samples").
 */
#define READ_FORMAT_LOST (1U << 4)

enum perf_record_kind {
	PERF_OTHER,
	PERF_FORK,
	PERF_EXEC,
	PERF_EXIT,
	PERF_SWITCH_IN,
	PERF_SWITCH_OUT,
	PERF_PREEMPTED,
	PERF_LOST,
	PERF_THROTTLED,
	PERF_NAME,
	PERF_MAP,    /* of code; see perf_map_decode() */
	PERF_SAMPLE, /* see perf_sample_decode() */
};

struct perf_record {
	int64_t time_ns;
	enum perf_record_kind kind;
	int32_t cpu; /* -1 unless the record or its ring says */
	int32_t pid;
	int32_t tid;
	union {
		struct {
			int32_t parent_pid;
			int32_t parent_tid;
			bool is_synthesized; /* by perf, for a thread that was there already */
		};
		char name[16];
		int64_t lost;
	};
};

/* Whether it is a sample, or helps to explain one. */
static inline bool perf_record_is_for_profile(const struct perf_record *record)
{
	return (record->kind >= PERF_FORK && record->kind <= PERF_EXIT) ||
	       record->kind >= PERF_NAME;
}

/* The size that a record's header gives it, header included. */
size_t perf_record_size(struct bytes header);
/*
 * False if the record is malformed. `sample_type` is the event's. If the event lacks sample_id_all,
 * pass 0 for all records but samples.
 */
bool perf_record_decode(struct bytes bytes, uint64_t sample_type, struct perf_record *record);

struct perf_map {
	uint64_t start;
	uint64_t size;
	uint64_t offset;
	uint64_t device; /* these three are 0 if the record has none */
	uint64_t inode;
	uint64_t generation;
	struct build_id build_id;
	struct bytes path;
	bool is_kernel;
};

bool perf_map_decode(struct bytes bytes, struct perf_map *map);

/* The parts of a perf_event_attr that say what its samples hold. */
struct perf_layout {
	uint64_t sample_type;
	uint64_t read_format;
	uint64_t branch_sample_type;
	uint64_t register_mask;
	uint64_t fixed_period;
};

struct perf_sample {
	uint64_t ip;
	int64_t period;
	bool is_in_kernel;
	bool is_in_guest;
	bool is_32_bit;
	struct bytes callchain; /* each of these is a run of 64-bit words, or empty */
	struct bytes registers;
	uint64_t register_mask;
	struct bytes stack;
	struct bytes counts; /* of its group, if it has them */
};

bool perf_sample_decode(struct bytes bytes, const struct perf_layout *layout,
			struct perf_sample *sample);
