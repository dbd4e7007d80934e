/* Node as a runtime: walks the frames of a sample, and names them. See docs/internals/node.md. */
#include "base/bytes.h"
#include "base/units.h"
#include "runtimes/node/memo.h"

enum {
	MAX_PUSHED_WORDS = 12, /* by code that has no frame of its own */
	ROOT_REGISTER = 13,    /* points into the isolate, so far: */
	ROOT_BIAS = 128,
	MAX_FRAME_BYTES = 1024 * 1024,
};

#define CODE_RANGE (512 * MIB)

struct node_reader {
	struct node_finder finder;
	struct node_heap heap;
	struct node_code code;
	struct node_memo memo;
	node_frame_list frames;
	uint64_t last_isolate;
};

static void reader_deinit(void *cache)
{
	struct node_reader *reader = cache;

	node_heap_deinit(&reader->heap);
	node_code_deinit(&reader->code);
	node_memo_deinit(&reader->memo);
	vector_deinit(&reader->frames);
}

static enum runtime_match recognise(struct runtime_target *target, struct bytes maps,
				    struct runtime_version *version)
{
	struct node_reader *reader = target->cache;

	return node_find(&reader->finder, &target->memory, maps, target->process, version);
}

static void append_row(struct buffer *out, const char *name)
{
	runtime_frame_append(out, (struct runtime_frame){ bytes_of(name), bytes_of("") });
}

/* Reads what naming will need in two system calls, rather than several for each frame. */
static void prefetch(struct node_reader *reader)
{
	struct node_heap *heap = &reader->heap;
	uint64_t fields[NODE_MAX_DEPTH]; /* where the closures point to their functions */
	size_t count = 0;

	vector_for_each(frame, &reader->frames) {
		if (!frame->function || node_memo_find(&reader->memo, heap, frame).size)
			continue;
		if (!node_code_prefetch(&reader->code, heap, frame->pc)) {
			fields[count] =
				frame->function - 1 + (uint64_t)heap->layout->function_shared;
			node_heap_prefetch(heap, fields[count++]);
		}
	}
	for (size_t i = 0; i < count; i++)
		node_heap_prefetch(heap, node_heap_word(heap, fields[i]) - 1);
}

/* By now the collector may have put another closure where the frame's was. */
static bool runs_bytecode(struct node_heap *heap, struct node_object shared, uint64_t bytecode)
{
	const struct node_layout *layout = heap->layout;
	uint64_t own = node_word_of(heap, shared, SHARED_DATA);

	if (own == bytecode)
		return true;
	struct node_object data = node_heap_object(heap, own);

	if (data.type == layout->type.code) {
		own = node_word_of(heap, data, layout->code.data);
		if (own == bytecode)
			return true;
		data = node_heap_object(heap, own);
	}
	struct node_object running = node_heap_object(heap, bytecode);

	return data.type != layout->type.bytecode || running.type != layout->type.bytecode ||
	       data.address == running.address;
}

/* Some, such as the way into WebAssembly, look like frames of JavaScript but run none. */
static bool is_stub(struct node_heap *heap, const struct node_frame *frame)
{
	return !node_code_is_in_page(heap, frame->pc) &&
	       node_heap_object(heap, frame->function).type != NO_TYPE &&
	       node_heap_object(heap, frame->bytecode).type != heap->layout->type.bytecode;
}

static bool append_new_frame(struct node_reader *reader, const struct node_frame *frame,
			     struct buffer *out)
{
	struct node_heap *heap = &reader->heap;
	const struct node_site *site = node_code_find(&reader->code, heap, frame->pc);
	size_t start = out->size;
	bool has_bytecode = false;

	if (site && site->tier == NODE_OPTIMISED) {
		node_site_append(&reader->code, site, out);
	} else {
		struct node_object shared = node_function_shared(heap, frame->function);

		if (!runs_bytecode(heap, shared, frame->bytecode) ||
		    !node_function_append(&reader->code.functions, heap, shared, out))
			return is_stub(heap, frame);
		has_bytecode = node_function_key(heap, shared);
		/* In a frame that is half made, the closure alone is too little to go by. */
		if (has_bytecode && !node_is_pointer(frame->bytecode))
			return true;
	}
	if (out->size > start)
		node_memo_add(&reader->memo, heap, frame, site, has_bytecode,
			      text_after(buffer_bytes(out), start));
	return true;
}

static bool append_frame(struct node_reader *reader, const struct node_frame *frame,
			 struct buffer *out)
{
	struct bytes known = node_memo_find(&reader->memo, &reader->heap, frame);

	if (!frame->function)
		append_row(out, "[WebAssembly]");
	else if (known.size)
		buffer_append(out, known.data, known.size);
	else
		return append_new_frame(reader, frame, out);
	return true;
}

/* Where the frame's function called code that has no frame, if it is optimised; or 0. */
static uint64_t find_return_address(struct node_reader *reader, const struct unwinding *sample,
				    const struct node_frame *frame, uint64_t function_key)
{
	struct node_heap *heap = &reader->heap;

	for (uint64_t i = 0; i < MAX_PUSHED_WORDS && frame->sp + 8 * i < frame->fp; i++) {
		uint64_t word = node_stack_word(heap, sample, frame->sp + 8 * i);

		if (word - heap->isolate->some_code + CODE_RANGE > 2 * CODE_RANGE)
			continue;
		const struct node_site *site = node_code_find(&reader->code, heap, word);

		if (site)
			return site->function_key == function_key ? word : 0;
	}
	return 0;
}

