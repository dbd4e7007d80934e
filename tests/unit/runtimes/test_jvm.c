#include "support/support.h"

#include "runtimes/jvm/method.h"
#include "support/jvm_heap.h"

#define MAIN "a.Main.main:11 "
#define INLINED "a.Main.inner:30 a.Main.outer:21 " MAIN

struct fixture {
	struct jvm_heap heap;
	struct jvm_subject subject;
	struct buffer text;
};

static void build(struct fixture *fixture, uint32_t version)
{
	jvm_heap_build(&fixture->heap, (uint64_t)&fixture->heap, version, &fixture->subject);
}

static void fixture_init(struct fixture *fixture, uint32_t version)
{
	fixture->text = (struct buffer){ 0 };
	jvm_subject_init(&fixture->subject, getpid());
	build(fixture, version);
}

static void fixture_deinit(struct fixture *fixture)
{
	jvm_subject_deinit(&fixture->subject);
	buffer_deinit(&fixture->text);
}

static const char *stack_of(struct fixture *fixture)
{
	AUTO(buffer_deinit) struct buffer out = { 0 };
	enum runtime_reading reading = jvm_runtime.read_stack(&fixture->subject.target, &out);
	struct bytes frames = buffer_bytes(&out);

	fixture->text.size = 0;
	for (struct runtime_frame frame; runtime_frame_take(&frames, &frame);)
		buffer_printf(&fixture->text, "%.*s:%u ", BYTES(frame.function), frame.line);
	buffer_append_string(&fixture->text, reading == RUNTIME_READ_WHOLE ? "" : "?");
	return buffer_string(&fixture->text);
}

static void move_to(struct fixture *fixture, int offset, int sp, int fp)
{
	uint64_t *registers = fixture->subject.sample.registers.values;

	registers[cpu_x86_64.pc] = (uint64_t)&fixture->heap.block.nmethod.code[offset];
	registers[cpu_x86_64.sp] = (uint64_t)&fixture->heap.stack[sp];
	registers[cpu_x86_64.fp] = (uint64_t)&fixture->heap.stack[fp];
}

static void a_compiled_frame_is_left_however_much_of_it_exists(void **state)
{
	for (uint32_t version = 17; version <= 25; version += 8) {
		AUTO(fixture_deinit) struct fixture fixture;

		fixture_init(&fixture, version);
		assert_string_equal(stack_of(&fixture), INLINED);
		move_to(&fixture, HEAP_BODY, HEAP_COMPILED_SP, 0);
		assert_string_equal(stack_of(&fixture), INLINED);
		move_to(&fixture, HEAP_ENTRY, HEAP_COMPILED_RETURN, HEAP_MAIN_FP);
		assert_string_equal(stack_of(&fixture), "a.Main.outer:0 " MAIN);
		move_to(&fixture, HEAP_AFTER_PUSH, HEAP_COMPILED_RETURN - 1, HEAP_MAIN_FP);
		assert_string_equal(stack_of(&fixture), "a.Main.outer:0 " MAIN);
		move_to(&fixture, HEAP_POP, HEAP_COMPILED_RETURN - 1, 0);
		assert_string_equal(stack_of(&fixture), "a.Main.outer:0 " MAIN);
	}
}

static void the_end_of_a_loop_goes_by_its_poll(void **state)
{
	static const uint8_t tail[] = { 0x41, 0x85, 0x02, 0x48, 0x3b, 0xf2, 0x7c, 0xf0 };
	AUTO(fixture_deinit) struct fixture fixture;

	fixture_init(&fixture, 17);
	memcpy(&fixture.heap.block.nmethod.code[HEAP_RETURN], tail, sizeof(tail));
	move_to(&fixture, HEAP_RETURN + 3, HEAP_COMPILED_SP, 0);
	assert_string_equal(stack_of(&fixture), INLINED);
	move_to(&fixture, HEAP_RETURN + sizeof(tail), HEAP_COMPILED_SP, 0);
	assert_string_equal(stack_of(&fixture), "a.Main.outer:0 " MAIN);
}

