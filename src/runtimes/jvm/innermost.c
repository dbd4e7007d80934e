#include "runtimes/jvm/innermost.h"

#include "runtimes/jvm/site.h"

/* By their DWARF numbers. */
enum {
	RAX = 0,
	RBX = 3,
	RBP = 6,
	RSP = 7,
	R13 = 13,
	RIP = 16
};

enum {
	MAX_CANDIDATES = 64,
	STUB_REACH = 4096, /* more than a stub takes to save every register */
};

static uint64_t register_of(const struct jvm_walk *walk, int number)
{
	const struct registers *registers = &walk->sample->registers;

	return registers->known >> number & 1 ? registers->values[number] : 0;
}

static uint64_t end_of_copy(const struct jvm_walk *walk)
{
	return walk->sample->stack_address + walk->sample->stack.size;
}

static bool is_generated(const struct jvm_walk *walk, uint64_t pc)
{
	return jvm_code_heap_of(walk->reader->process, pc);
}

static bool try_frame(struct jvm_walk *walk, uint64_t pc, uint64_t sp, uint64_t fp)
{
	return jvm_walk_from(walk, (struct jvm_frame){ pc, sp, fp }, 0);
}

/* Whether the frame is calling something other than a Java method. */
static bool calls_out(struct jvm_walk *walk, struct jvm_frame frame)
{
	if (jvm_range_has(walk->reader->process->interpreter, frame.pc))
		return !jvm_stack_word(walk, frame.fp + JVM_SLOT_LAST_SP);
	const struct jvm_site *site = jvm_site_at(walk->reader, frame.pc, false);

	return site && site->kind != JVM_SITE_DESCRIBED &&
	       frame.pc != walk->reader->process->call_stub_return;
}

/* The callee may or may not have saved the frame pointer next to the return address. */
static bool try_return(struct jvm_walk *walk, uint64_t slot, bool must_call_out)
{
	struct jvm_frame frame = jvm_frame_above(walk, slot);
	uint64_t fps[] = { frame.fp, register_of(walk, RBP) };

	for (size_t i = 0; i < ARRAY_SIZE(fps) && !(i && fps[0] == fps[1]); i++) {
		frame.fp = fps[i];
		if ((!must_call_out || calls_out(walk, frame)) && jvm_walk_from(walk, frame, 0))
			return true;
	}
	return false;
}

/* The last resort, since a stack also holds the return addresses of calls that have ended. */
static bool scan(struct jvm_walk *walk, uint64_t from, uint64_t reach, bool must_call_out)
{
	int tries = 0;

	for (uint64_t slot = from;
	     slot - from < reach && slot < end_of_copy(walk) && tries < MAX_CANDIDATES; slot += 8) {
		if (!is_generated(walk, jvm_stack_word(walk, slot)))
			continue;
		if (try_return(walk, slot, must_call_out))
			return true;
		tries++;
	}
	return false;
}

/*
 * On the way into or out of the interpreter, the return address leaves the stack for a moment, and
 * a register holds the caller's stack pointer.
 */
static bool try_transitions(struct jvm_walk *walk)
{
	uint64_t sp = register_of(walk, RSP), fp = register_of(walk, RBP);
	uint64_t top = jvm_stack_word(walk, sp);
	uint64_t r13 = register_of(walk, R13), rbx = register_of(walk, RBX);

	return try_frame(walk, top, r13, fp) || try_frame(walk, register_of(walk, RAX), r13, fp) ||
	       try_frame(walk, top, rbx, fp) || try_frame(walk, r13, rbx, fp);
}

static bool start_in_interpreter(struct jvm_walk *walk)
{
	struct jvm_frame frame = { register_of(walk, RIP), register_of(walk, RSP),
				   register_of(walk, RBP) };
	uint64_t r13 = register_of(walk, R13);

	/* Its frame is being built. */
	if (frame.fp - frame.sp < -JVM_SLOT_BYTECODE) {
		struct jvm_frame caller = jvm_frame_above(walk, frame.fp + JVM_SLOT_RETURN);

		caller.sp = frame.fp == frame.sp
				    ? r13
				    : jvm_stack_word(walk, frame.fp + JVM_SLOT_CALLER_SP);
		if (jvm_walk_from(walk, caller, 0))
			return true;
	}
	/* The frame pointer may be a caller's, with compiled frames in between. */
	if (!calls_out(walk, frame) && try_transitions(walk))
		return true;
	return jvm_walk_from(walk, frame, r13) || try_transitions(walk);
}

