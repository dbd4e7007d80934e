#include "support/support.h"

#include <unistd.h>

#include "runtimes/node/checks.h"
#include "support/node_heap.h"

#define WHOLE "inlined a.js:3, hot a.js:2, main a.js:1"

struct fixture {
	struct built_node *node;
	struct node_process process;
	struct runtime_target target;
	struct buffer text;
};

static void fixture_init(struct fixture *fixture)
{
	*fixture = (struct fixture){ memset(aligned_alloc(NODE_PAGE, NODE_PAGE), 0, NODE_PAGE) };
	node_build(fixture->node, (uint64_t)fixture->node, &fixture->process);
	fixture->target = node_target_of(&fixture->process, getpid());
}

static void fixture_deinit(struct fixture *fixture)
{
	node_target_deinit(&fixture->target);
	buffer_deinit(&fixture->text);
	free(fixture->node);
}

static uint64_t pointer_to(const struct fixture *fixture, int row)
{
	return (uint64_t)fixture->node->rows[row] + 1;
}

static const char *read_stack(struct fixture *fixture)
{
	static const char *const endings[] = {
		[RUNTIME_READ_WHOLE] = "",
		[RUNTIME_READ_TOO_DEEP] = "...",
		[RUNTIME_READ_NO_FRAMES] = "none",
		[RUNTIME_READ_TORN] = "torn",
	};
	struct unwinding sample = node_sample_of(fixture->node, (uint64_t)fixture->node);
	AUTO(buffer_deinit) struct buffer frames = { 0 };
	struct buffer *text = &fixture->text;

	fixture->target.sample = &sample;
	fixture->target.memory.pieces_read = 0;
	enum runtime_reading reading = node_runtime.read_stack(&fixture->target, &frames);
	struct bytes rest = reading == RUNTIME_READ_TORN ? bytes_of("") : buffer_bytes(&frames);

	text->size = 0;
	for (struct runtime_frame frame; runtime_frame_take(&rest, &frame);)
		buffer_printf(text, "%s%.*s %.*s:%u", text->size ? ", " : "", BYTES(frame.function),
			      BYTES(frame.file), frame.line);
	buffer_append_string(text, endings[reading]);
	fixture->target.sample = NULL;
	return buffer_string(text);
}

static void frames_are_named_with_what_was_inlined(void **state)
{
	AUTO(fixture_deinit) struct fixture fixture;

	fixture_init(&fixture);
	assert_string_equal(read_stack(&fixture), WHOLE);
	fixture.node->stack[NODE_EXIT_FP + 1] -= 8;
	assert_string_equal(read_stack(&fixture), "hot a.js:2, main a.js:1");
	/* The exits for deoptimisation come after every position. */
	fixture.node->stack[NODE_EXIT_FP + 1] += 48;
	assert_string_equal(read_stack(&fixture), "hot a.js:2, main a.js:1");
}

static void a_lost_frame_pointer_is_found_and_a_broken_chain_is_not_whole(void **state)
{
	AUTO(fixture_deinit) struct fixture fixture;

	fixture_init(&fixture);
	fixture.node->fp = 42;
	assert_string_equal(read_stack(&fixture), WHOLE);
	fixture.node->stack[NODE_MAIN_FP] = (uint64_t)&fixture.node->stack[NODE_HOT_FP];
	assert_string_equal(read_stack(&fixture), "none");
	fixture.node->fp = (uint64_t)&fixture.node->stack[NODE_EXIT_FP];
	assert_string_equal(read_stack(&fixture), WHOLE "...");
}

static void code_in_its_prologue_is_called_by_the_frame(void **state)
{
	AUTO(fixture_deinit) struct fixture fixture;

	fixture_init(&fixture);
	fixture.node->pc = fixture.node->stack[NODE_EXIT_FP + 1] - 16;
	fixture.node->fp = (uint64_t)&fixture.node->stack[NODE_MAIN_FP];
	assert_string_equal(read_stack(&fixture), "hot a.js:2, main a.js:1");
}

