#include "capture/sampling/long_waits.h"

#include <sys/uio.h>

#include "base/seccomp.h"
#include "capture/sources/bpf/source.h"
#include "symbols/unwind/cpu_family.h"

#define STACK_PIECE (4 * KIB)
#define STACK_PIECES 16
/* A pool of threads that go idle together must not hold up the recorder. The rest come later. */
#define MOST_AT_ONCE 32

void long_waits_deinit(struct long_waits *waits)
{
	vector_deinit(&waits->blocks);
	map_deinit(&waits->index_by_tid);
	buffer_deinit(&waits->stack);
}

void long_waits_note(struct long_waits *waits, const struct kernel_head *record)
{
	if (record->kind != KERNEL_BLOCK && record->kind != KERNEL_RUN)
		return;
	uint32_t index = map_get(&waits->index_by_tid, (uint64_t)record->tid);
	const struct kernel_block *block = (const void *)record;

	if (index != NO_ID && record->kind == KERNEL_RUN)
		waits->blocks.items[index].head.time_ns = 0;
	else if (index != NO_ID)
		waits->blocks.items[index] = *block;
	else if (record->kind == KERNEL_BLOCK)
		map_put(&waits->index_by_tid, (uint64_t)record->tid,
			(uint32_t)vector_push(&waits->blocks, *block));
}

/* In pieces, since a read stops at the first one that is not all mapped. */
static struct bytes read_stack(struct long_waits *waits, pid_t tid, uint64_t address)
{
	struct iovec to = { buffer_reserve(&waits->stack, STACK_PIECES * STACK_PIECE),
			    STACK_PIECES * STACK_PIECE };
	struct iovec pieces[STACK_PIECES];

	for (int i = 0; i < STACK_PIECES; i++) {
		pieces[i] = (struct iovec){ (void *)address, STACK_PIECE - address % STACK_PIECE };
		address += pieces[i].iov_len;
	}
	ssize_t size = seccomp_guard(SYS_process_vm_readv,
				     process_vm_readv(tid, &to, 1, pieces, STACK_PIECES, 0));

	return (struct bytes){ to.iov_base, (size_t)max64(size, 0) };
}

/* Lays the registers out as perf does: in the order of its numbers, and only those in the mask. */
static uint64_t pack_registers(const struct kernel_block *block, const struct cpu_family *family,
			       uint64_t packed[KERNEL_REGISTERS])
{
	const int numbers[KERNEL_REGISTERS] = { family->pc, family->sp, family->tracked[0],
						family->tracked[1], family->tracked[2] };
	uint64_t mask = 0;

	for (int i = 0; i < KERNEL_REGISTERS; i++)
		mask |= UINT64_C(1) << family->perf_numbers[numbers[i]];
	for (int i = 0; i < KERNEL_REGISTERS; i++) {
		uint64_t below = (UINT64_C(1) << family->perf_numbers[numbers[i]]) - 1;

		packed[__builtin_popcountll(mask & below)] = block->registers[i];
	}
	return mask;
}

static void sample(struct long_waits *waits, const struct kernel_block *block,
		   struct sampling *sampling)
{
	const struct cpu_family *family = cpu_family_own();
	uint64_t registers[KERNEL_REGISTERS] = { 0 };

	if (!family)
		return;
	struct perf_sample native = {
		.ip = block->registers[0],
		.register_mask = pack_registers(block, family, registers),
		.registers = { (const char *)registers, sizeof(registers) },
		.stack = read_stack(waits, block->head.tid, block->registers[1]),
	};

	sampling_take_wait(sampling, &(struct raw_sample){ block->pid, block->head.tid, native });
}

/*
 * The critical path goes on into a child, so nobody asks where its parent stood. With no call, the
 * thread may be 32-bit.
 */
static bool is_worth_a_stack(const struct kernel_block *block)
{
	enum wait_reason reason = bpf_block_reason(block);

	return block->call >= 0 && reason != WAIT_CHILD && reason != WAIT_SPAWN;
}

void long_waits_sample(struct long_waits *waits, struct sampling *sampling)
{
	int64_t due_ns = clock_ns(CLOCK_MONOTONIC) - LONG_WAIT;
	int budget = MOST_AT_ONCE;
	uint32_t kept = 0;

	vector_for_each(block, &waits->blocks) {
		bool is_on = block->head.time_ns;

		if (is_on && (block->head.time_ns > due_ns || !budget)) {
			map_put(&waits->index_by_tid, (uint64_t)block->head.tid, kept);
			waits->blocks.items[kept++] = *block;
			continue;
		}
		map_remove(&waits->index_by_tid, (uint64_t)block->head.tid);
		if (is_on && is_worth_a_stack(block)) {
			sample(waits, block, sampling);
			budget--;
		}
	}
	waits->blocks.count = kept;
}
