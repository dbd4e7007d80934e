#include "perf/profiler.h"

#include <linux/perf_event.h>
#include <stdio.h>

#include "base/cursor.h"
#include "base/units.h"
#include "perf/frame_list.h"
#include "perf/threads.h"
#include "symbols/kallsyms.h"

/* For each part of a binary. A recorder has to stay small; a report may be patient. */
#define LIVE_READ_LIMIT (40 * MIB)
#define FILE_READ_LIMIT (1024 * MIB)
/* A recorder spends on debug information what its samples earn, and may save up only so much. */
#define MOST_LIVE_CREDIT (20 * MILLISECOND)
#define CREDIT_PERCENT_OF_JOB 1
#define CREDIT_PERCENT_OF_THREAD 10
#define USUAL_PERIOD (5 * MILLISECOND)
#define DEEPEST_STACK 4096

struct profiler {
	bool is_live;
	const struct cpu_family *families[2]; /* of 64 and 32 bits */
	struct stack_table stack_table;
	struct frame_cache frame_cache;
	struct perf_threads threads;

	struct address_space *kernel;
	struct mapping any_kernel; /* for addresses that no mapping has */
	bool has_kernel_symbols;   /* or has tried to read them */

	/* Of the sample in hand. */
	struct runtime_stack runtime_stack;
	struct frame_list list;
};

struct profiler *profiler_create(const struct profiler_options *options)
{
	struct profiler *profiler = xcalloc(1, sizeof(*profiler));

	profiler->is_live = options->is_live;
	profiler->families[0] = cpu_family_named(options->machine, false);
	profiler->families[1] = cpu_family_named(options->machine, true);
	profiler->stack_table.out = options->out;
	profiler->list.stack_table = &profiler->stack_table;
	profiler->frame_cache = (struct frame_cache){
		.stack_table = &profiler->stack_table,
		.symbolizer.search = options->search,
		.symbolizer.read_limit = options->is_live ? LIVE_READ_LIMIT : FILE_READ_LIMIT,
		.symbolizer.credit_ns = options->is_live ? MOST_LIVE_CREDIT : PATIENT_CREDIT,
	};
	profiler->threads.forgets_ended = options->is_live;
	profiler->any_kernel.binary =
		binary_create(BINARY_KERNEL, bytes_of(KERNEL_NAME), UINT32_MAX);
	return profiler;
}

void profiler_destroy(struct profiler *profiler)
{
	if (!profiler)
		return;
	stack_table_deinit(&profiler->stack_table);
	frame_cache_deinit(&profiler->frame_cache);
	perf_threads_deinit(&profiler->threads);
	address_space_release(profiler->kernel);
	binary_release(profiler->any_kernel.binary);
	frame_list_deinit(&profiler->list);
	free(profiler);
}

void profiler_set_kernel_symbols(struct profiler *profiler, struct symbol_table table,
				 uint64_t shift)
{
	symbol_table_deinit(&profiler->frame_cache.kernel_symbols);
	profiler->has_kernel_symbols = true;
	profiler->frame_cache.kernel_symbols = table;
	profiler->frame_cache.kernel_shift = shift;
}

void profiler_follow(struct profiler *profiler, const struct perf_record *record)
{
	perf_threads_follow(&profiler->threads, record);
}

void profiler_finish(struct profiler *profiler)
{
	vector_for_each(thread, &profiler->threads.all)
		if ((*thread)->jit)
			jit_frames_finish((*thread)->jit, false);
}

void profiler_map(struct profiler *profiler, int32_t pid, struct mapping mapping)
{
	if (mapping.binary->kind == BINARY_KERNEL)
		address_space_map(&profiler->kernel, mapping);
	else
		perf_threads_map(&profiler->threads, pid, mapping);
}

static void push_cached(struct profiler *profiler, const struct cached_frame *cached)
{
	const struct native_frame *frames = frame_cache_frames(&profiler->frame_cache, cached);

	for (size_t i = 0; i < cached->count; i++)
		vector_push(&profiler->list.frames, frames[i]);
}

