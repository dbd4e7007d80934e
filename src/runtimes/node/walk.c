/*
 * All of V8's frames are linked by frame pointers. C++ calls JavaScript through an entry frame,
 * which points to the exit frame by which that C++ was called, or to none at the root.
 */
#include "runtimes/node/walk.h"

#include "base/units.h"
#include "runtimes/node/function.h"

/* From a frame pointer. */
enum {
	CALLER_PC = 8,
	MARKER = -8, /* twice the frame's type; but a frame of JavaScript has its context there */
	FUNCTION = -16,
	ARGUMENT_COUNT = -24,
	BYTECODE = -32,
	EXIT_SP = -16,
	ENTRY_FIRST_SAVED = -24, /* the registers of its caller */
	ENTRY_LAST_SAVED = -56,
	ENTRY_NEXT_EXIT = -64,
};

enum {
	MAX_STEPS = 4 * NODE_MAX_DEPTH,
	MAX_MARKER = 128,
	MAX_EXIT_FRAME = 512,
	MAX_GUESSES = 4,
	ISOLATE_WORDS = 3072, /* its ThreadLocalTop is within so many */
	TOP_WORDS = 32,
};

#define MAX_STACK (256 * MIB)

struct walker {
	struct node_heap *heap;
	const struct unwinding *sample;
	node_frame_list *frames;
};

uint64_t node_stack_word(struct node_heap *heap, const struct unwinding *sample, uint64_t address)
{
	uint64_t offset = address - sample->stack_address;

	if (offset > MAX_STACK || address % 8)
		return 0;
	return offset + 8 <= sample->stack.size ? field_at(sample->stack, offset, 8)
						: node_heap_word(heap, address);
}

static uint64_t slot(const struct walker *walker, uint64_t fp, int offset)
{
	return node_stack_word(walker->heap, walker->sample, fp + (uint64_t)offset);
}

static bool is_in_copy(const struct walker *walker, uint64_t address)
{
	return address - walker->sample->stack_address < walker->sample->stack.size;
}

static bool has_type(const struct walker *walker, uint64_t fp, int32_t type)
{
	return slot(walker, fp, MARKER) == 2 * (uint64_t)type;
}

static bool is_entry_frame(const struct walker *walker, uint64_t fp)
{
	const struct node_heap *heap = walker->heap;

	return (has_type(walker, fp, heap->layout->frame.entry) ||
		has_type(walker, fp, heap->layout->frame.construct_entry)) &&
	       node_is_own_code(heap->process, slot(walker, fp, CALLER_PC));
}

/* There are many types of these, but each notes a stack pointer just below itself. */
static bool is_exit_frame(const struct walker *walker, uint64_t fp)
{
	uint64_t marker = slot(walker, fp, MARKER);

	return marker && marker <= MAX_MARKER && marker % 2 == 0 &&
	       fp + (uint64_t)EXIT_SP - slot(walker, fp, EXIT_SP) < MAX_EXIT_FRAME &&
	       slot(walker, fp, 0) > fp;
}

/* A frame of C++ may hold the same by chance, and only the innermost can be such a frame. */
static bool is_javascript(const struct walker *walker, struct node_frame frame)
{
	struct node_heap *heap = walker->heap;

	if (!node_is_pointer(slot(walker, frame.fp, MARKER)) || !node_is_pointer(frame.function))
		return false;
	if (walker->frames->count)
		return true;
	return slot(walker, frame.fp, ARGUMENT_COUNT) <= UINT16_MAX &&
	       (!node_is_own_code(heap->process, frame.pc) ||
		node_function_shared(heap, frame.function).type != NO_TYPE ||
		node_heap_object(heap, frame.bytecode).type == heap->layout->type.bytecode);
}

static bool is_webassembly(const struct walker *walker, struct node_frame frame)
{
	return has_type(walker, frame.fp, walker->heap->layout->frame.wasm) &&
	       node_is_pointer(frame.function) &&
	       !node_is_own_code(walker->heap->process, frame.pc);
}

static enum runtime_reading walk_from(const struct walker *walker, struct node_frame frame)
{
	node_frame_list *frames = walker->frames;

