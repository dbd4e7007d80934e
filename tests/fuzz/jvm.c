/*
 * The memory of a process that may be a JVM. It holds either libjvm with its tables, or a sound
 * heap and stack whose bits the input flips. A byte of input picks the version and where the thread
 * is, and the next ones change its registers.
 */
#include "fuzz.h"

#include "base/bytes.h"
#include "base/cursor.h"
#include "process_memory.h"
#include "support/jvm_heap.h"

/* The methods that are inlined in the last frame may pass the limit. */
static void check_stack(struct bytes frames)
{
	int depth = 0;

	for (struct runtime_frame frame; runtime_frame_take(&frames, &frame); depth++)
		REQUIRE(depth < 2 * JVM_MAX_DEPTH && frame.function.size &&
			!memchr(frame.function.data, 0, frame.function.size) &&
			!memchr(frame.file.data, 0, frame.file.size));
}

static void place_thread(struct jvm_subject *subject, uint64_t place, struct cursor *input)
{
	struct registers *registers = &subject->sample.registers;
	uint64_t code = MEMORY_ADDRESS + offsetof(struct jvm_heap, block.nmethod.code);
	uint64_t pcs[] = { subject->process.libjvm.start, subject->process.interpreter.start, code,
			   code + HEAP_BODY };

	registers->values[cpu_x86_64.pc] = pcs[place % ARRAY_SIZE(pcs)];
	for (int i = 0; i < cpu_x86_64.register_count; i++)
		registers->values[i] ^= cursor_le(input, 8);
	subject->sample.stack.size -= cursor_le(input, 1);
}

/* The memory changes between reads, which tries the cache. */
static void read_stacks(struct cursor input)
{
	AUTO(jvm_subject_deinit) struct jvm_subject subject;
	AUTO(buffer_deinit) struct buffer frames = { 0 };
	uint64_t choices = cursor_le(&input, 1);

	jvm_subject_init(&subject, 0);
	jvm_heap_build((void *)process_memory, MEMORY_ADDRESS, choices & 4 ? 25 : 17, &subject);
	place_thread(&subject, choices, &input);
	if (choices & 8) {
		/* Then it finds the generated code again, from whatever is after the heap. */
		uint64_t spare = MEMORY_ADDRESS + sizeof(struct jvm_heap);

		subject.process.has_started = false;
		subject.process.layout.statics.interpreter = spare;
		subject.process.layout.statics.code_heaps = spare + 8;
		subject.process.layout.statics.call_stub_return = spare + 16;
	}
	struct bytes flips = cursor_bytes(&input, input.left);

	for (int change = 0; change < 4; change++) {
		enum runtime_reading reading = jvm_runtime.read_stack(&subject.target, &frames);

		if (reading == RUNTIME_READ_WHOLE || reading == RUNTIME_READ_TOO_DEEP)
			check_stack(buffer_bytes(&frames));
		if (change != 1)
			flip_bits(flips);
	}
}

void fuzz_jvm(struct bytes input)
{
	static const char maps[] = "40000-44000 r-xp 00000000 08:01 1 /libjvm.so\n"
				   "50000-51000 r-xp 00000000 08:01 2 /libjava.so\n";
	struct jvm_process process = { 0 };
	struct runtime_version version = { 0 };

	memset(process_memory, 0, MEMORY_SIZE);
	if (!text_starts_with(input, ELFMAG)) {
		read_stacks(cursor_over(input));
		return;
	}
	flip_bits(input);
	jvm_runtime.recognise(&(struct runtime_target){ .process = &process }, bytes_of(maps),
			      &version);
}
