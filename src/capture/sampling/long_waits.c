#include "capture/sampling/long_waits.h"

#include "base/clock.h"
#include "capture/sources/bpf/source.h"

/* A pool of threads that go idle together must not hold up the recorder. The rest come later. */
#define MOST_AT_ONCE 32

void long_waits_deinit(struct long_waits *waits)
{
	vector_deinit(&waits->blocks);
	map_deinit(&waits->index_by_tid);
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

static void sample(const struct kernel_block *block, struct sampling *sampling)
{
	struct wait_registers registers = { .count = KERNEL_REGISTERS };

	for (int i = 0; i < KERNEL_REGISTERS; i++)
		registers.values[i] = block->registers[i];
	struct wait_sample wait =
		sampling_read_wait(sampling, block->pid, block->head.tid, registers);

	sampling_add_wait(sampling, &wait);
}

/* With no call, the thread may be 32-bit. */
static bool is_worth_a_stack(const struct kernel_block *block)
{
	return block->call >= 0 && wait_is_worth_a_stack(bpf_block_reason(block));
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
			sample(block, sampling);
			budget--;
		}
	}
	waits->blocks.count = kept;
}
