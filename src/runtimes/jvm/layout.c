#include "runtimes/jvm/layout.h"

#include "base/bytes.h"

enum {
	MAX_ENTRIES = 4096, /* in a table; there are under 900 */
	MAX_NAME = 40,
	MAX_OFFSET = 16384,
};

/* The tables do not describe a frame, or how numbers are packed, so each version was tried. */
static const uint32_t known_versions[] = { 11, 17, 21, 25 };

#define AT(member) offsetof(struct jvm_layout, member)

static const struct wanted {
	size_t at;
	const char *types;    /* fields move between classes */
	const char *field;    /* "" for the type's size */
	uint8_t since, until; /* the versions that have it; 0 for no limit */
} wanted[] = {
	{ AT(statics.version), "Abstract_VM_Version", "_vm_major_version" },
	{ AT(statics.security_version), "Abstract_VM_Version", "_vm_security_version" },
	{ AT(statics.interpreter), "AbstractInterpreter", "_code" },
	{ AT(statics.call_stub_return), "StubRoutines", "_call_stub_return_address" },
	{ AT(statics.code_heaps), "CodeCache", "_heaps" },
	{ AT(statics.thread_count), "Threads", "_number_of_threads" },
	{ AT(statics.thread_list), "ThreadsSMRSupport", "_java_thread_list", .since = 17 },
	{ AT(statics.first_thread), "Threads", "_thread_list", .until = 11 },
	{ AT(array.length), "GrowableArrayBase GenericGrowableArray", "_len" },
	{ AT(array.data), "GrowableArray<int>", "_data" },
	{ AT(thread_list.length), "ThreadsList", "_length", .since = 17 },
	{ AT(thread_list.data), "ThreadsList", "_threads", .since = 17 },
	{ AT(stub_queue.buffer), "StubQueue", "_stub_buffer" },
	{ AT(stub_queue.limit), "StubQueue", "_buffer_limit" },
	{ AT(heap.memory), "CodeHeap", "_memory" },
	{ AT(heap.segment_map), "CodeHeap", "_segmap" },
	{ AT(heap.segment_shift), "CodeHeap", "_log2_segment_size" },
	{ AT(space.start), "VirtualSpace", "_low" },
	{ AT(space.end), "VirtualSpace", "_high_boundary" },
	{ AT(block.size), "HeapBlock", "" },
	{ AT(block.is_used), "HeapBlock::Header", "_used" },
	{ AT(blob.name), "CodeBlob", "_name" },
	{ AT(blob.length), "CodeBlob", "_size" },
	{ AT(blob.frame_size), "CodeBlob", "_frame_size" },
	{ AT(blob.frame_complete), "CodeBlob", "_frame_complete_offset" },
	{ AT(blob.code), "CodeBlob", "_code_begin", .until = 21 },
	{ AT(blob.code_offset), "CodeBlob", "_code_offset", .since = 25 },
	{ AT(blob.mutable_data), "CodeBlob", "_mutable_data", .since = 25 },
	{ AT(blob.relocation_size), "CodeBlob", "_relocation_size", .since = 25 },
	{ AT(nmethod.method), "nmethod CompiledMethod", "_method" },
	{ AT(nmethod.compile_id), "nmethod", "_compile_id" },
	{ AT(nmethod.state), "nmethod", "_state" },
	{ AT(nmethod.stubs_offset), "nmethod", "_stub_offset" },
	{ AT(nmethod.original_pc_offset), "nmethod", "_orig_pc_offset" },
	{ AT(nmethod.immutable_data), "nmethod", "_immutable_data", .since = 25 },
	{ AT(nmethod.metadata_offset), "nmethod", "_metadata_offset", .until = 21 },
	{ AT(nmethod.pcs_offset), "nmethod", "_scopes_pcs_offset" },
	{ AT(nmethod.pcs_end_offset), "nmethod", "_dependencies_offset", .until = 21 },
	{ AT(nmethod.pcs_end_offset), "nmethod", "_scopes_data_offset", .since = 25 },
	{ AT(nmethod.scopes), "CompiledMethod", "_scopes_data_begin", .until = 21 },
	{ AT(pc_desc.size), "PcDesc", "" },
	{ AT(pc_desc.pc_offset), "PcDesc", "_pc_offset" },
	{ AT(pc_desc.scope_offset), "PcDesc", "_scope_decode_offset" },
	{ AT(method.const_method), "Method", "_constMethod" },
	{ AT(const_method.size), "ConstMethod", "" },
	{ AT(const_method.pool), "ConstMethod", "_constants" },
	{ AT(const_method.words), "ConstMethod", "_constMethod_size" },
	{ AT(const_method.flags), "ConstMethod", "_flags", .until = 17 },
	{ AT(const_method.flags), "ConstMethod", "_flags._flags", .since = 21 },
	{ AT(const_method.code_size), "ConstMethod", "_code_size" },
	{ AT(const_method.name_index), "ConstMethod", "_name_index" },
	{ AT(pool.size), "ConstantPool", "" },
	{ AT(pool.holder), "ConstantPool", "_pool_holder" },
	{ AT(pool.length), "ConstantPool", "_length" },
	{ AT(pool.file_index), "ConstantPool", "_source_file_name_index", .since = 17 },
	{ AT(klass.name), "Klass", "_name" },
	{ AT(klass.file_index), "InstanceKlass", "_source_file_name_index", .until = 11 },
	{ AT(symbol.length), "Symbol", "_length" },
	{ AT(symbol.body), "Symbol", "_body" },
	{ AT(thread.anchor), "JavaThread", "_anchor" },
	{ AT(thread.stack_base), "JavaThread Thread", "_stack_base" },
	{ AT(thread.stack_size), "JavaThread Thread", "_stack_size" },
	{ AT(thread.next), "JavaThread", "_next", .until = 11 },
	{ AT(anchor.sp), "JavaFrameAnchor", "_last_Java_sp" },
	{ AT(anchor.pc), "JavaFrameAnchor", "_last_Java_pc" },
	{ AT(anchor.fp), "JavaFrameAnchor", "_last_Java_fp" },
	{ AT(call_wrapper.anchor), "JavaCallWrapper", "_anchor" },
};

