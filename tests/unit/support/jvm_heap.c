#include "support/jvm_heap.h"

#include <stdio.h>

#define AT(member) (address + offsetof(struct jvm_heap, member))
#define SLOT(index) (AT(stack) + UINT64_C(8) * (index))
#define BLOB(member) offsetof(struct heap_nmethod, member)
#define BODY(member) offsetof(struct heap_const_method, member)
#define POOL(member) offsetof(struct heap_pool, member)
#define THREAD(member) offsetof(struct heap_thread, member)

/* No code is read at these. */
enum {
	INTERPRETER = 0x100,
	CALL_STUB = 0x200,
	LIBJVM = 0x300
};

static struct jvm_layout layout_of(uint64_t address, uint32_t version)
{
	return (struct jvm_layout){
		.version = version,
		.statics.thread_list = AT(thread_list_at),
		.thread_list = { 0, 8 },
		.block = { 8, 0 },
		.blob = { BLOB(name), BLOB(length), BLOB(frame_size), BLOB(frame_complete),
			  BLOB(code_start), BLOB(code_offset), BLOB(mutable_data),
			  BLOB(relocation_size) },
		.nmethod = { BLOB(method), BLOB(compile_id), BLOB(state), BLOB(stubs_offset),
			     BLOB(original_pc_offset), version >= 25 ? BLOB(immutable_data) : 0,
			     BLOB(metadata_offset), BLOB(pcs_offset), BLOB(pcs_end_offset),
			     BLOB(scopes_start) },
		.pc_desc = { 8, 0, 4 },
		.const_method = { BODY(code), BODY(pool), BODY(words), BODY(flags), BODY(code_size),
				  BODY(name_index) },
		.pool = { POOL(slots), POOL(holder), POOL(length), POOL(file_index) },
		.symbol = { 0, 2 },
		.thread = { THREAD(anchor), THREAD(stack_base), THREAD(stack_size) },
		.anchor = { 0, 8, 16 },
		.call_wrapper = { 8 },
	};
}

static struct heap_symbol symbol_of(const char *text)
{
	struct heap_symbol symbol = { (uint16_t)strlen(text) };

	snprintf(symbol.body, sizeof(symbol.body), "%s", text);
	return symbol;
}

/* Method i starts at line 10 * (i + 1), and goes on to the next line at bytecode 4. */
static void build_class(struct jvm_heap *heap, uint64_t address, uint8_t zero)
{
	static const char *const names[] = { "main", "outer", "inner" };

	heap->class_name = symbol_of("a/Main");
	heap->file = symbol_of("Main.java");
	heap->klass = AT(class_name);
	heap->pool = (struct heap_pool){ AT(klass), 2 + HEAP_METHODS, 1, { 0, AT(file) } };
	for (size_t i = 0; i < HEAP_METHODS; i++) {
		heap->names[i] = symbol_of(names[i]);
		heap->pool.slots[2 + i] = AT(names) + i * sizeof(*heap->names);
		heap->methods[i] = AT(const_methods) + i * sizeof(*heap->const_methods);
		heap->const_methods[i] = (struct heap_const_method){
			AT(pool),
			sizeof(*heap->const_methods) / 8,
			1,
			14,
			(uint16_t)(2 + i),
			.lines = { 0xff, zero, (uint8_t)(zero + 20 * (i + 1)), 4 << 3 | 1 },
		};
	}
}

