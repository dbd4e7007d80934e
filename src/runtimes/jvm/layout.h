/*
 * Where HotSpot keeps what a walk needs. libjvm describes its own structures, for debuggers, in the
 * tables gHotSpotVMStructs and gHotSpotVMTypes.
 */
#pragma once

#include "runtimes/loaded_elf.h"

/* Each is a field's offset, a static field's address or a type's size; 0 if a version lacks it. */
struct jvm_layout {
	uint32_t version; /* such as 17 */
	struct {
		uint64_t version, security_version;
		uint64_t interpreter, call_stub_return, code_heaps;
		uint64_t thread_count, thread_list, first_thread;
	} statics;
	struct {
		uint64_t length, data;
	} array, thread_list;
	struct {
		uint64_t buffer, limit;
	} stub_queue;
	struct {
		uint64_t memory, segment_map, segment_shift;
	} heap;
	struct {
		uint64_t start, end;
	} space;
	struct {
		uint64_t size, is_used;
	} block;
	struct {
		uint64_t name, length, frame_size, frame_complete;
		uint64_t code, code_offset, mutable_data, relocation_size;
	} blob;
	struct {
		uint64_t method, compile_id, state, stubs_offset, original_pc_offset;
		uint64_t immutable_data, metadata_offset, pcs_offset, pcs_end_offset, scopes;
	} nmethod;
	struct {
		uint64_t size, pc_offset, scope_offset;
	} pc_desc;
	struct {
		uint64_t const_method;
	} method;
	struct {
		uint64_t size, pool, words, flags, code_size, name_index;
	} const_method;
	struct {
		uint64_t size, holder, length, file_index;
	} pool;
	struct {
		uint64_t name, file_index;
	} klass;
	struct {
		uint64_t length, body;
	} symbol;
	struct {
		uint64_t anchor, stack_base, stack_size, next;
	} thread;
	struct {
		uint64_t sp, pc, fp;
	} anchor;
	struct {
		uint64_t anchor;
	} call_wrapper;
};

/* False unless the version is known and has all that it should. It sets any version it finds. */
bool jvm_layout_read(struct jvm_layout *layout, const struct loaded_elf *libjvm);
