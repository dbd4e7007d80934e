#include "runtimes/go/pclntab.h"

#include "base/bytes.h"
#include "base/cursor.h"
#include "base/io/file.h"
#include "base/units.h"
#include "runtimes/go/layout.h"
#include "runtimes/memory.h"

#define LONGEST_VALUE_TABLE (256 * KIB)
#define CHECKED_FUNCTIONS 256
#define NO_VALUE (-1)
#define NO_OFFSET UINT32_MAX

/* The words, of 4 bytes, of a `_func`. */
enum {
	FUNC_ENTRY,
	FUNC_NAME,
	FUNC_SP_TABLE = 4,
	FUNC_FILE_TABLE,
	FUNC_LINE_TABLE,
	FUNC_PCDATA_COUNT,
	FUNC_UNIT,
};

enum {
	PCDATA_INLINED_CALL = 2,
	FUNCDATA_INLINED_CALLS = 3,
	FLAG_TOP_FRAME = 1,
	FLAG_WRITES_SP = 2,
};

/* The scheduler's stack starts afresh in these, and the goroutine is no longer its caller. */
#define ROOTS "runtime.mcall runtime.morestack runtime.clone"
/* A signal handler makes it seem that the interrupted code called these. */
#define INJECTED "runtime.asyncPreempt runtime.sigpanic runtime.sigpanic0"
/* It switches stacks too, but builds a frame on the goroutine's that leads to its callers. */
#define CALLBACK "runtime.cgocallback"

struct pclntab {
	struct go_module module;
	struct bytes parts[GO_PART_COUNT];
	struct bytes funcdata;
	char *copy;
};

struct function {
	const struct pclntab *table;
	struct bytes record; /* its `_func`, and all that follows */
	uint64_t entry, size;
};

static uint32_t word_of(struct bytes words, uint64_t index)
{
	return (uint32_t)field_at(words, 4 * index, 4);
}

static struct bytes bytes_from(struct bytes all, uint64_t offset, int64_t most)
{
	if (offset >= all.size)
		return bytes_of("");
	return (struct bytes){ all.data + offset,
			       (size_t)min64(most, (int64_t)(all.size - offset)) };
}

/* Empty unless a string starts there. */
static struct bytes string_at(struct bytes strings, uint32_t offset)
{
	struct bytes rest = bytes_from(strings, offset, LONGEST_SYMBOL);

	return rest.size && (!offset || !rest.data[-1]) ? text_take_until(&rest, '\0')
							: bytes_of("");
}

/* The list has the entry of each, and the offset of its record; and then the end of the last. */
static struct function function_at(const struct pclntab *table, uint64_t index)
{
	struct bytes list = table->parts[GO_FUNCTIONS];
	uint32_t entry = word_of(list, 2 * index);

	return (struct function){ table, bytes_from(list, word_of(list, 2 * index + 1), INT64_MAX),
				  table->module.text + entry,
				  word_of(list, 2 * index + 2) - entry };
}

static bool find_function(const struct pclntab *table, uint64_t address, struct function *function)
{
	uint64_t low = 0, high = table->module.function_count;

	while (high - low > 1) {
		uint64_t middle = low + (high - low) / 2;

		if (function_at(table, middle).entry <= address)
			low = middle;
		else
			high = middle;
	}
	*function = function_at(table, low);
	return address - function->entry < function->size;
}

static struct bytes name_of(const struct function *function)
{
	return string_at(function->table->parts[GO_NAMES], word_of(function->record, FUNC_NAME));
}

/* Counted back from the end of the record's fixed part. */
static uint8_t last_byte_of(const struct function *function, size_t back)
{
	return (uint8_t)field_at(function->record,
				 function->table->module.layout->function_size - 1 - back, 1);
}

/* A table is a run of pairs: a change in the value, and for how many instructions that holds. */
static int32_t value_at(const struct function *function, uint32_t table_offset, uint64_t pc)
{
	const struct pclntab *table = function->table;
	struct cursor pairs =
		cursor_over(bytes_from(table->parts[GO_VALUES], table_offset, LONGEST_VALUE_TABLE));
	uint32_t value = (uint32_t)NO_VALUE;

	for (uint64_t end = 0; table_offset;) {
		int64_t change = cursor_signed(&pairs);

		if (!change && end)
			break;
		value += (uint32_t)change;
		end += cursor_varint(&pairs) * table->module.instruction_size;
		if (pairs.failed)
			break;
		if (pc < end)
			return (int32_t)value;
	}
	return NO_VALUE;
}