static void build_code(struct jvm_heap *heap, uint64_t address, uint8_t zero)
{
	/* At 1, outer at bytecode 5. At 4, inner at bytecode 0, called from that. */
	static const uint8_t scopes[] = { 0, 0, 1, 6, 1, 2, 1 };

	snprintf(heap->blob_name, sizeof(heap->blob_name), "nmethod");
	memcpy(heap->segment_map, (uint8_t[]){ 0, 1, 2, 1, 0xff }, 5);
	heap->block.is_used = 1;
	heap->block.nmethod = (struct heap_nmethod){
		.name = AT(blob_name),
		.method = AT(methods[HEAP_OUTER]),
		.code_start = AT(block.nmethod.code),
		.immutable_data = AT(block.nmethod),
		.mutable_data = AT(block.nmethod.metadata) - 8,
		.scopes_start = AT(block.nmethod.scopes),
		.length = sizeof(struct heap_nmethod),
		.frame_size = 4,
		.frame_complete = 5,
		.code_offset = BLOB(code),
		.relocation_size = 8,
		.stubs_offset = BLOB(code) + 50,
		.metadata_offset = BLOB(metadata),
		.pcs_offset = BLOB(pc_descs),
		.pcs_end_offset = BLOB(scopes),
		.code = { 0x55, 0x48, 0x83, 0xec, 16, [HEAP_BODY - 5] = 0xe8, [HEAP_POP] = 0x5d },
		.metadata = { AT(methods[HEAP_OUTER]), AT(methods[HEAP_INNER]) },
		.pc_descs = { { -1, 0 }, { HEAP_RETURN, 4 }, { 64, 0 } },
	};
	for (size_t i = 0; i < sizeof(scopes); i++)
		heap->block.nmethod.scopes[i] = (uint8_t)(zero + scopes[i]);
}

static void build_stack(struct jvm_heap *heap, uint64_t address)
{
	enum {
		ENTRY_FP = 25,
		WRAPPER = 27
	};
	uint64_t *main_fp = &heap->stack[HEAP_MAIN_FP];

	heap->stack[HEAP_COMPILED_SP - 1] = AT(block.nmethod.code[HEAP_BODY]);
	heap->stack[HEAP_COMPILED_RETURN - 1] = SLOT(HEAP_MAIN_FP);
	heap->stack[HEAP_COMPILED_RETURN] = INTERPRETER;
	main_fp[-8] = AT(const_methods[HEAP_MAIN].code[4]);
	main_fp[-3] = AT(methods[HEAP_MAIN]);
	main_fp[-2] = SLOT(HEAP_COMPILED_RETURN + 1);
	main_fp[-1] = SLOT(HEAP_MAIN_FP + 2);
	main_fp[0] = SLOT(ENTRY_FP);
	main_fp[1] = CALL_STUB;
	heap->stack[ENTRY_FP - 6] = SLOT(WRAPPER);
	heap->stack[ENTRY_FP + 1] = LIBJVM;
	heap->stack[WRAPPER] = heap->threads[0] = AT(thread);
	heap->thread = (struct heap_thread){ SLOT(32), 4096, { SLOT(HEAP_COMPILED_SP) } };
	heap->thread_list[0] = 1;
	heap->thread_list[1] = AT(threads);
	heap->thread_list_at = AT(thread_list);
}

void jvm_heap_build(struct jvm_heap *heap, uint64_t address, uint32_t version,
		    struct jvm_subject *subject)
{
	const struct cpu_family *family = &cpu_x86_64;
	uint8_t zero = version >= 20;

	memset(heap, 0, sizeof(*heap));
	build_class(heap, address, zero);
	build_code(heap, address, zero);
	build_stack(heap, address);
	subject->process = (struct jvm_process){
		.layout = layout_of(address, version),
		.libjvm = { LIBJVM, LIBJVM + 1 },
		.heaps = { { { AT(block), AT(block) + 512 }, AT(segment_map), 6 } },
		.interpreter = { INTERPRETER, INTERPRETER + 1 },
		.call_stub_return = CALL_STUB,
		.has_started = true,
	};
	subject->sample = (struct unwinding){ family,
					      .registers.known = UINT64_MAX,
					      { (const char *)heap->stack, sizeof(heap->stack) },
					      SLOT(0) };
	subject->sample.registers.values[family->pc] = LIBJVM;
	subject->sample.registers.values[family->sp] = SLOT(0);
	subject->sample.registers.values[family->fp] = SLOT(HEAP_NATIVE_FP);
}

void jvm_subject_init(struct jvm_subject *subject, pid_t pid)
{
	subject->target = (struct runtime_target){
		.memory.tid = pid,
		.cache = xcalloc(1, jvm_runtime.cache_size),
		.process = &subject->process,
		.thread = xcalloc(1, jvm_runtime.thread_size),
		.sample = &subject->sample,
	};
}

void jvm_subject_deinit(struct jvm_subject *subject)
{
	jvm_runtime.cache_deinit(subject->target.cache);
	free(subject->target.cache);
	free(subject->target.thread);
}
