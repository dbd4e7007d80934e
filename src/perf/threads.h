/* What a profiler has to know of each thread and process. A zeroed set is empty. */
#pragma once

#include "base/containers/keyed_vector.h"
#include "perf/jit_frames.h"
#include "perf/record.h"
#include "symbols/address_space.h"

struct perf_thread {
	int32_t id;
	char name[16];
	uint32_t name_frame; /* for the profiler; 0 whenever the name has changed */

	/* For a process. */
	char program[16]; /* its name at its exec, which it cannot change; empty if that was unseen
			   */
	struct address_space *space;
	int64_t thread_count;	/* 0 unless it was followed from its fork or an exec */
	struct jit_frames *jit; /* NULL until it is found in such code */
	int64_t start_ns;	/* of its fork or its last exec; 0 if neither was seen */
};

struct perf_threads {
	KEYED_VECTOR(struct perf_thread *) all; /* by id */
	bool forgets_ended;
	size_t mapping_count; /* ever made, unless those that ended are forgotten */
};

void perf_threads_deinit(struct perf_threads *threads);

/* It is made if need be, and stays in place until it is forgotten. */
struct perf_thread *perf_threads_get(struct perf_threads *threads, int32_t id);
/* A fork, an exec, a name or an exit. */
void perf_threads_follow(struct perf_threads *threads, const struct perf_record *record);
void perf_threads_map(struct perf_threads *threads, int32_t pid, struct mapping mapping);
