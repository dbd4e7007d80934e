/* Puts a made-up runtime, which runs in this very process, through the code that all share. */
#include "support/support.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/bytes.h"
#include "base/io/file.h"
#include "capture/sampling/runtime_reader.h"
#include "perf/profiler.h"
#include "symbols/proc.h"

struct toy_frame {
	char function[8];
	uint32_t line;
	const struct toy_frame *caller;
};

static const struct toy_frame outer = { "outer", 0 }, inner = { "inner", 7, &outer };

static struct toy_vm {
	int version;
	const struct toy_frame *current;
} vm;

/* The interpreter's native functions. Their bodies differ, lest the compiler merge them. */
static int toy_add(void)
{
	return 1;
}
static int toy_loop(void)
{
	return 2;
}
static int toy_start(void)
{
	return 3;
}

static int recognitions;

static enum runtime_match toy_recognise(struct runtime_target *target, struct bytes maps,
					struct runtime_version *version)
{
	struct toy_vm copy;

	recognitions++;
	if (!remote_memory_read(&target->memory, (uint64_t)&vm, &copy, sizeof(copy)) ||
	    !copy.version)
		return RUNTIME_ABSENT;
	*version = (struct runtime_version){ "0.9" };
	*(uint64_t *)target->process = (uint64_t)&vm.current;
	return copy.version == 1 ? RUNTIME_FOUND : RUNTIME_UNKNOWN_VERSION;
}

static enum runtime_reading toy_read_stack(struct runtime_target *target, struct buffer *frames)
{
	struct toy_frame frame;

	for (uint64_t at = remote_memory_word(&target->memory, *(uint64_t *)target->process); at;
	     at = (uint64_t)frame.caller) {
		if (!remote_memory_read(&target->memory, at, &frame, sizeof(frame)))
			return RUNTIME_READ_TORN;
		runtime_frame_append(frames,
				     (struct runtime_frame){ bytes_of(frame.function),
							     bytes_of("a.toy"), frame.line });
	}
	return frames->size ? RUNTIME_READ_WHOLE : RUNTIME_READ_NO_FRAMES;
}

/* It has no line in runtimes.def, so it borrows the kind of frame, and the gaps, of the last. */
#define FRAME_TOY (FRAME_KIND_END - 1)

static const struct runtime toy_runtime = {
	.frame_kind = FRAME_TOY,
	.programs = "toy plaything",
	.own_function = "toy_loop",
	.interpreter_loop = "toy_loop",
	.process_size = sizeof(uint64_t),
	.recognise = toy_recognise,
	.read_stack = toy_read_stack,
};

static enum runtime_match is_never_ready(struct runtime_target *target, struct bytes maps,
					 struct runtime_version *version)
{
	return RUNTIME_TOO_EARLY;
}

static const struct runtime other_runtime = {
	.frame_kind = FRAME_JIT,
	.programs = "other",
	.recognise = is_never_ready,
};

/* The linker takes this in place of list.c. */
const struct runtime *const runtimes[] = { &other_runtime, &toy_runtime, NULL };

static int set_up(void **state)
{
	vm = (struct toy_vm){ 1, &inner };
	recognitions = 0;
	*state = runtime_reader_create();
	return 0;
}

static int tear_down(void **state)
{
	runtime_reader_destroy(*state);
	return 0;
}

static void map_own_code(struct profiler *profiler)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	struct maps_line line;
	uint32_t serial = 0;

	assert_true(file_read_at(AT_FDCWD, "/proc/self/maps", &text));
	for (struct bytes maps = buffer_bytes(&text); proc_maps_take(&maps, &line);) {
		if (!line.is_executable || !line.inode)
			continue;
		struct binary *binary = binary_create_mapped(line.path, ++serial);

		binary->fd = open(binary->path, O_RDONLY);
		profiler_map(profiler, getpid(),
			     (struct mapping){ line.start, line.end, line.offset, binary });
		binary_release(binary);
	}
}

/* Gives "function:line" for each frame of the one stack that the events define, from the root. */
static const char *stack_text(struct batch batch, struct buffer *text)
{
	const struct event *frames[16] = { 0 };

	for (const struct event *event = batch.events; event < batch.events + batch.count;
	     event++) {
		if (event->kind == EVENT_FRAME)
			frames[event->frame.number] = event;
		if (event->kind != EVENT_STACK ||
		    frames[event->stack.frame]->frame.kind == FRAME_THREAD)
			continue;
		const struct event *frame = frames[event->stack.frame];

		buffer_printf(text, "%s%s:%d ", frame->frame.kind == FRAME_TOY ? "toy " : "",
			      frame->text.data, (int)frame->frame.line);
	}
	return buffer_string(text);
}