static void a_closure_is_followed_but_another_in_its_place_is_not_believed(void **state)
{
	AUTO(fixture_deinit) struct fixture fixture;

	fixture_init(&fixture);
	uint64_t *old = fixture.node->rows[ROW_CLOSURE], *moved = (uint64_t *)(fixture.node + 1);
	uint64_t *other_bytecode = moved + 16;

	memcpy(moved, old, sizeof(*fixture.node->rows));
	old[0] = (uint64_t)moved;
	assert_string_equal(read_stack(&fixture), WHOLE);
	other_bytecode[0] = fixture.node->rows[ROW_BYTECODE][0];
	fixture.node->rows[ROW_SHARED + 1][1] = (uint64_t)other_bytecode + 1;
	moved[4] = pointer_to(&fixture, ROW_SHARED + 1);
	assert_string_equal(read_stack(&fixture), "torn");
}

static void a_new_script_at_all_the_same_addresses_has_its_own_names(void **state)
{
	AUTO(fixture_deinit) struct fixture fixture;

	fixture_init(&fixture);
	struct built_node *node = fixture.node;
	uint64_t exit_fp = node->fp;

	/* A sample in the interpreter shows where the isolate is. */
	node->fp = (uint64_t)&node->stack[NODE_MAIN_FP];
	assert_string_equal(read_stack(&fixture), "main a.js:1");
	node->fp = exit_fp;
	assert_string_equal(read_stack(&fixture), WHOLE);
	assert_string_equal(read_stack(&fixture), WHOLE);
	assert_in_range(fixture.target.memory.pieces_read, 1, 3);

	node->rows[ROW_ISOLATE][0] = node->rows[ROW_SCRIPT][8] += node_smi_of(1);
	node->rows[ROW_DEOPT][8] += node_smi_of(1);
	node->rows[ROW_FILE_START][2] = 0xe9;
	memcpy(&node->rows[ROW_NAME + 1][2], "new", 3);
	assert_string_equal(read_stack(&fixture), "inlined é.js:3, new é.js:2, main é.js:1");
}

static void a_function_that_is_compiled_again_in_its_place_is_read_again(void **state)
{
	AUTO(fixture_deinit) struct fixture fixture;

	fixture_init(&fixture);
	struct built_node *node = fixture.node;
	uint64_t exit_fp = node->fp;

	node->fp = (uint64_t)&node->stack[NODE_MAIN_FP];
	assert_string_equal(read_stack(&fixture), "main a.js:1");
	node->fp = exit_fp;
	assert_string_equal(read_stack(&fixture), WHOLE);
	node->rows[ROW_DEOPT][8] += node_smi_of(1);
	node->rows[ROW_INLININGS][3] = UINT32_MAX; /* the function itself */
	assert_string_equal(read_stack(&fixture), "hot a.js:2, hot a.js:2, main a.js:1");
}

