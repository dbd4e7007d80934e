#include "runtimes/python/code_cache.h"

#include "base/bytes.h"
#include "base/hash.h"
#include "base/units.h"
#include "runtimes/python/decode.h"

#define CACHE_SIZE (3 * MIB)
/* What the line tables of one stack may add to that. */
#define CACHE_SLACK (2 * MIB)
/* What an entry costs in the map and the vector. */
#define ENTRY_OVERHEAD 48
/* After each comparison but the first. */
#define USES_UNCHECKED 31

static void forget_all(struct python_code_cache *cache)
{
	vector_for_each(entry, &cache->entries)
		free(*entry);
	cache->entries.count = cache->size = 0;
	map_deinit(&cache->by_address);
}

void python_code_cache_deinit(struct python_code_cache *cache)
{
	forget_all(cache);
	vector_deinit(&cache->entries);
	vector_deinit(&cache->checks);
	remote_batch_deinit(&cache->batch);
	remote_batch_deinit(&cache->scratch);
}

static uint32_t entry_for(struct python_code_cache *cache, uint64_t address)
{
	uint32_t entry = map_get(&cache->by_address, address);

	if (entry == NO_ID) {
		entry = (uint32_t)vector_push(&cache->entries, NULL);
		map_put(&cache->by_address, address, entry);
		cache->size += ENTRY_OVERHEAD;
	}
	return entry;
}

static bool load(struct python_code_cache *cache, struct python_process *process,
		 struct remote_memory *memory, uint64_t address, uint32_t entry)
{
	size_t room = (size_t)clamp64(CACHE_SIZE + CACHE_SLACK - (int64_t)cache->size, 0, MIB);
	struct python_code *code = python_code_load(process, memory, address, room);

	if (!code)
		return false;
	code->last_index = INT64_MIN;
	cache->entries.items[entry] = code;
	cache->size += code->size;
	return true;
}

static uint64_t key_of(const struct python_process *process, const struct python_frame *frame)
{
	uint64_t key = hash_combine(hash_combine(0, process->serial), frame->code);

	return hash_combine(hash_combine(key, frame->function), frame->globals);
}

/* Its own, or else the staler of a pair, so that two frames of a stack seldom take turns. */
static struct python_match *match_for(struct python_code_cache *cache, uint64_t key)
{
	struct python_match *pair = &cache->matches[key % (ARRAY_SIZE(cache->matches) / 2) * 2];

	if (pair[0].key == key || pair[1].key == key)
		return &pair[pair[1].key == key];
	return &pair[pair[1].compared_at < pair[0].compared_at];
}

/* Whether `code` can be taken to be the frame's. Each yes brings the next comparison nearer. */
static bool may_skip_check(struct python_code_cache *cache, const struct python_process *process,
			   const struct python_frame *frame, const struct python_code *code)
{
	if (!code->is_lasting || process->replaces_code)
		return false;
	uint64_t key = key_of(process, frame);
	struct python_match *match = match_for(cache, key);

	/* The cache may now hold what another process has at this address. */
	if (match->key != key || match->digest != code->digest || !match->uses_left)
		return false;
	match->uses_left--;
	return true;
}

/* `code` has just been compared, and is the frame's. */
static void note_match(struct python_code_cache *cache, struct python_process *process,
		       const struct python_frame *frame, const struct python_code *code)
{
	uint64_t key = key_of(process, frame);
	struct python_match *match = match_for(cache, key);

	if (match->key == key && match->digest != code->digest)
		process->replaces_code = true;
	if (!code->is_lasting)
		return;
	match->uses_left = match->key == key ? USES_UNCHECKED : 0;
	match->key = key;
	match->digest = code->digest;
	match->compared_at = ++cache->comparisons;
}