static void its_frames_take_the_place_of_its_interpreter(void **state)
{
	AUTO(event_queue_deinit) struct event_queue events = { 0 };
	AUTO(buffer_deinit) struct buffer text = { 0 };
	struct profiler *profiler = profiler_create(&(struct profiler_options){ &events, "" });
	const uint64_t callchain[] = { PERF_CONTEXT_USER, (uint64_t)a64l, (uint64_t)toy_add + 1,
				       (uint64_t)toy_loop + 1, (uint64_t)toy_start + 1 };
	struct raw_sample sample = {
		getpid(), getpid(), { .callchain = { (const char *)callchain, sizeof(callchain) } }
	};
	struct event event = event_of(EVENT_SAMPLE, 0, TRACK_JOB);

	assert_true(runtime_reader_read(*state, getpid(), getpid(), NULL, &sample.runtime_stack));
	map_own_code(profiler);
	profiler_resolve(profiler, &sample, &event);
	assert_string_equal(stack_text(event_queue_take(&events), &text),
			    "toy outer:-1 toy inner:7 a64l:-1 ");
	assert_true(event.sample.is_complete);
	profiler_destroy(profiler);
}

static void a_forked_child_is_read_without_another_look(void **state)
{
	struct runtime_stack stack;
	struct runtime_frame frame = { 0 };

	assert_true(runtime_reader_read(*state, getpid(), getpid(), NULL, &stack));
	vm.current = &outer;
	pid_t child = fork();

	if (!child)
		_exit(pause());
	assert_true(child > 0);
	vm.current = NULL;
	runtime_reader_note_fork(*state, getpid(), child);
	runtime_reader_forget(*state, getpid());
	bool is_read = runtime_reader_read(*state, child, child, NULL, &stack);

	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	assert_true(is_read && runtime_frame_take(&stack.frames, &frame));
	assert_true(text_equals(frame.function, "outer"));
	assert_int_equal(recognitions, 1);
}

static void what_cannot_be_read_is_one_gap(void **state)
{
	AUTO(event_queue_deinit) struct event_queue events = { 0 };
	const struct frame_kind_info *kind = &frame_kinds[FRAME_TOY];
	struct runtime_stack stack;

	vm.current = (const void *)8;
	assert_false(runtime_reader_read(*state, getpid(), getpid(), NULL, &stack));
	vm.version = 2;
	runtime_reader_note_program(*state, getpid());
	for (int i = 0; i < 2; i++) {
		assert_false(runtime_reader_read(*state, getpid(), getpid(), NULL, &stack));
		runtime_losses_flush(runtime_reader_losses(*state, &toy_runtime), &toy_runtime, 0,
				     &events);
	}
	struct batch gaps = event_queue_take(&events);

	assert_int_equal(gaps.count, 2);
	assert_string_equal(gaps.events[0].text.data, gap_kinds[kind->version_gap].name);
	assert_true(text_contains(gaps.events[0].text, "cannot read, such as 0.9"));
	assert_string_equal(gaps.events[1].text.data, gap_kinds[kind->missed_gap].name);
	assert_true(gaps.events[0].gap.count == 1 && gaps.events[1].gap.count == 1);
}

static void a_process_with_no_runtime_is_given_up(void **state)
{
	struct runtime_stack stack;

	vm.version = 0;
	for (int i = 0; i < 100; i++)
		assert_false(runtime_reader_read(*state, getpid(), getpid(), NULL, &stack));
	assert_in_range(recognitions, 2, 99);
	assert_false(runtime_reader_has_any(*state));
}

static void programs_are_known_by_name(void **state)
{
	assert_ptr_equal(runtime_of_program(bytes_of("/bin/plaything3"), text_starts_with),
			 &toy_runtime);
	assert_ptr_equal(runtime_of_program(bytes_of("/bin/itoy"), text_contains), &toy_runtime);
	assert_null(runtime_of_program(bytes_of("/toy/itoy"), text_starts_with));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(its_frames_take_the_place_of_its_interpreter,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_forked_child_is_read_without_another_look, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(what_cannot_be_read_is_one_gap, set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_process_with_no_runtime_is_given_up, set_up,
						tear_down),
		cmocka_unit_test(programs_are_known_by_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
