#include "runtimes/python/names.h"

#include "base/bytes.h"
#include "base/units.h"
#include "runtimes/python/decode.h"

#define CACHE_SIZE (3 * MIB)
/* What the line tables of one stack may add to that. */
#define CACHE_SLACK (2 * MIB)
/* What an entry costs in the map and the vector. */
#define ENTRY_OVERHEAD 48

static void forget_all(struct python_names *names)
{
	vector_for_each(entry, &names->entries)
		free(*entry);
	names->entries.count = names->size = 0;
	map_deinit(&names->by_address);
}

void python_names_deinit(struct python_names *names)
{
	forget_all(names);
	vector_deinit(&names->entries);
	vector_deinit(&names->checks);
	python_batch_deinit(&names->batch);
	python_batch_deinit(&names->scratch);
}

static uint32_t entry_for(struct python_names *names, uint64_t address)
{
	uint32_t entry = map_get(&names->by_address, address);

	if (entry == NO_ID) {
		entry = (uint32_t)vector_push(&names->entries, NULL);
		map_put(&names->by_address, address, entry);
		names->size += ENTRY_OVERHEAD;
	}
	return entry;
}

static bool load(struct python_names *names, struct python_runtime *runtime,
		 struct python_memory *memory, uint64_t address, uint32_t entry)
{
	size_t room = (size_t)clamp64(CACHE_SIZE + CACHE_SLACK - (int64_t)names->size, 0, MIB);
	struct python_code *code = python_code_load(runtime, memory, address, room);

	if (!code)
		return false;
	code->last_index = INT64_MIN;
	names->entries.items[entry] = code;
	names->size += code->size;
	return true;
}

/* Loads what is missing, and plans to compare what has not been compared in this round. */
static bool plan_checks(struct python_names *names, struct python_runtime *runtime,
			struct python_memory *memory, const python_frame_list *frames)
{
	names->checks.count = 0;
	python_batch_clear(&names->batch);
	vector_for_each(frame, frames) {
		struct python_check check = { frame, entry_for(names, frame->code) };

		if (!names->entries.items[check.entry] &&
		    !load(names, runtime, memory, frame->code, check.entry))
			return false;
		struct python_code *code = names->entries.items[check.entry];

		if (code->checked_in == names->round)
			continue;
		code->checked_in = names->round;
		if (python_trust_use(&names->trust, runtime, frame, code))
			continue;
		check.head = python_batch_add(&names->batch, frame->code,
					      runtime->layout.code.instructions);
		check.name =
			python_batch_add(&names->batch, code->name.address, code->name.bytes.size);
		check.file =
			python_batch_add(&names->batch, code->file.address, code->file.bytes.size);
		vector_push(&names->checks, check);
	}
	return true;
}

/* Drops the entries that differ from the process's memory. True if none did. */
static bool run_checks(struct python_names *names, struct python_runtime *runtime,
		       struct python_memory *memory)
{
	const struct python_batch *batch = &names->batch;
	bool all_match = true;

	python_batch_gather(&names->batch, &names->scratch, memory);
	vector_for_each(check, &names->checks) {
		struct python_code *code = names->entries.items[check->entry];
		struct python_code_head head;

		if (python_code_parse_head(&runtime->layout, python_batch_get(batch, check->head),
					   &head) &&
		    memcmp(&head, &code->head, sizeof(head)) == 0 &&
		    text_same(python_batch_get(batch, check->name), code->name.bytes) &&
		    text_same(python_batch_get(batch, check->file), code->file.bytes)) {
			python_trust_confirm(&names->trust, runtime, check->frame, code);
			continue;
		}
		names->size -= code->size;
		free(code);
		names->entries.items[check->entry] = NULL;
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

static bool find_index(const struct python_layout *layout, struct python_memory *memory,
		       const struct python_frame *frame, struct python_code *code, int64_t *index)
{
	if (!frame->copy_index)
		return index_from(code, frame->code + layout->code.instructions, frame->instruction,
				  index);
	if (index_from(code, code->last_copy, frame->instruction, index))
		return true;
	uint64_t copies = python_memory_word(memory, frame->code + layout->code.copies);

	/* The array starts with its length. */
	code->last_copy = python_memory_word(memory, copies + 8 + UINT64_C(8) * frame->copy_index);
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
	return strcmp(code->text.data, "<interpreter trampoline>") == 0;
}

bool python_names_append(struct python_names *names, struct python_runtime *runtime,
			 struct python_memory *memory, const python_frame_list *frames,
			 struct buffer *out)
{
	bool is_checked = false;

	if (names->size > CACHE_SIZE)
		forget_all(names);
	names->round++;
	/* The second pass reloads what the first found stale. */
	for (int pass = 0; pass < 2 && !is_checked; pass++) {
		if (!plan_checks(names, runtime, memory, frames))
			return false;
		is_checked = run_checks(names, runtime, memory);
	}
	if (!is_checked)
		return false;
	vector_for_each(frame, frames) {
		struct python_code *code = names->entries.items[entry_for(names, frame->code)];
		int64_t index;

		if (is_shim(code))
			continue;
		if (is_trampoline(code) ||
		    !find_index(&runtime->layout, memory, frame, code, &index))
			return false;
		if (index != code->last_index)
			code->last_line =
				python_line_at(code->lines, (int32_t)code->head.first_line, index);
		code->last_index = index;
		buffer_append_varint(out, code->last_line);
		buffer_append(out, code->text.data, code->text.size);
	}
	return true;
}