/* Loads what is missing, and plans to compare what has not been compared in this round. */
static bool plan_checks(struct python_code_cache *cache, struct python_process *process,
			struct remote_memory *memory, const python_frame_list *frames)
{
	cache->checks.count = 0;
	remote_batch_clear(&cache->batch);
	vector_for_each(frame, frames) {
		struct python_check check = { frame, entry_for(cache, frame->code) };

		if (!cache->entries.items[check.entry] &&
		    !load(cache, process, memory, frame->code, check.entry))
			return false;
		struct python_code *code = cache->entries.items[check.entry];

		if (code->checked_in == cache->round)
			continue;
		code->checked_in = cache->round;
		if (may_skip_check(cache, process, frame, code))
			continue;
		check.head = remote_batch_add(&cache->batch, frame->code,
					      process->layout.code.instructions);
		check.name = remote_batch_add(&cache->batch, code->raw_name.address,
					      code->raw_name.bytes.size);
		check.file = remote_batch_add(&cache->batch, code->raw_file.address,
					      code->raw_file.bytes.size);
		vector_push(&cache->checks, check);
	}
	return true;
}

/* Drops the entries that differ from the process's memory. True if none did. */
static bool run_checks(struct python_code_cache *cache, struct python_process *process,
		       struct remote_memory *memory)
{
	const struct remote_batch *batch = &cache->batch;
	bool all_match = true;

	remote_batch_gather(&cache->batch, &cache->scratch, memory);
	vector_for_each(check, &cache->checks) {
		struct python_code *code = cache->entries.items[check->entry];
		struct python_code_head head;

		if (python_code_parse_head(&process->layout, remote_batch_get(batch, check->head),
					   &head) &&
		    memcmp(&head, &code->head, sizeof(head)) == 0 &&
		    text_same(remote_batch_get(batch, check->name), code->raw_name.bytes) &&
		    text_same(remote_batch_get(batch, check->file), code->raw_file.bytes)) {
			note_match(cache, process, check->frame, code);
			continue;
		}
		cache->size -= code->size;
		free(code);
		cache->entries.items[check->entry] = NULL;
		all_match = false;
	}
	return all_match;
}

/* Before 3.13 a frame points to the instruction before the next, so a new one's is at -1. */
static bool index_from(const struct python_code *code, uint64_t start, uint64_t instruction,
		       int64_t *index)
{
	*index = (int64_t)(instruction - start) / 2;
	return *index >= -1 && *index <= code->head.length;
}

static bool find_index(const struct python_layout *layout, struct remote_memory *memory,
		       const struct python_frame *frame, struct python_code *code, int64_t *index)
{
	if (!frame->copy_index)
		return index_from(code, frame->code + layout->code.instructions, frame->instruction,
				  index);
	if (index_from(code, code->last_copy, frame->instruction, index))
		return true;
	uint64_t copies = remote_memory_word(memory, frame->code + layout->code.copies);

	/* The array starts with its length. */
	code->last_copy = remote_memory_word(memory, copies + 8 + UINT64_C(8) * frame->copy_index);
	return index_from(code, code->last_copy, frame->instruction, index);
}

/* From 3.13, a frame of the interpreter's own lies under an inlined __init__. */
static bool is_shim(const struct python_code *code)
{
	return code->head.name == code->head.file && !code->head.first_line;
}

/* The code of 3.12's marker of a call from C. With its owner overwritten, it passes for a frame. */
static bool is_trampoline(const struct python_code *code)
{
	return text_equals(code->name, "<interpreter trampoline>");
}

bool python_code_cache_name_frames(struct python_code_cache *cache, struct python_process *process,
				   struct remote_memory *memory, const python_frame_list *frames,
				   struct buffer *out)
{
	bool is_checked = false;

	if (cache->size > CACHE_SIZE)
		forget_all(cache);
	cache->round++;
	/* The second pass reloads what the first found stale. */
	for (int pass = 0; pass < 2 && !is_checked; pass++) {
		if (!plan_checks(cache, process, memory, frames))
			return false;
		is_checked = run_checks(cache, process, memory);
	}
	if (!is_checked)
		return false;
	vector_for_each(frame, frames) {
		struct python_code *code = cache->entries.items[entry_for(cache, frame->code)];
		int64_t index;

		if (is_shim(code))
			continue;
		if (is_trampoline(code) ||
		    !find_index(&process->layout, memory, frame, code, &index))
			return false;
		if (index != code->last_index)
			code->last_line =
				python_line_at(code->lines, (int32_t)code->head.first_line, index);
		code->last_index = index;
		runtime_frame_append(
			out, (struct runtime_frame){ code->name, code->file, code->last_line });
	}
	return true;
}
