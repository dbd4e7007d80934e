#include "runtimes/python/layout.h"

#include "base/bytes.h"
#include "runtimes/memory.h"

static const struct python_layout layout_3_11 = {
	.minor = 11,
	.runtime_interpreters = 40,
	.interpreter = { .next = 0, .threads = 16, .gc = 648, .gc_collecting = 200 },
	.thread = { .next = 8, .native_id = 160, .frame = 56, .cframe = 8 },
	.frame = { .previous = 48,
		   .code = 32,
		   .function = 0,
		   .instruction = 56,
		   .owner = 69,
		   .size = 72,
		   .is_entry = 68,
		   .stack_top = 64 },
	.code = { .file = 112,
		  .name = 128,
		  .lines = 136,
		  .first_line = 72,
		  .flags = 48,
		  .instructions = 184 },
	.object = { .type = 8, .size = 16 },
	.type = { .name = 24, .flags = 168 },
	.string = { .length = 16,
		    .state = 32,
		    .ascii_data = 48,
		    .compact_data = 72,
		    .kind_shift = 2 },
	.bytes_data = 32,
};

static const struct python_layout layout_3_12 = {
	.minor = 12,
	.runtime_interpreters = 40,
	.interpreter = { .next = 0, .threads = 72, .gc = 112, .gc_collecting = 200 },
	.thread = { .next = 8, .native_id = 144, .frame = 56, .cframe = 0 },
	.frame = { .previous = 8,
		   .code = 0,
		   .function = 16,
		   .instruction = 56,
		   .owner = 70,
		   .size = 72,
		   .stack_top = 64 },
	.code = { .file = 112,
		  .name = 128,
		  .lines = 136,
		  .first_line = 68,
		  .flags = 48,
		  .instructions = 192 },
	.object = { .type = 8, .size = 16 },
	.type = { .name = 24, .flags = 168 },
	.string = { .length = 16,
		    .state = 32,
		    .ascii_data = 40,
		    .compact_data = 56,
		    .kind_shift = 2 },
	.bytes_data = 32,
};

enum {
	FIRST_DESCRIBED = 13,
	LAST_DESCRIBED = 15,
	FINAL_RELEASE = 0xf,
	RELEASE_CANDIDATE = 0xc,
	MAX_OFFSET = 1 << 20,
	SMALL = PYTHON_MAX_STRUCT - 32, /* leaves room for the field, and what is derived from it */
};

/* Which word of _Py_DebugOffsets gives each offset, in 3.13, 3.14 and 3.15; 0 if none does. */
#define AT(member) offsetof(struct python_layout, member)
static const struct {
	size_t member;
	uint8_t word[LAST_DESCRIBED - FIRST_DESCRIBED + 1];
	uint32_t limit;
} described[] = {
	{ AT(runtime_interpreters), { 5, 5, 5 }, MAX_OFFSET },
	{ AT(interpreter.next), { 8, 8, 8 }, MAX_OFFSET },
	{ AT(interpreter.threads), { 9, 9, 9 }, MAX_OFFSET },
	{ AT(interpreter.gc), { 10, 11, 11 }, MAX_OFFSET },
	{ AT(interpreter.gc_collecting), { 72, 82, 95 }, MAX_OFFSET },
	{ AT(thread.next), { 21, 24, 24 }, SMALL },
	{ AT(thread.frame), { 23, 26, 26 }, SMALL },
	{ AT(thread.native_id), { 25, 28, 31 }, SMALL },
	{ AT(frame.previous), { 29, 32, 40 }, SMALL },
	{ AT(frame.code), { 30, 33, 41 }, SMALL },
	{ AT(frame.instruction), { 31, 34, 42 }, SMALL },
	{ AT(frame.size), { 32, 35, 43 }, SMALL },
	{ AT(frame.owner), { 33, 36, 44 }, SMALL },
	{ AT(frame.copy_index), { 0, 38, 46 }, SMALL },
	{ AT(code.file), { 35, 40, 48 }, SMALL },
	{ AT(code.name), { 37, 42, 50 }, SMALL },
	{ AT(code.lines), { 38, 43, 51 }, SMALL },
	{ AT(code.first_line), { 39, 44, 52 }, SMALL },
	{ AT(code.instructions), { 43, 48, 56 }, SMALL },
	{ AT(code.copies), { 0, 49, 57 }, SMALL },
	{ AT(object.type), { 45, 51, 59 }, SMALL },
	{ AT(type.name), { 47, 53, 61 }, SMALL },
	{ AT(type.flags), { 49, 55, 63 }, SMALL },
	{ AT(object.size), { 65, 75, 87 }, SMALL },
	{ AT(bytes_data), { 66, 76, 88 }, SMALL },
	{ AT(string.state), { 68, 78, 90 }, SMALL },
	{ AT(string.length), { 69, 79, 91 }, SMALL },
	{ AT(string.ascii_data), { 70, 80, 92 }, SMALL },
};

static bool read_debug_offsets(struct python_layout *layout, int minor, struct bytes runtime)
{
	*layout = (struct python_layout){ .minor = minor,
					  .is_free_threaded = field_at(runtime, 16, 8) };
	if (runtime.size < PYTHON_DEBUG_OFFSETS_SIZE || !text_starts_with(runtime, "xdebugpy"))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(described); i++) {
		size_t word = described[i].word[minor - FIRST_DESCRIBED];
		uint64_t offset = word ? field_at(runtime, 8 * word, 8) : 0;

		if (offset > described[i].limit)
			return false;
		*(uint32_t *)((char *)layout + described[i].member) = (uint32_t)offset;
	}
	/* What the table leaves out. */
	layout->frame.function = layout->frame.previous + 8;
	layout->code.flags = layout->object.size + 32;
	layout->frame.stack_top = minor == 13 ? layout->frame.instruction + 8 : 0;
	layout->string.compact_data = layout->string.ascii_data + 16;
	layout->string.kind_shift = layout->is_free_threaded && minor >= 14 ? 8 : 2;
	return layout->frame.size > layout->frame.owner &&
	       layout->string.ascii_data > layout->object.type;
}

bool python_layout_init(struct python_layout *layout, uint64_t version, struct bytes runtime)
{
	int minor = (int)(version >> 16 & 0xff);
	int level = (int)(version >> 4 & 0xf);

	/* Structures still move between alphas and betas. */
	if (version >> 24 != 3 || (level != FINAL_RELEASE && level != RELEASE_CANDIDATE))
		return false;
	if (minor == 11 || minor == 12) {
		*layout = minor == 11 ? layout_3_11 : layout_3_12;
		return true;
	}
	return minor >= FIRST_DESCRIBED && minor <= LAST_DESCRIBED &&
	       read_debug_offsets(layout, minor, runtime);
}