/* An entry starts with the name of its type. The last has none. */
static const struct table {
	const char *symbol, *stride_symbol;
	size_t stride;
	bool has_fields;
} tables[] = {
	{ "gHotSpotVMStructs", "gHotSpotVMStructEntryArrayStride", 48, true },
	{ "gHotSpotVMTypes", "gHotSpotVMTypeEntryArrayStride", 40, false },
};

/* The words of VMStructEntry. A VMTypeEntry has its size where that has an offset. */
enum {
	ENTRY_TYPE,
	ENTRY_FIELD,
	ENTRY_IS_STATIC = 3,
	ENTRY_OFFSET,
	ENTRY_ADDRESS,
	ENTRY_WORDS
};

struct findings {
	uint64_t values[ARRAY_SIZE(wanted)];
	bool is_found[ARRAY_SIZE(wanted)];
};

static uint64_t exported_word(const struct loaded_elf *libjvm, const char *name)
{
	uint64_t offset = loaded_elf_symbol(libjvm, name);

	return offset ? remote_memory_word(libjvm->memory, libjvm->start + offset) : 0;
}

static struct bytes name_in(const struct remote_batch *names, size_t index)
{
	struct bytes piece = remote_batch_get(names, (uint32_t)index);

	return (struct bytes){ piece.data, strnlen(piece.data, piece.size) };
}

static void note(struct findings *findings, struct bytes type, struct bytes field, uint64_t value)
{
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		if (text_equals(field, wanted[i].field) && text_is_one_of(type, wanted[i].types)) {
			findings->values[i] = value;
			findings->is_found[i] = true;
		}
	}
}

static void read_table(const struct table *table, const struct loaded_elf *libjvm,
		       struct findings *findings)
{
	AUTO(remote_batch_deinit) struct remote_batch names = { 0 };
	AUTO(remote_batch_deinit) struct remote_batch scratch = { 0 };
	uint64_t address = exported_word(libjvm, table->symbol);
	struct block_list none = { .count = 0 };
	struct remote_snapshot snapshot = { 0 };
	VECTOR(uint64_t) values = { 0 };
	uint64_t entry[ENTRY_WORDS];

	if (exported_word(libjvm, table->stride_symbol) != table->stride)
		return;
	remote_snapshot_take(&snapshot, libjvm->memory, &none);
	for (; values.count < MAX_ENTRIES; address += table->stride) {
		if (!remote_snapshot_read(&snapshot, address, entry, table->stride) ||
		    !entry[ENTRY_TYPE])
			break;
		bool is_static = table->has_fields && (uint32_t)entry[ENTRY_IS_STATIC];

		if (!is_static && entry[ENTRY_OFFSET] > MAX_OFFSET)
			continue;
		remote_batch_add(&names, entry[ENTRY_TYPE], MAX_NAME);
		remote_batch_add(&names, entry[table->has_fields ? ENTRY_FIELD : ENTRY_TYPE],
				 table->has_fields ? MAX_NAME : 0);
		vector_push(&values, entry[is_static ? ENTRY_ADDRESS : ENTRY_OFFSET]);
	}
	remote_batch_gather(&names, &scratch, libjvm->memory);
	for (size_t i = 0; i < values.count; i++)
		note(findings, name_in(&names, 2 * i), name_in(&names, 2 * i + 1), values.items[i]);
	vector_deinit(&values);
	remote_batch_deinit(&snapshot.blocks);
}

/* Whether it found all that the layout's version has. */
static bool fill(struct jvm_layout *layout, const struct findings *findings)
{
	bool is_whole = true;

	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		if (layout->version < wanted[i].since ||
		    (wanted[i].until && layout->version > wanted[i].until))
			continue;
		memcpy((char *)layout + wanted[i].at, &findings->values[i], sizeof(uint64_t));
		is_whole &= findings->is_found[i];
	}
	return is_whole;
}

bool jvm_layout_read(struct jvm_layout *layout, const struct loaded_elf *libjvm)
{
	struct findings findings = { 0 };
	struct jvm_layout common = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		read_table(&tables[i], libjvm, &findings);
	fill(&common, &findings);
	*layout = (struct jvm_layout){
		(uint32_t)remote_memory_word(libjvm->memory, common.statics.version),
	};
	/* Until Java 9, HotSpot had numbers of its own. */
	if (layout->version == 25 && !common.statics.security_version)
		layout->version = 8;
	for (size_t i = 0; i < ARRAY_SIZE(known_versions); i++)
		if (layout->version == known_versions[i])
			return fill(layout, &findings) && layout->pc_desc.size;
	return false;
}