/* They are read only now: it takes a tenth of a second, and most users never sample the kernel. */
static void read_own_kernel_symbols(struct profiler *profiler)
{
	struct kallsyms kallsyms = { 0 };
	struct error *error = kallsyms_read(KALLSYMS_PATH, &kallsyms);

	if (error) {
		event_queue_add_gap_as(profiler->stack_table.out, profiler->stack_table.time,
				       GAP_KERNEL_SYMBOLS, 1, "the kernel's functions: %s",
				       error->message);
	}
	error_destroy(error);
	profiler_set_kernel_symbols(profiler, kallsyms.table, 0);
}

static void push_kernel(struct profiler *profiler, uint64_t address)
{
	const struct mapping *mapping = address_space_find(profiler->kernel, address);

	if (profiler->is_live && !profiler->has_kernel_symbols)
		read_own_kernel_symbols(profiler);
	const struct cached_frame *cached = frame_cache_find(
		&profiler->frame_cache, mapping ?: &profiler->any_kernel, address, NULL);

	push_cached(profiler, cached);
}

static void push_jit(struct profiler *profiler, struct perf_thread *process, uint64_t address)
{
	if (!process->jit) {
		process->jit = xcalloc(1, sizeof(*process->jit));
		*process->jit = (struct jit_frames){ &profiler->stack_table, process->id,
						     profiler->is_live, process->start_ns };
	}
	process->jit->needs_map |= !profiler->runtime_stack.runtime;
	vector_push(&profiler->list.frames,
		    (struct native_frame){ jit_frames_find(process->jit, address) });
}

static bool has_thread_start(const struct profiler *profiler)
{
	for (size_t i = profiler->list.frames.count; i--;)
		if (profiler->list.frames.items[i].starts_thread)
			return true;
	return false;
}

/* Marks where the frames of a runtime that compiles go. They reach the root by themselves. */
static const struct unwind_rule *push_place_of_runtime(struct profiler *profiler)
{
	static const struct unwind_rule root = { RULE_ROOT };
	struct native_frame place = { .is_interpreter_loop = true };

	place.interpreter = (uint8_t)profiler->runtime_stack.runtime->frame_kind;
	vector_push(&profiler->list.frames, place);
	return &root;
}

/* Code that the runtime generated as it was built. Once stripped, it shows by having no rules. */
static bool is_builtin(struct native_frame frame, const struct unwind_rule *rule,
		       const struct runtime *runtime)
{
	return runtime->interpreter_loop && frame.interpreter == runtime->frame_kind &&
	       (frame.is_interpreter_loop || rule->kind == RULE_NONE);
}

/* Returns its rule if there is a `family`, or NULL if no code is there. */
static const struct unwind_rule *push_user(struct profiler *profiler, struct perf_thread *process,
					   uint64_t address, const struct cpu_family *family)
{
	static const struct unwind_rule no_rule = { RULE_NONE };
	const struct runtime_stack *managed = &profiler->runtime_stack;
	bool is_managed = managed->frames.size && managed->runtime->compiles;
	const struct mapping *mapping = address_space_find(process->space, address);

	if (!mapping)
		return NULL;
	if (mapping->binary->kind == BINARY_JIT && is_managed)
		return push_place_of_runtime(profiler);
	if (mapping->binary->kind == BINARY_JIT) {
		push_jit(profiler, process, address);
		return &no_rule;
	}
	const struct cached_frame *cached =
		frame_cache_find(&profiler->frame_cache, mapping, address, family);
	struct native_frame frame = *frame_cache_frames(&profiler->frame_cache, cached);

	if (is_managed && is_builtin(frame, &cached->rule, managed->runtime)) {
		frame.is_interpreter_loop = false;
		if (frame.is_telling_builtin)
			vector_push(&profiler->list.frames, frame);
		return push_place_of_runtime(profiler);
	}
	push_cached(profiler, cached);
	return &cached->rule;
}

/* Returns where the user's frames start. `wants_user` is false if those will be unwound. */
static size_t push_callchain(struct profiler *profiler, struct perf_thread *process,
			     struct bytes callchain, bool wants_user)
{
	uint64_t context = PERF_CONTEXT_USER;
	size_t first_user = 0;
	bool is_return = false;

