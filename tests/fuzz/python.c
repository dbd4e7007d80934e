/*
 * The memory of a process that may be Python. It holds either an ELF file, or a sound heap whose
 * bits the input flips. A byte of input picks the version, and the next describe its layout.
 */
#include "fuzz.h"

#include <elf.h>
#include <errno.h>
#include <sys/uio.h>

#include "base/bytes.h"
#include "base/cursor.h"
#include "runtimes/python/reader.h"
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

static bool has_thread(pid_t tid, uint64_t native_id)
{
	return native_id % 2;
}

/* Each frame must be a line and two strings, as the recorder takes for granted. */
static void check_stack(struct bytes stack)
{
	for (int depth = 0; stack.size; depth++) {
		struct cursor cursor = cursor_over(stack);

		cursor_varint(&cursor);
		stack = cursor_bytes(&cursor, cursor.left);
		text_take_until(&stack, '\0');
		REQUIRE(depth < PYTHON_MAX_DEPTH && stack.size && !stack.data[stack.size - 1]);
		text_take_until(&stack, '\0');
	}
}

/* The memory changes between reads, which tries the caches. */
static void read_stacks(struct cursor input)
{
	AUTO(python_reader_deinit) struct python_reader reader = { has_thread };
	struct python_runtime runtime = { .address = MEMORY_ADDRESS };
	struct python_thread thread = { HEAP_THREAD, true };

	if (!take_layout(&input, &runtime.layout))
		return;
	python_heap_build(&memory.heap, MEMORY_ADDRESS, &runtime.layout);
	struct bytes flips = cursor_bytes(&input, input.left);

	for (int change = 0; change < 4; change++) {
		enum python_reading reading = python_reader_read(
			&reader, &runtime, &(struct python_memory){ 0 }, &thread);

		if (reading == PYTHON_READ_WHOLE || reading == PYTHON_READ_TOO_DEEP)
			check_stack(buffer_bytes(&reader.stack));
		if (change != 1)
			flip_bits(flips);
	}
}

void fuzz_python(struct bytes input)
{
	struct python_elf elf;

	memset(&memory, 0, sizeof(memory));
	if (!text_starts_with(input, ELFMAG)) {
		read_stacks(cursor_over(input));
		return;
	}
	flip_bits(input);
	python_elf_read(&(struct python_memory){ 0 }, MEMORY_ADDRESS, input, &elf);
}
