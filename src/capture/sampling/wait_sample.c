#include "capture/sampling/wait_sample.h"

#include <sys/uio.h>

#include "base/clock.h"
#include "base/system/seccomp.h"
#include "capture/launch/user.h"
#include "capture/sampling/state.h"

#define STACK_PIECE (4 * KIB)
#define STACK_PIECES 16

/* In pieces, since a read stops at the first one that is not all mapped. */
static struct bytes read_stack(struct buffer *room, pid_t tid, uint64_t address)
{
	struct iovec to = { buffer_reserve(room, STACK_PIECES * STACK_PIECE),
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
static uint64_t pack_registers(struct wait_registers registers, const struct cpu_family *family,
			       struct wait_registers *packed)
{
	const int numbers[] = { family->pc, family->sp, family->tracked[0], family->tracked[1],
				family->tracked[2] };
	int count = (int)min64(registers.count, ARRAY_SIZE(numbers));
	uint64_t mask = 0;

	for (int i = 0; i < count; i++)
		mask |= UINT64_C(1) << family->perf_numbers[numbers[i]];
	for (int i = 0; i < count; i++) {
		uint64_t below = (UINT64_C(1) << family->perf_numbers[numbers[i]]) - 1;

		packed->values[__builtin_popcountll(mask & below)] = registers.values[i];
	}
	return mask;
}

struct wait_sample sampling_read_wait(struct sampling *sampling, pid_t pid, pid_t tid,
				      struct wait_registers registers)
{
	const struct cpu_family *family = sampling->options.omits_native ? NULL : cpu_family_own();
	struct wait_registers *packed = &sampling->wait_registers;
	struct raw_sample raw = { pid, tid, .lacks_native = !family };

	if (!user_can_inspect(sampling->options.user, tid))
		return (struct wait_sample){ clock_ns(CLOCK_MONOTONIC), raw, .is_refused = true };
	if (family)
		raw.native = (struct perf_sample){
			.ip = registers.values[0],
			.register_mask = pack_registers(registers, family, packed),
			.registers = { (const char *)packed->values, sizeof(packed->values) },
			.stack = read_stack(&sampling->wait_stack, tid, registers.values[1]),
		};
	runtime_reader_read(sampling->runtime_reader, pid, tid, &raw.native, &raw.runtime_stack);
	return (struct wait_sample){ clock_ns(CLOCK_MONOTONIC), raw };
}

void sampling_add_wait(struct sampling *sampling, const struct wait_sample *wait)
{
	/* It may have become setuid while it was being read. */
	if (wait->is_refused || !user_can_inspect(sampling->options.user, wait->raw.tid))
		return;
	if (wait->raw.lacks_native && !wait->raw.runtime_stack.frames.size)
		return;
	struct perf_record record = { wait->time_ns, PERF_SAMPLE, -1, wait->raw.pid,
				      wait->raw.tid };
	struct unwind_item item = { record, .sample = sampling_copy(sampling, &wait->raw),
				    .is_wait = true };

	if (!item.sample)
		return;
	if (!perf_session_has_samples(sampling->options.session))
		synthesizer_refresh(&sampling->synthesizer, &record);
	else if (sampling->options.is_attached)
		synthesizer_prepare_for(&sampling->synthesizer, &record);
	sampling->options.handle_item(sampling->options.context, &item);
}

void sampling_forget_waiter(struct sampling *sampling, pid_t pid, pid_t tid)
{
	struct unwind_item item = { { clock_ns(CLOCK_MONOTONIC), PERF_EXIT, -1, pid, tid } };

	if (perf_session_has_samples(sampling->options.session))
		return;
	synthesizer_prepare_for(&sampling->synthesizer, &item.record);
	sampling->options.handle_item(sampling->options.context, &item);
}