static struct source_frame frame_at(const struct function *function, struct bytes name, uint64_t pc)
{
	const struct bytes *parts = function->table->parts;
	int32_t file = value_at(function, word_of(function->record, FUNC_FILE_TABLE), pc);
	int32_t line = value_at(function, word_of(function->record, FUNC_LINE_TABLE), pc);
	uint64_t index = (uint64_t)word_of(function->record, FUNC_UNIT) + (uint32_t)file;

	if (file < 0 || line < 0 || index >= parts[GO_UNITS].size / 4)
		return (struct source_frame){ name };
	return (struct source_frame){ name,
				      string_at(parts[GO_FILES], word_of(parts[GO_UNITS], index)),
				      (uint32_t)line };
}

/* After the fixed part come the offsets of the tables by pc, and then those of the other data. */
static uint32_t pcdata_of(const struct function *function, uint32_t index)
{
	if (index >= word_of(function->record, FUNC_PCDATA_COUNT))
		return 0;
	return word_of(function->record, function->table->module.layout->function_size / 4 + index);
}

static struct bytes inlined_calls_of(const struct function *function)
{
	uint64_t first = function->table->module.layout->function_size / 4 +
			 (uint64_t)word_of(function->record, FUNC_PCDATA_COUNT);
	uint32_t offset = last_byte_of(function, 0) > FUNCDATA_INLINED_CALLS
				  ? word_of(function->record, first + FUNCDATA_INLINED_CALLS)
				  : NO_OFFSET;

	return bytes_from(function->table->funcdata, offset, INT64_MAX);
}

struct inlined_call {
	struct bytes name; /* empty if it is unsound */
	uint64_t pc;	   /* of an instruction that has the call's own line */
};

static struct inlined_call inlined_call_at(const struct function *function, int32_t index)
{
	const struct go_layout *layout = function->table->module.layout;
	struct bytes call = bytes_from(inlined_calls_of(function),
				       (uint64_t)index * layout->call_size, INT64_MAX);
	uint64_t pc = field_at(call, layout->call_pc, 4);
	uint32_t name = (uint32_t)field_at(call, layout->call_name, 4);

	/* A call comes after the one that it is in. */
	if (call.size < layout->call_size || pc >= function->size ||
	    value_at(function, pcdata_of(function, PCDATA_INLINED_CALL), pc) >= index)
		return (struct inlined_call){ 0 };
	return (struct inlined_call){ string_at(function->table->parts[GO_NAMES], name), pc };
}

static void frames_at(const void *table, uint64_t address, source_frame_list *frames)
{
	struct function function;

	if (!find_function(table, address, &function) || !name_of(&function).size)
		return;
	uint64_t pc = address - function.entry;

	for (int32_t index;
	     (index = value_at(&function, pcdata_of(&function, PCDATA_INLINED_CALL), pc)) >= 0;) {
		struct inlined_call call = inlined_call_at(&function, index);

		if (!call.name.size || frames->count == DEEPEST_INLINING - 1) {
			vector_push(frames, (struct source_frame){ name_of(&function) });
			return;
		}
		vector_push(frames, frame_at(&function, call.name, pc));
		pc = call.pc;
	}
	vector_push(frames, frame_at(&function, name_of(&function), pc));
}

/* `size` is how far the stack pointer has moved since the function's entry. */
static struct unwind_rule rule_of_frame(const struct cpu_family *family, int32_t size)
{
	const struct locator unchanged = { .base = BASE_UNCHANGED },
			     unknown = { .base = BASE_UNKNOWN };
	int32_t word = (int32_t)family->word_size;
	uint8_t sp = (uint8_t)family->sp;
	struct unwind_rule rule = { RULE_CALL,
				    { size, .base = sp },
				    { unchanged, unchanged, unknown } };

