/*
 * The memory of a process that may be Python. It holds either an ELF file, or a sound heap whose
 * bits the input flips. A byte of input picks the version, and the next describe its layout.
 */
#include "fuzz.h"

#include <errno.h>
#include <sys/uio.h>

#include "base/bytes.h"
#include "base/cursor.h"
#include "runtimes/loaded_elf.h"
#include "runtimes/python/walk.h"
#include "support/python_heap.h"

#define MEMORY_ADDRESS 0x10000

static union {
	uint8_t bytes[16384];
	struct python_heap heap;
} memory;

/* The linker puts this in the place of process_vm_readv(). */
__typeof__(process_vm_readv) __wrap_process_vm_readv; /* NOLINT: the linker names it */

ssize_t __wrap_process_vm_readv(pid_t pid, const struct iovec *local, /* NOLINT */
				size_t local_count, const struct iovec *remote, size_t remote_count,
				size_t flags)
{
	size_t done = 0;

	for (size_t i = 0; i < remote_count; done += remote[i++].iov_len) {
		size_t at = (size_t)remote[i].iov_base - MEMORY_ADDRESS;

		if (at > sizeof(memory) || remote[i].iov_len > sizeof(memory) - at) {
			errno = EFAULT;
			return done ? (ssize_t)done : -1;
		}
		REQUIRE(done + remote[i].iov_len <= local->iov_len);
		memcpy((char *)local->iov_base + done, memory.bytes + at, remote[i].iov_len);
	}
	return (ssize_t)done;
}

static void flip_bits(struct bytes flips)
{
	for (size_t i = 0; i < flips.size && i < sizeof(memory); i++)
		memory.bytes[i] ^= (uint8_t)flips.data[i];
}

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
	python_heap_build(&memory.heap, MEMORY_ADDRESS, &process.layout);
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

	memset(&memory, 0, sizeof(memory));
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
