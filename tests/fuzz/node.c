/*
 * The memory of a process that may be Node. It holds either an ELF file, or a sound heap and stack
 * whose bits the input flips. A byte of input picks the version, and which registers are known.
 */
#include "fuzz.h"

#include "base/bytes.h"
#include "base/cursor.h"
#include "process_memory.h"
#include "support/node_heap.h"

_Static_assert(MEMORY_ADDRESS % NODE_PAGE == 0, "the memory starts a page of V8's");

static void check_stack(struct bytes frames)
{
	for (struct runtime_frame frame; runtime_frame_take(&frames, &frame);)
		REQUIRE(frame.function.size &&
			!memchr(frame.function.data, 0, frame.function.size) &&
			!memchr(frame.file.data, 0, frame.file.size) &&
			(!text_starts_with(frame.file, "data:") ||
			 text_equals(frame.file, "data:")));
}

/* Those ways in which older versions differ that have code of their own. */
static void make_older(struct node_layout *layout)
{
	layout->scope.start = layout->code.start = -1;
	layout->code.inline_start = 32;
	layout->type.code = layout->type.stream;
	layout->has_breakable_bit = false;
}

/* The memory changes between reads, which tries the caches. */
static void read_stacks(struct cursor input)
{
	struct built_node *node = (struct built_node *)process_memory;
	struct node_process process;
	AUTO(node_target_deinit) struct runtime_target target = node_target_of(&process, 0);
	AUTO(buffer_deinit) struct buffer frames = { 0 };
	uint64_t choices = cursor_le(&input, 1);
	struct bytes flips = cursor_bytes(&input, input.left);

	node_build(node, MEMORY_ADDRESS, &process);
	if (choices & 1)
		make_older(&process.layout);
	if (choices & 2)
		node->fp = node->stack[NODE_HOT_FP];
	for (int change = 0; change < 6; change++) {
		struct unwinding sample = node_sample_of(node, MEMORY_ADDRESS);

		if (choices & 4)
			sample.registers.known &= ~(UINT64_C(1) << cpu_x86_64.fp);
		if (choices & 8)
			sample.stack.size /= 2;
		target.sample = &sample;
		frames.size = 0;
		enum runtime_reading reading = node_runtime.read_stack(&target, &frames);

		if (reading == RUNTIME_READ_WHOLE || reading == RUNTIME_READ_TOO_DEEP)
			check_stack(buffer_bytes(&frames));
		target.sample = NULL;
		if (change % 2)
			flip_bits(flips);
	}
}

static void recognise(struct bytes file)
{
	struct node_process process;
	AUTO(node_target_deinit) struct runtime_target target = node_target_of(&process, 0);
	AUTO_FREE char *maps = xasprintf("%x-%x r-xp 00000000 08:01 1 /node\n", MEMORY_ADDRESS,
					 MEMORY_ADDRESS + MEMORY_SIZE);
	struct runtime_version version = { 0 };

	flip_bits(file);
	node_runtime.recognise(&target, bytes_of(maps), &version);
}

void fuzz_node(struct bytes input)
{
	memset(process_memory, 0, MEMORY_SIZE);
	if (text_starts_with(input, ELFMAG))
		recognise(input);
	else
		read_stacks(cursor_over(input));
}