	frames->count = 0;
	for (int step = 0; step < MAX_STEPS && frames->count < NODE_MAX_DEPTH; step++) {
		uint64_t caller = slot(walker, frame.fp, 0);

		if (frame.fp < frame.sp || !caller)
			break;
		frame.function = slot(walker, frame.fp, FUNCTION);
		frame.bytecode = slot(walker, frame.fp, BYTECODE);
		if (is_javascript(walker, frame)) {
			vector_push(frames, frame);
		} else if (is_webassembly(walker, frame)) {
			if (!frames->count || frames->items[frames->count - 1].function)
				vector_push(frames, (struct node_frame){ frame.fp });
		} else if (frames->count && is_entry_frame(walker, frame.fp)) {
			caller = slot(walker, frame.fp, ENTRY_NEXT_EXIT);
			if (!caller)
				return RUNTIME_READ_WHOLE;
		}
		frame = (struct node_frame){ caller, frame.fp + 16,
					     slot(walker, frame.fp, CALLER_PC) };
	}
	return frames->count ? RUNTIME_READ_TOO_DEEP : RUNTIME_READ_NO_FRAMES;
}

static enum runtime_reading walk_from_exit(const struct walker *walker, uint64_t fp)
{
	return is_exit_frame(walker, fp) ? walk_from(walker, (struct node_frame){ fp, fp })
					 : RUNTIME_READ_NO_FRAMES;
}

/* The next frame of that sort in the copy, which may be the remains of an old one; or 0. */
static uint64_t search(const struct walker *walker, uint64_t after,
		       bool (*is_wanted)(const struct walker *, uint64_t fp))
{
	struct bytes copy = walker->sample->stack;
	uint64_t start = walker->sample->stack_address;

	for (size_t at = after - start; at + 24 <= copy.size; at += 8)
		if (field_at(copy, at, 8) - 1 < MAX_MARKER && is_wanted(walker, start + at + 8))
			return start + at + 8;
	return 0;
}

/* If that is the isolate, where its c_entry_fp is: its js_entry_sp follows soon after. */
static uint64_t find_exit_fp_in(const struct walker *walker, uint64_t isolate)
{
	uint64_t words[ISOLATE_WORDS];

	if (!node_is_pointer(isolate + 1) || isolate - walker->sample->stack_address < MIB ||
	    !node_heap_copy(walker->heap, isolate, words, sizeof(words)))
		return 0;
	for (size_t i = 0; i < ISOLATE_WORDS - TOP_WORDS; i++) {
		if (!is_in_copy(walker, words[i]) || !is_exit_frame(walker, words[i]))
			continue;
		for (size_t next = i + 1; next < i + TOP_WORDS; next++)
			if (words[next] > words[i] && is_entry_frame(walker, words[next]))
				return isolate + 8 * i;
	}
	return 0;
}

/* The C++ that calls JavaScript has the isolate in a register, which the entry frame saves. */
static uint64_t find_exit_fp(const struct walker *walker)
{
	uint64_t entry = walker->sample->stack_address, found = 0;

	for (int guess = 0; guess < MAX_GUESSES && !found; guess++) {
		entry = search(walker, entry, is_entry_frame);
		if (!entry)
			break;
		for (int at = ENTRY_FIRST_SAVED; at >= ENTRY_LAST_SAVED && !found; at -= 8)
			found = find_exit_fp_in(walker, slot(walker, entry, at));
	}
	return found;
}

/* The event loop waits above a large buffer, with whole old stacks in it. So we ask the isolate. */
static enum runtime_reading walk_blocked(const struct walker *walker)
{
	struct node_isolate *isolate = walker->heap->isolate;

	if (!isolate->exit_fp_at && search(walker, walker->sample->stack_address, is_exit_frame))
		isolate->exit_fp_at = find_exit_fp(walker);
	return walk_from_exit(walker, node_heap_word(walker->heap, isolate->exit_fp_at));
}

/* The thread has run on since, so the isolate cannot tell. */
static enum runtime_reading walk_without_frame_pointer(const struct walker *walker)
{
	uint64_t fp = walker->sample->stack_address;

	for (int guess = 0; guess < MAX_GUESSES; guess++) {
		fp = search(walker, fp, is_exit_frame);
		if (!fp)
			break;
		if (walk_from_exit(walker, fp) == RUNTIME_READ_WHOLE)
			return RUNTIME_READ_WHOLE;
	}
	walker->frames->count = 0;
	return RUNTIME_READ_NO_FRAMES;
}

enum runtime_reading node_walk(struct node_heap *heap, const struct unwinding *sample,
			       node_frame_list *frames)
{
	struct walker walker = { heap, sample, frames };
	const uint64_t *registers = sample->registers.values;
	const struct cpu_family *cpu = sample->family;

	frames->count = 0;
	if (!(sample->registers.known >> cpu->fp & 1))
		return walk_blocked(&walker);
	enum runtime_reading reading =
		walk_from(&walker, (struct node_frame){ registers[cpu->fp], registers[cpu->sp],
							registers[cpu->pc] });

	/* Node's own C++ keeps frame pointers, but libc and add-ons may not. */
	return reading == RUNTIME_READ_NO_FRAMES ? walk_without_frame_pointer(&walker) : reading;
}
