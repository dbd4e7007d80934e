#include "support/node_heap.h"

/* The first four are V8's own numbers. */
static const int32_t types[] = {
	8, 0, 9, 11, 200, 201, 202, 203, 204, 205, 206, 207, 208, 209, 2066
};

enum {
	ONE_BYTE,
	TWO_BYTE,
	CONS,
	SLICED,
	MAP,
	SHARED,
	SCOPE,
	SCRIPT,
	BYTECODE,
	CODE,
	STREAM,
	BYTES,
	ARRAY,
	UNUSED,
	FUNCTION,
};

enum {
	TEXT = 0x1000,
	BASELINE = 11,
	ENTRY = 1,
	EXIT = 3,
	SCRIPT_NUMBER = 5
};

#define AT(field) (address + offsetof(struct built_node, field))
#define ROW(row) (AT(rows) + 128 * (uint64_t)(row) + 1)
#define MAP_OF(type) (AT(maps) + 16 * (uint64_t)(type) + 1)
#define STACK(word) (AT(stack) + 8 * (uint64_t)(word))
#define SET(row, type, ...) \
	memcpy(node->rows[row], (uint64_t[16]){ MAP_OF(type), __VA_ARGS__ }, sizeof(*node->rows))
#define SMI node_smi_of

static void describe(struct node_process *process)
{
	struct node_layout *layout = &process->layout;

	*process = (struct node_process){ .text_start = TEXT, .text_end = TEXT + 0x1000 };
	node_layout_init(layout, (struct node_version){ 14, 6 });
	layout->type = (__typeof__(layout->type)){
		.map = types[MAP],
		.function = types[FUNCTION],
		.shared = types[SHARED],
		.wrapper = types[UNUSED],
		.scope = types[SCOPE],
		.script = types[SCRIPT],
		.bytecode = types[BYTECODE],
		.code = types[CODE],
		.stream = types[STREAM],
		.debug_info = types[UNUSED],
		.bytes = types[BYTES],
		.trusted_bytes = types[BYTES],
	};
	layout->function_shared = 32;
	layout->shared.flags = 56;
	layout->scope.variables = 5;
	layout->kind.baseline = BASELINE;
	layout->frame = (__typeof__(layout->frame)){ ENTRY, ENTRY + 1, 24 };
	layout->last_script_id = 0;
}

static void set_string(struct built_node *node, uint64_t address, int row, const char *text)
{
	SET(row, ONE_BYTE, SMI((int64_t)strlen(text)));
	memcpy(&node->rows[row][2], text, strlen(text));
}

static void build_functions(struct built_node *node, uint64_t address)
{
	static const char *const names[] = { "main", "hot", "inlined" };

	set_string(node, address, ROW_SOURCE, "1\n2\n3.js");
	SET(ROW_FILE, CONS, SMI(4), ROW(ROW_FILE_START), ROW(ROW_FILE_END));
	SET(ROW_FILE_START, TWO_BYTE, SMI(1), 'a');
	SET(ROW_FILE_END, SLICED, SMI(3), ROW(ROW_SOURCE), SMI(5));
	SET(ROW_SCRIPT, SCRIPT, ROW(ROW_SOURCE), ROW(ROW_FILE), [8] = SMI(SCRIPT_NUMBER));
	for (int64_t i = 0; i < 3; i++) {
		set_string(node, address, ROW_NAME + (int)i, names[i]);
		SET(ROW_SCOPE + i, SCOPE, 1 << 12, [4] = SMI(2 * i), [6] = ROW(ROW_NAME + i));
		SET(ROW_SHARED + i, SHARED, ROW(ROW_BYTECODE), [3] = ROW(ROW_SCOPE + i),
		    [5] = ROW(ROW_SCRIPT), [7] = SMI(i));
	}
	SET(ROW_BYTECODE, BYTECODE, 0);
	SET(ROW_CLOSURE, FUNCTION, [4] = ROW(ROW_SHARED));
	node->rows[ROW_ISOLATE][0] = SMI(SCRIPT_NUMBER);
}