	if (family->tracked[0] == family->pc) { /* a call pushes the return address */
		rule.cfa.offset += word;
		rule.tracked[0] = (struct locator){ size, .base = sp, .loads = true };
		if (size)
			rule.tracked[1] =
				(struct locator){ size - word, .base = sp, .loads = true };
	} else if (size) {
		rule.tracked[0] = (struct locator){ 0, .base = sp, .loads = true };
		rule.tracked[1] = (struct locator){ -word, .base = sp, .loads = true };
	}
	return rule;
}

static struct unwind_rule rule_at(const void *table, const struct cpu_family *family,
				  uint64_t address)
{
	struct function function;

	if (!find_function(table, address, &function))
		return (struct unwind_rule){ RULE_NONE };
	struct bytes name = name_of(&function);
	uint8_t flags = last_byte_of(&function, 2);
	int32_t size = value_at(&function, word_of(function.record, FUNC_SP_TABLE),
				address - function.entry);

	if (flags & FLAG_TOP_FRAME || text_is_one_of(name, ROOTS))
		return (struct unwind_rule){ RULE_ROOT };
	if (flags & FLAG_WRITES_SP && !text_equals(name, CALLBACK))
		return (struct unwind_rule){ RULE_SWITCH };
	if (size < 0 || size > INT32_MAX / 2)
		return (struct unwind_rule){ RULE_NONE };
	struct unwind_rule rule = rule_of_frame(family, size);

	if (text_is_one_of(name, INJECTED))
		rule.kind = RULE_SIGNAL;
	return rule;
}

/* A new Go may move a field and keep the magic number, so some functions are read as a test. */
static bool makes_sense(const struct pclntab *table)
{
	uint64_t count = table->module.function_count;

	if (!count || count >= table->parts[GO_FUNCTIONS].size / 8)
		return false;
	for (uint64_t i = 0; i < count; i += 1 + count / CHECKED_FUNCTIONS) {
		struct function function = function_at(table, i);

		if (table->module.text + word_of(function.record, FUNC_ENTRY) != function.entry ||
		    !name_of(&function).size ||
		    (inlined_calls_of(&function).size && !inlined_call_at(&function, 0).name.size))
			return false;
	}
	return true;
}

static void destroy(void *table)
{
	free(((struct pclntab *)table)->copy);
	free(table);
}

static void list_parts(const struct elf_file *file, int fd, file_part_list *parts)
{
	struct go_module module;

	if (!go_module_find(&module, file, fd))
		return;
	for (size_t i = 0; i < GO_PART_COUNT; i++)
		vector_push(parts, module.parts[i]);
	for (size_t i = 0; i < ARRAY_SIZE(module.clues); i++)
		vector_push(parts, module.clues[i]);
	vector_push(parts, module.funcdata);
}

static bool copy_part(int fd, struct file_part place, char **room, struct bytes *part)
{
	*part = (struct bytes){ *room, place.size };
	*room += place.size;
	return file_read_range(fd, place.offset, *room - place.size, place.size);
}

static void *read_table(struct elf_file *file, int fd, size_t limit)
{
	struct go_module module;

	if (!go_module_find(&module, file, fd))
		return NULL;
	uint64_t size = module.funcdata.size;

	for (size_t i = 0; i < GO_PART_COUNT; i++)
		if (__builtin_add_overflow(size, module.parts[i].size, &size))
			return NULL;
	if (size > limit) {
		file->problems.is_too_large = true;
		return NULL;
	}
	struct pclntab *table = xcalloc(1, sizeof(*table));
	char *room = table->copy = xreallocarray(NULL, size, 1);
	bool is_whole = copy_part(fd, module.funcdata, &room, &table->funcdata);

	table->module = module;
	for (size_t i = 0; i < GO_PART_COUNT; i++)
		is_whole &= copy_part(fd, module.parts[i], &room, &table->parts[i]);
	if (!is_whole || !makes_sense(table)) {
		destroy(table);
		return NULL;
	}
	file->bytes_held += size;
	return table;
}

const struct code_table_format go_pclntab = {
	.frame_kind = FRAME_GO,
	.is_in = go_module_is_in,
	.list_parts = list_parts,
	.read = read_table,
	.destroy = destroy,
	.frames_at = frames_at,
	.rule_at = rule_at,
};