/* A whole frame is aligned to 16 bytes, and so a lone return address is not. */
static bool start_in_method(struct jvm_walk *walk, struct jvm_site site)
{
	uint64_t sp = register_of(walk, RSP), fp = register_of(walk, RBP);
	struct bytes frames = jvm_text(walk->reader, site.frames);
	uint64_t slot = sp + sp % 16 + site.frame_size - 8;

	buffer_append(walk->frames, frames.data, frames.size);
	walk->depth = site.depth;
	if (sp % 16 && try_frame(walk, jvm_stack_word(walk, sp), sp + 8, fp))
		return true;
	if (site.has_only_fp && try_return(walk, sp + 8, false))
		return true;
	if (site.is_in_prologue && try_frame(walk, jvm_stack_word(walk, slot), slot + 8, fp))
		return true;
	return try_return(walk, slot, false) || scan(walk, sp, STUB_REACH, false);
}

/* Its time is its caller's. */
static bool start_in_stub(struct jvm_walk *walk)
{
	uint64_t sp = register_of(walk, RSP), fp = register_of(walk, RBP);

	return try_frame(walk, jvm_stack_word(walk, sp), sp + 8, fp) || try_transitions(walk) ||
	       (fp - sp < STUB_REACH && try_return(walk, fp + 8, false)) ||
	       scan(walk, sp, STUB_REACH, false);
}

/* The thread has run on since the sample, so its anchor counts only if the copy bears it out. */
static bool try_anchor(struct jvm_walk *walk, struct jvm_thread *thread)
{
	uint64_t anchor = jvm_thread_anchor(walk->reader, thread, register_of(walk, RSP));

	if (!anchor)
		return false;
	struct jvm_frame frame = jvm_frame_of_anchor(walk, anchor);

	return frame.sp > register_of(walk, RSP) &&
	       jvm_stack_word(walk, frame.sp - 8) == jvm_read(walk->reader, frame.sp - 8, 8) &&
	       jvm_walk_from(walk, frame, 0);
}

/* libjvm keeps frame pointers, but the libraries that it calls may not. */
static bool start_in_native(struct jvm_walk *walk, struct jvm_thread *thread)
{
	uint64_t native_until = register_of(walk, RSP);

	for (uint64_t fp = register_of(walk, RBP), least = native_until;
	     fp >= least && fp < end_of_copy(walk) - 8; fp = jvm_stack_word(walk, fp)) {
		uint64_t pc = jvm_stack_word(walk, fp + 8);

		if (is_generated(walk, pc)) {
			if (try_return(walk, fp + 8, true))
				return true;
			break;
		}
		least = fp + 16;
		if (jvm_range_has(walk->reader->process->libjvm, pc))
			native_until = least;
	}
	walk->is_perishable |= thread->has_run_java;
	return try_anchor(walk, thread) ||
	       (thread->has_run_java && scan(walk, native_until, UINT64_MAX, true));
}

enum runtime_reading jvm_walk_sample(struct jvm_walk *walk, struct jvm_thread *thread)
{
	uint64_t pc = register_of(walk, RIP);
	bool is_interpreted = jvm_range_has(walk->reader->process->interpreter, pc);
	const struct jvm_site *site = is_interpreted ? NULL : jvm_site_at(walk->reader, pc, true);

	if (is_interpreted)
		start_in_interpreter(walk);
	else if (site && site->depth)
		start_in_method(walk, *site);
	else if (!site || !start_in_stub(walk)) /* the VM itself calls some stubs */
		start_in_native(walk, thread);
	thread->has_run_java |= walk->frames->size > 0;
	/* A compiled method is known by its address, even if its callers were not found. */
	if (walk->frames->size)
		return walk->is_complete ? RUNTIME_READ_WHOLE : RUNTIME_READ_TOO_DEEP;
	return is_interpreted && !walk->is_complete ? RUNTIME_READ_TORN : RUNTIME_READ_NO_FRAMES;
}
