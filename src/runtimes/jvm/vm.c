#include "runtimes/jvm/vm.h"

enum {
	MAX_SEGMENT_SHIFT = 12,
	MAX_THREADS = 1024, /* the newest */
	MAX_SEARCHES = 2,   /* the VM's own threads are in no list */
};

static struct jvm_code_heap read_heap(struct jvm_reader *reader, uint64_t heap)
{
	const struct jvm_layout *layout = reader->layout;
	uint64_t memory = heap + layout->heap.memory;
	struct jvm_code_heap result = {
		{ jvm_read(reader, memory + layout->space.start, 8),
		  jvm_read(reader, memory + layout->space.end, 8) },
		jvm_read(reader, heap + layout->heap.segment_map + layout->space.start, 8),
		(uint32_t)jvm_read(reader, heap + layout->heap.segment_shift, 4),
	};

	return result.segment_shift <= MAX_SEGMENT_SHIFT ? result : (struct jvm_code_heap){ 0 };
}

bool jvm_locate_code(struct jvm_reader *reader, struct jvm_process *process)
{
	const struct jvm_layout *layout = reader->layout;

	if (process->has_started)
		return true;
	/* The interpreter gives back its spare room, but that is over once Java starts a thread. */
	bool is_final = jvm_read(reader, layout->statics.thread_count, 4) > 1;
	uint64_t queue = jvm_read(reader, layout->statics.interpreter, 8);
	uint64_t heaps = jvm_read(reader, layout->statics.code_heaps, 8);

	process->call_stub_return = jvm_read(reader, layout->statics.call_stub_return, 8);
	if (!queue || !heaps || !process->call_stub_return)
		return false;
	process->interpreter.start = jvm_read(reader, queue + layout->stub_queue.buffer, 8);
	process->interpreter.end =
		process->interpreter.start + jvm_read(reader, queue + layout->stub_queue.limit, 4);
	uint64_t count = jvm_read(reader, heaps + layout->array.length, 4);
	uint64_t items = jvm_read(reader, heaps + layout->array.data, 8);

	for (size_t i = 0; i < count && i < ARRAY_SIZE(process->heaps); i++)
		process->heaps[i] = read_heap(reader, jvm_read(reader, items + 8 * i, 8));
	process->has_started = is_final;
	return true;
}

static bool has_stack_at(struct jvm_reader *reader, uint64_t thread, uint64_t sp)
{
	const struct jvm_layout *layout = reader->layout;

	return thread && jvm_read(reader, thread + layout->thread.stack_base, 8) - sp <
				 jvm_read(reader, thread + layout->thread.stack_size, 8);
}

/* By its stack, which needs no thread id, and so is the same in any pid namespace. */
static uint64_t find_thread(struct jvm_reader *reader, uint64_t sp)
{
	const struct jvm_layout *layout = reader->layout;
	uint64_t list = jvm_read(reader, layout->statics.thread_list, 8);
	uint64_t items = jvm_read(reader, list + layout->thread_list.data, 8);
	uint64_t left = jvm_read(reader, list + layout->thread_list.length, 4);
	uint64_t link = layout->statics.first_thread; /* Java 11 has a chain instead */

	for (int i = 0; i < MAX_THREADS && (link || left); i++) {
		uint64_t thread = jvm_read(reader, link ?: items + 8 * --left, 8);

		if (!thread || has_stack_at(reader, thread, sp))
			return thread;
		if (link)
			link = thread + layout->thread.next;
	}
	return 0;
}

uint64_t jvm_thread_anchor(struct jvm_reader *reader, struct jvm_thread *thread, uint64_t sp)
{
	if (!has_stack_at(reader, thread->address, sp)) {
		thread->address = 0;
		if (reader->process->has_started && thread->searches < MAX_SEARCHES) {
			thread->address = find_thread(reader, sp);
			thread->searches += !thread->address;
		}
	}
	return thread->address ? thread->address + reader->layout->thread.anchor : 0;
}
