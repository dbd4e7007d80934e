/*
 * Where V8 keeps what a stack needs. Offsets are in bytes from an object's untagged address. Only
 * builds with whole pointers are described, in which a word is 8 bytes and a Smi is its upper half.
 */
#pragma once

#include "runtimes/loaded_elf.h"

/* What is the same in every known version. */
enum {
	MAP_INSTANCE_TYPE = 12,
	ARRAY_LENGTH = 8,
	ARRAY_DATA = 16,
	STRING_LENGTH = 12,
	STRING_DATA = 16,
	SCRIPT_SOURCE = 8,
	SCRIPT_NAME = 16,
	SCRIPT_LINE_OFFSET = 24,
	SCRIPT_ID = 64,
	SHARED_DATA = 8, /* a function's bytecode, or its baseline code */
	DEBUG_INFO_SCRIPT = 24,
	STREAM_CODE = 8,
	STREAM_RELOCATIONS = 16,
	WRAPPER_SHARED = 8,
};

/* A number that a version has no use for is negative. */
struct node_layout {
	struct {
		int32_t map, function, shared, wrapper, scope, script, bytecode, code, stream;
		int32_t debug_info, bytes, trusted_bytes;
	} type;
	int32_t function_shared;
	struct {
		int32_t name, script, flags;
	} shared;
	struct {
		int32_t flags, variables;
		int32_t start; /* negative if it follows the names */
	} scope;
	struct {
		int32_t data, positions, flags, size;
		int32_t start; /* where the instructions' address is; negative if they are inline */
		int32_t inline_start;
	} code;
	struct {
		int32_t regexp, baseline;
	} kind;
	struct {
		int32_t literals, id, shared, inlinings;
	} deopt; /* indexes in the deoptimisation data */
	struct {
		int32_t entry, construct_entry, wasm;
	} frame;
	int32_t last_script_id; /* in the isolate */
	bool has_breakable_bit; /* in tables of source positions */
};

struct node_version {
	int32_t major, minor; /* of V8 */
};

/* The value of an `int` that the file exports, or -1. */
int32_t node_exported_number(const struct loaded_elf *elf, const char *name);
/* Only what the version tells. False if it is not known. */
bool node_layout_init(struct node_layout *layout, struct node_version version);
/* Adds what the file's v8dbg_* constants tell. False if they are not as expected. */
bool node_layout_complete(struct node_layout *layout, const struct loaded_elf *elf);