	for (struct cursor words = cursor_over(callchain);
	     words.left && profiler->list.frames.count < DEEPEST_STACK;) {
		uint64_t word = cursor_le(&words, 8);

		if (word >= (uint64_t)PERF_CONTEXT_MAX) {
			context = word;
			is_return = false;
			continue;
		}
		/* A call may end its function, so look just before its return. */
		if (context == (uint64_t)PERF_CONTEXT_KERNEL) {
			push_kernel(profiler, word - is_return);
			first_user = profiler->list.frames.count;
		} else if (context != (uint64_t)PERF_CONTEXT_USER || !wants_user ||
			   !push_user(profiler, process, word - is_return, NULL)) {
			break; /* beyond here, a chain of frame pointers is only noise */
		}
		is_return = true;
	}
	return first_user;
}

struct unwinding unwinding_of_sample(const struct perf_sample *sample,
				     const struct cpu_family *family)
{
	struct registers registers = { .known = 0 };

	for (int i = 0; i < family->register_count; i++) {
		uint64_t bit = UINT64_C(1) << family->perf_numbers[i];
		struct cursor words = cursor_over(sample->registers);

		if (!(sample->register_mask & bit))
			continue;
		cursor_bytes(&words,
			     8 * (size_t)__builtin_popcountll(sample->register_mask & (bit - 1)));
		registers.values[i] = cursor_le(&words, family->word_size);
		registers.known |= UINT64_C(1) << i;
	}
	return (struct unwinding){ family, registers, sample->stack, registers.values[family->sp] };
}

/*
 * The callers of the frame that `at` has reached are on a stack of which there is no copy. But the
 * kernel followed frame pointers there. Its walk is repeated in the copy, to find the same place in
 * its chain. True if the rest of that leads to a root.
 */
static bool cross_stacks(struct profiler *profiler, struct perf_thread *process,
			 const struct perf_sample *sample, const struct unwinding *at)
{
	const struct cpu_family *family = at->family;
	uint64_t fp = unwinding_of_sample(sample, family).registers.values[family->fp];
	struct cursor chain = cursor_over(sample->callchain);

	while (chain.left && cursor_le(&chain, 8) != (uint64_t)PERF_CONTEXT_USER)
		continue;
	cursor_le(&chain, 8); /* the pc */
	if (!(at->registers.known >> family->fp & 1))
		return false;
	for (; chain.left && fp != at->registers.values[family->fp]; cursor_le(&chain, 8)) {
		struct cursor stack = cursor_over(at->stack);

		cursor_bytes(&stack, fp - at->stack_address);
		fp = cursor_le(&stack, family->word_size);
		if (stack.failed)
			return false;
	}
	while (chain.left && profiler->list.frames.count < DEEPEST_STACK) {
		const struct unwind_rule *rule =
			push_user(profiler, process, cursor_le(&chain, 8) - 1, family);

		if (!rule || rule->kind == RULE_ROOT)
			return rule;
	}
	return false;
}

/* True if it reached the root. */
static bool unwind(struct profiler *profiler, struct perf_thread *process,
		   const struct perf_sample *sample, const struct cpu_family *family)
{
	struct unwinding unwinding = unwinding_of_sample(sample, family);
	const uint64_t *values = unwinding.registers.values;

	for (bool is_return = false; profiler->list.frames.count < DEEPEST_STACK;) {
		const struct unwind_rule *rule =
			push_user(profiler, process, values[family->pc] - is_return, family);

		if (!rule)
			return is_return && !values[family->pc];
		if (rule->kind == RULE_ROOT)
			return true;
		if (rule->kind == RULE_SWITCH)
			return cross_stacks(profiler, process, sample, &unwinding);
		if (!unwinding_step(&unwinding, rule))
			break;
		is_return = rule->kind != RULE_SIGNAL;
	}
	return has_thread_start(profiler);
}