static void build_code(struct built_node *node, uint64_t address)
{
	/* From offset 8, the position is in inlining 0. */
	static const uint8_t positions[] = { 8 << 2, 0x80, 0x80, 0x80, 0x80, 0x10 };

	node->rows[ROW_PAGE][0] = 1;
	node->rows[ROW_PAGE][1] = address;
	SET(ROW_STREAM, STREAM, ROW(ROW_CODE));
	SET(ROW_CODE, CODE, ROW(ROW_DEOPT), ROW(ROW_POSITIONS), [5] = ROW(ROW_STREAM) + 31,
	    SMI(BASELINE + 2), 64);
	SET(ROW_DEOPT, ARRAY, SMI(10), [5] = ROW(ROW_LITERALS), [8] = SMI(1), ROW(ROW_SHARED + 1),
	    ROW(ROW_INLININGS), SMI(48));
	SET(ROW_LITERALS, ARRAY, SMI(1), ROW(ROW_SHARED + 2) | 2);
	SET(ROW_INLININGS, BYTES, SMI(16));
	SET(ROW_POSITIONS, BYTES, SMI(sizeof(positions)));
	memcpy(&node->rows[ROW_POSITIONS][2], positions, sizeof(positions));
}

static void build_stack(struct built_node *node, uint64_t address)
{
	uint64_t *exit = node->stack + NODE_EXIT_FP, *hot = node->stack + NODE_HOT_FP;
	uint64_t *outer = node->stack + NODE_MAIN_FP, *entry = node->stack + NODE_ENTRY_FP;

	exit[-2] = STACK(NODE_EXIT_FP - 2);
	exit[-1] = (uint64_t)EXIT * 2;
	exit[0] = STACK(NODE_HOT_FP);
	exit[1] = ROW(ROW_STREAM) + 31 + 16;
	/* The closure of optimised code is not needed, so this is none. */
	hot[-2] = hot[-1] = ROW(ROW_SCRIPT);
	hot[0] = STACK(NODE_MAIN_FP);
	outer[-4] = ROW(ROW_BYTECODE);
	outer[-2] = outer[-1] = ROW(ROW_CLOSURE);
	outer[0] = STACK(NODE_ENTRY_FP);
	entry[-1] = (uint64_t)ENTRY * 2;
	entry[0] = STACK(NODE_ENTRY_FP + 2);
	hot[1] = outer[1] = entry[1] = node->pc = TEXT + 16;
	node->fp = STACK(NODE_EXIT_FP);
	node->root = ROW(ROW_ISOLATE) - 1 + 128;
}

void node_build(struct built_node *node, uint64_t address, struct node_process *process)
{
	memset(node, 0, sizeof(*node));
	describe(process);
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		node->maps[i][0] = MAP_OF(MAP);
		node->maps[i][1] = SMI(types[i]);
	}
	build_functions(node, address);
	build_code(node, address);
	build_stack(node, address);
}

struct unwinding node_sample_of(const struct built_node *node, uint64_t address)
{
	struct unwinding sample = { &cpu_x86_64,
				    { .known = UINT64_MAX },
				    { (const char *)node->stack, sizeof(node->stack) },
				    AT(stack) };

	sample.registers.values[cpu_x86_64.sp] = AT(stack);
	sample.registers.values[cpu_x86_64.fp] = node->fp;
	sample.registers.values[cpu_x86_64.pc] = node->pc;
	sample.registers.values[13] = node->root;
	return sample;
}

struct runtime_target node_target_of(struct node_process *process, pid_t pid)
{
	return (struct runtime_target){
		.memory.tid = pid,
		.cache = xcalloc(1, node_runtime.cache_size),
		.process = process,
		.thread = xcalloc(1, node_runtime.thread_size),
	};
}

void node_target_deinit(struct runtime_target *target)
{
	node_runtime.cache_deinit(target->cache);
	free(target->cache);
	free(target->thread);
}
