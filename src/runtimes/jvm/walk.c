#include "runtimes/jvm/walk.h"

#include "base/units.h"
#include "runtimes/jvm/method.h"
#include "runtimes/jvm/site.h"

#define LARGEST_STACK ((uint64_t)1024 * MIB)
#define SLOT_CALL_WRAPPER (-48) /* in the frame of the call stub */

enum step {
	STEP_TAKEN,
	STEP_AT_ROOT,
	STEP_AT_BARRIER,
	STEP_LOST,
};

uint64_t jvm_stack_word(struct jvm_walk *walk, uint64_t address)
{
	const struct unwinding *sample = walk->sample;
	uint64_t offset = address - sample->stack_address;

	if (offset > LARGEST_STACK)
		return 0;
	if (offset + 8 <= sample->stack.size)
		return field_at(sample->stack, offset, 8);
	return jvm_read(walk->reader, address, 8);
}

struct jvm_frame jvm_frame_above(struct jvm_walk *walk, uint64_t slot)
{
	return (struct jvm_frame){ jvm_stack_word(walk, slot), slot + 8,
				   jvm_stack_word(walk, slot - 8) };
}

static uint64_t anchor_word(struct jvm_walk *walk, uint64_t address)
{
	const struct unwinding *sample = walk->sample;

	return address - sample->stack_address < sample->stack.size
		       ? jvm_stack_word(walk, address)
		       : jvm_read(walk->reader, address, 8);
}

struct jvm_frame jvm_frame_of_anchor(struct jvm_walk *walk, uint64_t anchor)
{
	const struct jvm_layout *layout = walk->reader->layout;
	uint64_t sp = anchor_word(walk, anchor + layout->anchor.sp);

	return (struct jvm_frame){
		anchor_word(walk, anchor + layout->anchor.pc) ?: jvm_stack_word(walk, sp - 8),
		sp,
		anchor_word(walk, anchor + layout->anchor.fp),
	};
}

/* C++ called Java here. Its JavaCallWrapper keeps the anchor of the Java that had called C++. */
static enum step leave_call_stub(struct jvm_walk *walk, struct jvm_frame *frame)
{
	uint64_t wrapper = jvm_stack_word(walk, frame->fp + SLOT_CALL_WRAPPER);

	if (wrapper <= frame->fp || !jvm_stack_word(walk, wrapper) ||
	    !jvm_range_has(walk->reader->process->libjvm, jvm_stack_word(walk, frame->fp + 8)))
		return STEP_LOST;
	*frame = jvm_frame_of_anchor(walk, wrapper + walk->reader->layout->call_wrapper.anchor);
	return frame->sp ? STEP_TAKEN : STEP_AT_ROOT;
}

static enum step leave_interpreted(struct jvm_walk *walk, struct jvm_frame *frame,
				   uint64_t bytecode)
{
	uint64_t fp = frame->fp, saved = jvm_stack_word(walk, fp + JVM_SLOT_BYTECODE);
	const struct jvm_method *method =
		jvm_method_at(walk->reader, jvm_stack_word(walk, fp + JVM_SLOT_METHOD));

	if (!method || fp < frame->sp)
		return STEP_LOST;
	struct jvm_range code = method->bytecodes;

	if (code.start != code.end && !jvm_range_has(code, saved))
		return STEP_LOST;
	if (!jvm_range_has(code, bytecode))
		bytecode = saved;
	jvm_method_append(walk->reader, method, (int64_t)(bytecode - code.start), walk->frames);
	walk->depth++;
	*frame = jvm_frame_above(walk, fp + JVM_SLOT_RETURN);
	/* The callee's locals extend its caller's frame, whose size counts from where it was. */
	frame->sp = jvm_stack_word(walk, fp + JVM_SLOT_CALLER_SP);
	return STEP_TAKEN;
}

static enum step leave_compiled(struct jvm_walk *walk, struct jvm_frame *frame, bool is_first)
{
	const struct jvm_site *site = jvm_site_at(walk->reader, frame->pc, false);

	/* Its return address was moved aside, so that it returns to a handler. */
	if (site && site->kind == JVM_SITE_DEOPTIMISED)
		site = jvm_site_at(walk->reader,
				   jvm_stack_word(walk, frame->sp + site->original_pc_offset),
				   false);
	if (!site || site->kind == JVM_SITE_OTHER || site->kind == JVM_SITE_DEOPTIMISED ||
	    (site->kind == JVM_SITE_LEAF_CALL && !is_first))
		return STEP_LOST;
	if (site->kind == JVM_SITE_BARRIER && walk->depth)
		return STEP_AT_BARRIER;
	if (!site->frame_size)
		return STEP_LOST;
	struct bytes frames = jvm_text(walk->reader, site->frames);

	buffer_append(walk->frames, frames.data, frames.size);
	walk->depth += site->depth;
	*frame = jvm_frame_above(walk, frame->sp + site->frame_size - 8);
	return STEP_TAKEN;
}

bool jvm_walk_from(struct jvm_walk *walk, struct jvm_frame frame, uint64_t bytecode)
{
	const struct jvm_process *process = walk->reader->process;
	size_t size = walk->frames->size;
	uint32_t depth = walk->depth;
	uint64_t sp = frame.sp;
	enum step step = STEP_TAKEN;

	for (bool is_first = true; step == STEP_TAKEN && walk->depth < JVM_MAX_DEPTH;
	     is_first = false) {
		sp = frame.sp;
		if (walk->steps_left-- <= 0 || sp - walk->sample->stack_address > LARGEST_STACK)
			step = STEP_LOST;
		else if (frame.pc == process->call_stub_return)
			step = leave_call_stub(walk, &frame);
		else if (jvm_range_has(process->interpreter, frame.pc))
			step = leave_interpreted(walk, &frame, is_first ? bytecode : 0);
		else
			step = leave_compiled(walk, &frame, is_first);
		if (step == STEP_TAKEN && frame.sp <= sp)
			step = STEP_LOST;
	}
	walk->is_complete = step == STEP_AT_ROOT;
	walk->is_perishable |=
		step != STEP_LOST && sp - walk->sample->stack_address > walk->sample->stack.size;
	if (step == STEP_LOST) {
		walk->frames->size = size;
		walk->depth = depth;
	}
	return step != STEP_LOST;
}
