#include "support/support.h"

#include "base/bytes.h"
#include "runtimes/python/decode.h"
#include "support/python_heap.h"

static void each_kind_of_location_gives_its_line(void **state)
{
	static const char table[] = {
		'\x81', 0x7f,		       /* two instructions, same line */
		'\xe0', 1,    2,	       /* on by 2 */
		'\xf8',			       /* nowhere */
		'\xe8', 0x48, 3,	       /* on by 100, with no columns */
		'\xf7', 7,    0, 0x41, 1, 0x7, /* eight instructions, back by 3 */
	};
	static const uint32_t lines[] = { 10, 10, 10, 12, 0, 112, 109 };
	struct bytes bytes = { table, sizeof(table) };

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		assert_int_equal(python_line_at(bytes, 10, (int64_t)i - 1), lines[i]);
	assert_int_equal(python_line_at(bytes, 10, 12), 109);
	assert_int_equal(python_line_at(bytes, 10, 13), 0);
	assert_int_equal(python_line_at((struct bytes){ table, 8 }, 10, 4), 0);
}

static void what_is_no_character_is_replaced(void **state)
{
	static const uint32_t characters[] = { 'a', 0xe9, 0x1f40d, 0, 0xd800, 0x110000, 0xdcff };
	AUTO(buffer_deinit) struct buffer out = { 0 };

	python_append_text(&out, (struct bytes){ (const char *)characters, sizeof(characters) }, 4);
	assert_string_equal(buffer_string(&out), "a\u00e9\U0001f40d\ufffd\ufffd\ufffd\xff");
}

static void only_released_versions_with_sane_offsets_are_known(void **state)
{
	uint64_t words[PYTHON_DEBUG_OFFSETS_SIZE / 8];
	struct bytes runtime = { (const char *)words, sizeof(words) };
	struct python_layout layout;

	memset(words, 0x7f, sizeof(words));
	memcpy(words, "xdebugpy", sizeof(*words));
	assert_true(python_layout_init(&layout, 0x030c01f0, runtime));
	assert_false(python_layout_init(&layout, 0x030c00a1, runtime));
	assert_false(python_layout_init(&layout, 0x030d00f0, runtime));
	assert_false(python_layout_init(&layout, 0x031000f0, runtime));
	assert_false(python_layout_init(&layout, 0x040b00f0, runtime));
}

static void damage(struct python_heap *heap, uint64_t *seed)
{
	uint64_t *word;

	/* Mostly a word that is in use. */
	do
		word = &heap->rows[random_below(seed, HEAP_ROW_COUNT)]
				  [random_below(seed, HEAP_ROW_WORDS)];
	while (!*word && random_below(seed, 20));
	uint64_t values[] = { 0, UINT64_MAX,
			      (uint64_t)heap->rows[random_below(seed, HEAP_ROW_COUNT)],
			      *word ^ UINT64_C(1) << random_below(seed, 64) };

	*word = values[random_below(seed, ARRAY_SIZE(values))];
}

static void damaged_memory_is_survived_and_poisons_no_cache(void **state)
{
	AUTO_FREE struct python_heap *heap = xcalloc(1, sizeof(*heap));
	struct python_process process = { .address = (uint64_t)heap };
	AUTO(python_target_deinit)
	struct runtime_target target = python_target_of(&process, getpid());
	AUTO(buffer_deinit) struct buffer out = { 0 };
	struct runtime_frame frame;
	uint64_t seed = 1;

	assert_true(python_layout_init(&process.layout, 0x030c00f0, bytes_of("")));
	for (int trial = 0; trial < 1000; trial++) {
		python_heap_build(heap, (uint64_t)heap, &process.layout);
		out.size = 0;
		assert_int_equal(python_runtime.read_stack(&target, &out), RUNTIME_READ_WHOLE);
		struct bytes frames = buffer_bytes(&out);

		assert_true(runtime_frame_take(&frames, &frame) && !frames.size);
		/* A line table is not compared again, so the line may be that of the last trial. */
		assert_true(text_equals(frame.function, "f") && text_equals(frame.file, "f"));
		for (int64_t count = 1 + random_below(&seed, 3); count--;)
			damage(heap, &seed);
		out.size = 0;
		python_runtime.read_stack(&target, &out);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_kind_of_location_gives_its_line),
		cmocka_unit_test(what_is_no_character_is_replaced),
		cmocka_unit_test(only_released_versions_with_sane_offsets_are_known),
		cmocka_unit_test(damaged_memory_is_survived_and_poisons_no_cache),

	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