static void code_with_no_positions_is_placed_by_its_checks(void **state)
{
	enum {
		FIRST_EXIT = 400,
		LOOP = 128
	};
	static const struct {
		int at, inlining;
	} checks[] = { { 10, -1 },	 { 40, 0 },  { LOOP + 10, 0 },
		       { LOOP + 60, 0 }, { 260, 1 }, { 380, 1 } };
	static const struct {
		int offset, before, after;
	} cases[] = { { 2, -1, -1 },	   { 30, -1, 0 }, { 46, 0, 0 },	  { 100, 0, 0 },
		      { LOOP + 70, 0, 0 }, { 240, 0, 1 }, { 280, 1, -1 }, { 320, -1, 1 } };
	static uint8_t text[FIRST_EXIT], records[ARRAY_SIZE(checks)][21];
	struct node_checked_code code = { (uint64_t)text, FIRST_EXIT, (uint64_t)records,
					  sizeof(records) };
	struct remote_memory memory = { getpid() };
	struct node_process process = { 0 };
	AUTO(node_heap_deinit) struct node_heap heap = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		int32_t distance = FIRST_EXIT + 4 * (int)i - checks[i].at - 6;
		uint32_t inlining = __builtin_bswap32((uint32_t)checks[i].inlining);
		uint8_t *record = records[ARRAY_SIZE(checks) - 1 - i];

		memcpy(text + checks[i].at, (uint8_t[]){ 0x0f, 0x85 }, 2);
		memcpy(text + checks[i].at + 2, &distance, 4);
		record[3] = (uint8_t)i;
		memcpy(record + 9, &inlining, 4);
	}
	memcpy(text + LOOP + 80, (uint8_t[]){ 0xeb, (uint8_t)-82 }, 2);
	memcpy(text + 300, (uint8_t[]){ 0x48, 0x8b, 0xe5, 0x5d }, 4);
	node_heap_begin(&heap, &memory, &process, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct node_neighbours near = node_checks_around(&heap, code, cases[i].offset);

		assert_int_equal(near.before, cases[i].before);
		assert_int_equal(near.after, cases[i].after);
	}
	code.relocations_size = 20;
	assert_int_equal(node_checks_around(&heap, code, 100).before, NODE_OUTERMOST);
}

static void a_name_that_may_hold_a_secret_is_shortened(void **state)
{
	static const char *const cases[][2] = {
		{ "data:text/javascript,key=1", "main data::1" },
		{ "file:///a/b.mjs?key=1", "main /a/b.mjs:1" },
		{ "https://example.org/b#key", "main https://example.org/b:1" },
		{ "/what?/b.js", "main /what?/b.js:1" },
		{ "", "main (long name):1" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(fixture_deinit) struct fixture fixture;

		fixture_init(&fixture);
		uint64_t *name = fixture.node->rows[ROW_FILE];

		fixture.node->fp = (uint64_t)&fixture.node->stack[NODE_MAIN_FP];
		name[0] = fixture.node->rows[ROW_SOURCE][0];
		name[1] = node_smi_of((int64_t)strlen(cases[i][0]) ?: 5000);
		memcpy(name + 2, cases[i][0], strlen(cases[i][0]));
		assert_string_equal(read_stack(&fixture), cases[i][1]);
	}
}

static void cycles_end(void **state)
{
	AUTO(fixture_deinit) struct fixture strings, inlinings;

	fixture_init(&strings);
	fixture_init(&inlinings);
	strings.node->rows[ROW_FILE][2] = pointer_to(&strings, ROW_FILE);
	assert_string_equal(read_stack(&strings), "torn");
	inlinings.node->rows[ROW_INLININGS][2] = UINT64_C(1) << 31;
	assert_string_equal(read_stack(&inlinings), "torn");
}

static void only_listed_versions_are_known(void **state)
{
	struct node_layout layout;

	assert_true(node_layout_init(&layout, (struct node_version){ 11, 3 }));
	assert_false(node_layout_init(&layout, (struct node_version){ 11, 8 }));
	assert_false(node_layout_init(&layout, (struct node_version){ 15, 6 }));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(frames_are_named_with_what_was_inlined),
		cmocka_unit_test(code_with_no_positions_is_placed_by_its_checks),
		cmocka_unit_test(a_function_that_is_compiled_again_in_its_place_is_read_again),
		cmocka_unit_test(a_lost_frame_pointer_is_found_and_a_broken_chain_is_not_whole),
		cmocka_unit_test(code_in_its_prologue_is_called_by_the_frame),
		cmocka_unit_test(a_closure_is_followed_but_another_in_its_place_is_not_believed),
		cmocka_unit_test(a_new_script_at_all_the_same_addresses_has_its_own_names),
		cmocka_unit_test(a_name_that_may_hold_a_secret_is_shortened),
		cmocka_unit_test(cycles_end),
		cmocka_unit_test(only_listed_versions_are_known),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