/*
 * The code that was running may have no frame: it is a builtin or a regular expression, or in its
 * prologue or epilogue. Then the innermost frame is its caller's, and needs another pc.
 */
static void append_frameless(struct node_reader *reader, const struct unwinding *sample,
			     struct buffer *out)
{
	struct node_heap *heap = &reader->heap;
	struct node_frame *frame = reader->frames.items;
	uint64_t pc = sample->registers.values[sample->family->pc];
	uint64_t key = node_function_key(heap, node_function_shared(heap, frame->function));
	const struct node_site *site = node_code_find(&reader->code, heap, pc);
	bool is_innermost = frame->sp == sample->stack_address;

	if (is_innermost && key && (site || node_is_own_code(heap->process, pc)))
		heap->isolate->address = sample->registers.values[ROOT_REGISTER] - ROOT_BIAS;
	if (site && site->tier == NODE_REGEXP) {
		append_row(out, "[regular expression]");
	} else if (site && site->tier == NODE_OPTIMISED) {
		/* If the closure is gone, the code is all that there is to go by. */
		if (is_innermost && (!key || key == site->function_key))
			return;
		node_site_append(&reader->code, site, out);
	}
	if (!key || (!is_innermost && node_code_find(&reader->code, heap, frame->pc)))
		return;
	if (is_innermost && site && site->tier == NODE_UNOPTIMISED && site->data == frame->bytecode)
		return;
	frame->pc = find_return_address(reader, sample, frame, key);
}

static bool append_frames(struct node_reader *reader, const struct unwinding *sample,
			  struct buffer *out)
{
	const struct node_frame *innermost = reader->frames.items;

	node_code_prefetch(&reader->code, &reader->heap, innermost->pc);
	node_memo_begin(&reader->memo, &reader->heap);
	/* A function may be compiled again where it was, and a sample may fall anywhere in it. */
	if (node_code_was_replaced(&reader->code, &reader->heap, innermost->pc))
		node_memo_clear(&reader->memo);
	prefetch(reader);
	if (innermost->sp != sample->stack_address ||
	    !node_memo_find(&reader->memo, &reader->heap, innermost).size)
		append_frameless(reader, sample, out);
	vector_for_each(frame, &reader->frames)
		if (!append_frame(reader, frame, out) || out->size > MAX_FRAME_BYTES)
			return false;
	return reader->heap.budget >= 0;
}

static bool leaves_copy(const node_frame_list *frames, const struct unwinding *sample)
{
	return frames->items[frames->count - 1].fp - sample->stack_address >= sample->stack.size;
}

static enum runtime_reading read_stack(struct runtime_target *target, struct buffer *out)
{
	struct node_reader *reader = target->cache;
	struct node_isolate *isolate = target->thread;

	if (!target->sample || target->sample->family != &cpu_x86_64)
		return RUNTIME_READ_NO_FRAMES;
	if (!isolate->serial)
		isolate->serial = ++reader->last_isolate;
	for (int attempt = 0; attempt < 2; attempt++) {
		out->size = 0;
		node_heap_begin(&reader->heap, &target->memory, target->process, isolate);
		enum runtime_reading reading =
			node_walk(&reader->heap, target->sample, &reader->frames);

		if (reading == RUNTIME_READ_NO_FRAMES)
			return reading;
		target->is_perishable |= leaves_copy(&reader->frames, target->sample);
		if (append_frames(reader, target->sample, out))
			return out->size ? reading : RUNTIME_READ_NO_FRAMES;
		node_heap_forget_maps(&reader->heap);
	}
	return RUNTIME_READ_TORN;
}

#define V8(prefix) "v8::internal::" prefix "|"

/* V8's helper threads do work of every kind, so only their functions tell. */
/* clang-format off */
static const struct runtime_service services[] = {
	{ "[garbage collection]",
	  .functions = V8("Heap::CollectGarbage") V8("Heap::PerformGarbageCollection")
		       V8("Scavenger") V8("MarkCompactCollector::") V8("MinorMark")
		       V8("ConcurrentMarking::") V8("IncrementalMarking::Step")
		       V8("IncrementalMarking::Advance") V8("IncrementalMarking::Start")
		       V8("IncrementalMarkingJob::") V8("YoungGenerationMarkingJob::")
		       V8("Sweeper::") V8("ArrayBufferSweeper::Sweeping") V8("PageEvacuationJob::")
		       V8("PointersUpdatingJob::") V8("MemoryAllocator::Unmapper::") },
	{ "[compilation]",
	  .functions = V8("Compiler::") V8("compiler::") V8("OptimizingCompile") V8("maglev::")
		       V8("baseline::") V8("BackgroundCompileTask::") V8("LazyCompileDispatcher::")
		       V8("Deoptimizer::") V8("wasm::WasmCompilationUnit::") V8("wasm::CompileLazy") },
	{ 0 },
};
/* clang-format on */

const struct runtime node_runtime = {
	.frame_kind = FRAME_NODE,
	.programs = "node",
	.own_function = NODE_FUNCTION,
	.interpreter_loop = "Builtins_",
	.telling_builtins = "Builtins_Array|Builtins_String|Builtins_RegExp|Builtins_Object|"
			    "Builtins_CloneObject|Builtins_CopyDataProperties",
	.compiles = true,
	.needs_perf = true,
	.services = services,
	.cache_size = sizeof(struct node_reader),
	.process_size = sizeof(struct node_process),
	.thread_size = sizeof(struct node_isolate),
	.cache_deinit = reader_deinit,
	.recognise = recognise,
	.read_stack = read_stack,
};
