/*
 * The memory of a process that may be Python. It holds either an ELF file, or a sound heap whose
 * bits the input flips. A byte of input picks the version, and the next describe its layout.
 */
#include "fuzz.h"

#include "base/bytes.h"
#include "base/cursor.h"
#include "process_memory.h"
#include "runtimes/loaded_elf.h"
#include "runtimes/python/walk.h"
#include "support/python_heap.h"

static bool take_layout(struct cursor *input, struct python_layout *layout)
{
	uint64_t words[PYTHON_DEBUG_OFFSETS_SIZE / 8];
	uint64_t version = 0x030b00f0 + (cursor_le(input, 1) % 5 << 16);

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = cursor_le(input, 2);
	memcpy(words, "xdebugpy", sizeof(*words));
	return python_layout_init(layout, version,
				  (struct bytes){ (const char *)words, sizeof(words) });
}

static void check_stack(struct bytes frames)
{
	int depth = 0;

	for (struct runtime_frame frame; runtime_frame_take(&frames, &frame); depth++)
		REQUIRE(depth < PYTHON_MAX_DEPTH &&
			!memchr(frame.function.data, 0, frame.function.size) &&
			!memchr(frame.file.data, 0, frame.file.size));
}

/* The memory changes between reads, which tries the caches. */
static void read_stacks(struct cursor input)
{
	struct python_process process = { .address = MEMORY_ADDRESS };
	AUTO(python_target_deinit) struct runtime_target target = python_target_of(&process, 0);
	AUTO(buffer_deinit) struct buffer frames = { 0 };

	if (!take_layout(&input, &process.layout))
		return;
	python_heap_build((void *)process_memory, MEMORY_ADDRESS, &process.layout);
	struct bytes flips = cursor_bytes(&input, input.left);

	for (int change = 0; change < 4; change++) {
		frames.size = 0;
		enum runtime_reading reading = python_runtime.read_stack(&target, &frames);

		if (reading == RUNTIME_READ_WHOLE || reading == RUNTIME_READ_TOO_DEEP)
			check_stack(buffer_bytes(&frames));
		if (change != 1)
			flip_bits(flips);
	}
}

void fuzz_python(struct bytes input)
{
	struct remote_memory remote = { 0 };
	struct loaded_elf elf;

	memset(process_memory, 0, MEMORY_SIZE);
	if (!text_starts_with(input, ELFMAG)) {
		read_stacks(cursor_over(input));
		return;
	}
	flip_bits(input);
	if (!loaded_elf_init(&elf, &remote, MEMORY_ADDRESS, input))
		return;
	loaded_elf_symbol(&elf, "_PyRuntime");
	loaded_elf_needs(&elf, "libpython");
}
