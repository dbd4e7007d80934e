/*
 * The least of a JVM that has a stack. C++ called a.Main.main, which is interpreted, and that
 * called a.Main.outer, which is compiled and has a.Main.inner inlined.
 */
#pragma once

#include "runtimes/jvm/reader.h"

extern const struct runtime jvm_runtime;

enum {
	HEAP_MAIN,
	HEAP_OUTER,
	HEAP_INNER,
	HEAP_METHODS
};

/* Offsets in the compiled code. */
enum {
	HEAP_ENTRY = 0,
	HEAP_AFTER_PUSH = 1,
	HEAP_BODY = 20,
	HEAP_RETURN = 30,
	HEAP_POP = 40
};

/* Indexes in the stack. */
enum {
	HEAP_NATIVE_FP = 0,
	HEAP_COMPILED_SP = 2,
	HEAP_COMPILED_RETURN = 5,
	HEAP_MAIN_FP = 16
};

struct heap_symbol {
	uint16_t length;
	char body[30];
};

struct heap_nmethod {
	uint64_t name, method, code_start, immutable_data, mutable_data, scopes_start;
	uint32_t length, frame_size, frame_complete, code_offset, relocation_size, compile_id,
		state;
	uint32_t stubs_offset, original_pc_offset, metadata_offset, pcs_offset, pcs_end_offset;
	uint8_t code[64];
	uint64_t metadata[2];
	int32_t pc_descs[3][2];
	uint8_t scopes[24];
};

struct jvm_heap {
	_Alignas(512) uint64_t stack[32];
	struct {
		uint64_t is_used;
		struct heap_nmethod nmethod;
	} block;
	uint8_t segment_map[8];
	char blob_name[48];

	uint64_t methods[HEAP_METHODS];
	struct heap_const_method {
		uint64_t pool;
		uint32_t words;
		uint16_t flags, code_size, name_index;
		uint8_t code[14], lines[8];
	} const_methods[HEAP_METHODS];
	struct heap_pool {
		uint64_t holder;
		uint32_t length;
		uint16_t file_index;
		uint64_t slots[2 + HEAP_METHODS];
	} pool;
	uint64_t klass;
	struct heap_symbol names[HEAP_METHODS], file, class_name;

	uint64_t thread_list[2], threads[1];
	struct heap_thread {
		uint64_t stack_base, stack_size, anchor[3];
	} thread;
	uint64_t thread_list_at;
};

/* A thread of that JVM, whose registers a test may change. */
struct jvm_subject {
	struct runtime_target target;
	struct jvm_process process;
	struct unwinding sample;
};

/* Its pointers are those that it would have at `address`. The thread is in native code. */
void jvm_heap_build(struct jvm_heap *heap, uint64_t address, uint32_t version,
		    struct jvm_subject *subject);

void jvm_subject_init(struct jvm_subject *subject, pid_t pid);
void jvm_subject_deinit(struct jvm_subject *subject);
