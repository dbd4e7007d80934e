/* Where one build of CPython keeps what we read. Only 64-bit little-endian builds are known. */
#pragma once

#include "base/core.h"

/* No field of a thread state, a frame or an object lies beyond this. */
#define PYTHON_MAX_STRUCT 512
/* How much of _PyRuntime python_layout_init() needs. */
#define PYTHON_DEBUG_OFFSETS_SIZE 1024

/* Offsets in bytes. Those that only some versions have are 0 in the others. */
struct python_layout {
	int minor;
	bool is_free_threaded;
	uint32_t runtime_interpreters;
	struct {
		uint32_t next, threads;
		uint32_t gc, gc_collecting; /* the second is within the first */
	} interpreter;
	struct {
		uint32_t next, native_id;
		uint32_t frame;	 /* before 3.13, it points to a _PyCFrame */
		uint32_t cframe; /* and this is the frame's offset in that */
	} thread;
	struct {
		uint32_t previous, code, instruction, owner, size;
		uint32_t function; /* its globals come next */
		uint32_t is_entry, stack_top, copy_index;
	} frame;
	struct {
		uint32_t file, name, lines, first_line, flags, instructions;
		uint32_t copies; /* a free-threaded build has bytecode for each thread */
	} code;
	struct {
		uint32_t type, size;
	} object;
	struct {
		uint32_t name, flags;
	} type;
	struct {
		uint32_t length, state, ascii_data, compact_data;
		uint32_t kind_shift; /* in bits, within the state */
	} string;
	uint32_t bytes_data;
};

/* `version` is as in sys.hexversion, and `runtime` is the start of _PyRuntime. False if unknown. */
bool python_layout_init(struct python_layout *layout, uint64_t version, struct bytes runtime);