static void a_blocked_thread_is_read_from_its_anchor(void **state)
{
	AUTO(fixture_deinit) struct fixture fixture;

	fixture_init(&fixture, 17);
	fixture.subject.sample.registers.known &= ~(UINT64_C(1) << cpu_x86_64.fp);
	assert_string_equal(stack_of(&fixture), INLINED);
}

static void a_deoptimised_frame_is_where_it_would_have_returned(void **state)
{
	AUTO(fixture_deinit) struct fixture fixture;
	uint64_t code = (uint64_t)fixture.heap.block.nmethod.code;

	fixture_init(&fixture, 17);
	fixture.heap.stack[HEAP_COMPILED_SP - 1] = code + 55;
	fixture.heap.stack[HEAP_COMPILED_SP] = code + HEAP_RETURN;
	assert_string_equal(stack_of(&fixture), INLINED);
}

static void what_takes_the_place_of_unloaded_code_gets_its_own_name(void **state)
{
	AUTO(fixture_deinit) struct fixture fixture;
	struct heap_nmethod *nmethod = &fixture.heap.block.nmethod;

	fixture_init(&fixture, 25);
	assert_string_equal(stack_of(&fixture), INLINED);
	fixture.heap.class_name.body[0] = 'b';
	assert_string_equal(stack_of(&fixture), "b.Main.inner:30 b.Main.outer:21 b.Main.main:11 ");
	nmethod->compile_id++;
	nmethod->metadata[1] = nmethod->method;
	assert_string_equal(stack_of(&fixture), "b.Main.outer:20 b.Main.outer:21 b.Main.main:11 ");
	fixture.heap.block.is_used = 0;
	assert_string_equal(stack_of(&fixture), "?");
}

static void damaged_memory_is_survived(void **state)
{
	AUTO(fixture_deinit) struct fixture fixture;
	uint8_t *bytes = (uint8_t *)&fixture.heap;
	int unchanged = 0;

	fixture_init(&fixture, 25);
	for (size_t i = 0; i < sizeof(fixture.heap); i++) {
		build(&fixture, 25);
		fixture.subject.target.serial++;
		bytes[i] ^= 0x18;
		unchanged += !strcmp(stack_of(&fixture), INLINED);
	}
	assert_in_range(unchanged, 1, sizeof(fixture.heap) - 100);
}

static void class_names_lose_what_varies_between_runs(void **state)
{
	static const char *const cases[][2] = {
		{ "a/b/C$D", "a.b.C$D" },
		{ "a/C$$Lambda$12", "a.C$$Lambda" },
		{ "a/C$$Lambda$1+0x00007f0000001000", "a.C$$Lambda" },
		{ "java/lang/invoke/LambdaForm$MH+0x800000001", "java.lang.invoke.LambdaForm$MH" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(buffer_deinit) struct buffer out = { 0 };

		jvm_class_name_append(&out, bytes_of(cases[i][0]));
		assert_string_equal(buffer_string(&out), cases[i][1]);
	}
}

static void long_numbers_are_unpacked_as_each_version_packs_them(void **state)
{
	struct cursor older = cursor_over(bytes_of("\xc8\xc1\x02")), newer = older;

	assert_int_equal(jvm_take_number(&older, 17), 200 + 193 * 64 + 2 * 4096);
	assert_int_equal(jvm_take_number(&newer, 21), 199 + 192 * 64 + 1 * 4096);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_compiled_frame_is_left_however_much_of_it_exists),
		cmocka_unit_test(the_end_of_a_loop_goes_by_its_poll),
		cmocka_unit_test(a_blocked_thread_is_read_from_its_anchor),
		cmocka_unit_test(a_deoptimised_frame_is_where_it_would_have_returned),
		cmocka_unit_test(what_takes_the_place_of_unloaded_code_gets_its_own_name),
		cmocka_unit_test(damaged_memory_is_survived),
		cmocka_unit_test(class_names_lose_what_varies_between_runs),
		cmocka_unit_test(long_numbers_are_unpacked_as_each_version_packs_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