/* Leaves in `first_user` where the kernel's frames end. True if the stack reached its root. */
static bool push_native(struct profiler *profiler, struct perf_thread *process,
			const struct perf_sample *sample, size_t *first_user)
{
	const struct cpu_family *family =
		sample->registers.size ? profiler->families[sample->is_32_bit] : NULL;
	bool unwinds = family && sample->stack.data;

	if (sample->is_in_guest) {
		frame_list_push_named(&profiler->list, FRAME_KERNEL, "[guest]");
		return false;
	}
	*first_user = push_callchain(profiler, process, sample->callchain, !unwinds);
	if (!*first_user && sample->is_in_kernel) {
		profiler->list.frames.count = 0;
		push_kernel(profiler, sample->ip);
		*first_user = 1;
	}
	if (unwinds)
		return unwind(profiler, process, sample, family);
	if (!profiler->list.frames.count)
		push_user(profiler, process, sample->ip, NULL);
	if (profiler->list.frames.count > *first_user)
		return has_thread_start(profiler);
	/* A thread of the kernel has no other stack. */
	return sample->callchain.size && *first_user && !process->space;
}

static void push_thread_name(struct profiler *profiler, int32_t tid)
{
	struct perf_thread *thread = perf_threads_get(&profiler->threads, tid);
	char unnamed[16];

	if (!thread->name_frame) {
		snprintf(unnamed, sizeof(unnamed), ":%d", tid);
		thread->name_frame = stack_table_frame(
			&profiler->stack_table,
			FRAME_OF(.kind = FRAME_THREAD,
				 .function = bytes_of(thread->name[0] ? thread->name : unnamed)));
	}
	vector_push(&profiler->list.frames, (struct native_frame){ thread->name_frame });
}

/* However many CPUs the job has, one thread unwinds, and it must not fall behind. */
static void earn_credit(struct profiler *profiler, int64_t period, int64_t time)
{
	int64_t *credit_ns = &profiler->frame_cache.symbolizer.credit_ns;
	/* A period may be in cycles, of which there are several to a nanosecond. */
	int64_t of_job = scale64(clamp64(period, 0, USUAL_PERIOD), CREDIT_PERCENT_OF_JOB, 100);
	int64_t of_thread =
		scale64(max64(time - profiler->stack_table.time, 0), CREDIT_PERCENT_OF_THREAD, 100);

	*credit_ns = min64(*credit_ns + min64(of_job, of_thread), MOST_LIVE_CREDIT);
}

void profiler_resolve(struct profiler *profiler, const struct raw_sample *sample,
		      struct event *event)
{
	struct perf_thread *process = perf_threads_get(&profiler->threads, sample->pid);
	size_t first_user = 0;

	if (profiler->is_live)
		earn_credit(profiler,
			    event->kind == EVENT_SAMPLE ? sample->native.period : USUAL_PERIOD,
			    event->time);
	profiler->stack_table.time = event->time;
	profiler->frame_cache.hides_folders = sample->is_private;
	profiler->runtime_stack = sample->runtime_stack;
	profiler->list.frames.count = 0;
	bool is_complete = !sample->lacks_native &&
			   push_native(profiler, process, &sample->native, &first_user);

	frame_list_drop_wrappers(&profiler->list, first_user);
	for (const struct runtime *const *runtime = runtimes; *runtime; runtime++)
		if ((*runtime)->code_table)
			frame_list_fold_service(&profiler->list, *runtime);
	if (sample->runtime_stack.runtime && !sample->runtime_stack.runtime->code_table)
		is_complete = frame_list_merge_runtime(
			&profiler->list, sample->runtime_stack,
			perf_threads_get(&profiler->threads, sample->tid)->name, sample->is_private,
			first_user, is_complete);
	if (!profiler->list.frames.count)
		frame_list_push_named(&profiler->list, FRAME_NATIVE, "");
	/* A thread may name itself after what it works on. */
	if (sample->is_private)
		frame_list_push_named(&profiler->list, FRAME_THREAD,
				      process->program[0] ? process->program : "[private]");
	else
		push_thread_name(profiler, sample->tid);
	event->sample.stack = frame_list_intern(&profiler->list);
	event->sample.is_complete = is_complete;
}
