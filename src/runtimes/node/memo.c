#include "runtimes/node/memo.h"

enum {
	MAX_ENTRIES = 65536,
	MAX_UNSEEN_SCRIPTS = 1 << 20,
};

void node_memo_deinit(struct node_memo *memo)
{
	keyed_vector_deinit(&memo->entries);
	buffer_deinit(&memo->frames);
}

void node_memo_clear(struct node_memo *memo)
{
	keyed_vector_deinit(&memo->entries);
	memo->frames.size = 0;
}

void node_memo_begin(struct node_memo *memo, struct node_heap *heap)
{
	const struct node_isolate *isolate = heap->isolate;
	int64_t last_script = node_smi(
		node_heap_word(heap, isolate->address + (uint64_t)heap->layout->last_script_id));
	/* No constant confirms that offset, so the scripts that we have seen must. */
	bool is_plausible = isolate->highest_script > 0 && last_script >= isolate->highest_script &&
			    last_script - isolate->highest_script < MAX_UNSEEN_SCRIPTS;

	memo->epoch = is_plausible ? node_key(heap, isolate->address, (uint64_t)last_script) : 0;
	if (memo->entries.count > MAX_ENTRIES || memo->frames.size > NODE_MAX_CACHE_BYTES)
		node_memo_clear(memo);
}

static uint64_t key_of(const struct node_memo *memo, const struct node_heap *heap,
		       const struct node_frame *frame, bool has_bytecode)
{
	return node_key(heap, memo->epoch ^ frame->function,
			has_bytecode ? ~frame->bytecode : frame->pc);
}

struct bytes node_memo_find(const struct node_memo *memo, const struct node_heap *heap,
			    const struct node_frame *frame)
{
	for (int has_bytecode = 0; memo->epoch && has_bytecode < 2; has_bytecode++) {
		const struct node_memo_entry *entry =
			keyed_vector_find(&memo->entries, key_of(memo, heap, frame, has_bytecode));

		if (entry && entry->first_pc <= frame->pc && frame->pc <= entry->last_pc)
			return node_slice_of(&memo->frames, entry->frames);
	}
	return (struct bytes){ 0 };
}

void node_memo_add(struct node_memo *memo, const struct node_heap *heap,
		   const struct node_frame *frame, const struct node_site *site, bool has_bytecode,
		   struct bytes frames)
{
	uint64_t key = key_of(memo, heap, frame, has_bytecode);
	struct node_memo_entry entry = {
		site ? site->start : frame->pc,
		site ? site->end : frame->pc,
		{ (uint32_t)memo->frames.size, (uint32_t)frames.size },
	};

	if (!memo->epoch)
		return;
	buffer_append(&memo->frames, frames.data, frames.size);
	keyed_vector_remove(&memo->entries, key);
	keyed_vector_add(&memo->entries, key, entry);
}
