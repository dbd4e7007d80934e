#include "capture/sampling/unwind_thread.h"

#include <pthread.h>
#include <sys/utsname.h>

#include "base/units.h"

#define WAITING_BYTES_LIMIT (32 * MIB)

typedef VECTOR(struct unwind_item) item_list;

struct unwind_thread {
	/* The caller's. */
	item_list added;
	bool has_added_sample;
	struct event_queue given;
	bool wants_thread;
	bool has_thread;
	pthread_t thread;

	/* The thread's while `is_busy`, and otherwise the caller's. */
	item_list running;
	struct event_queue made;
	struct profiler *profiler;

	pthread_mutex_t lock;
	pthread_cond_t has_work;
	bool is_busy;
	bool must_end;
	atomic_size_t waiting_bytes;
};

struct unwind_thread *unwind_thread_create(bool wants_thread)
{
	struct unwind_thread *unwinder = xcalloc(1, sizeof(*unwinder));
	struct utsname system = { 0 };

	unwinder->wants_thread = wants_thread;
	uname(&system);
	unwinder->profiler = profiler_create(&(struct profiler_options){
		.out = &unwinder->made, .machine = system.machine, .is_live = true });
	pthread_mutex_init(&unwinder->lock, NULL);
	pthread_cond_init(&unwinder->has_work, NULL);
	return unwinder;
}

static void end_thread(struct unwind_thread *unwinder)
{
	if (!unwinder->has_thread)
		return;
	pthread_mutex_lock(&unwinder->lock);
	unwinder->must_end = true;
	pthread_cond_signal(&unwinder->has_work);
	pthread_mutex_unlock(&unwinder->lock);
	pthread_join(unwinder->thread, NULL);
	unwinder->has_thread = false;
}

/* The runtime's frames are allocated apart, since they may be read later. */
static size_t native_size(const struct raw_sample *sample)
{
	return sizeof(*sample) + sample->native.callchain.size + sample->native.registers.size +
	       sample->native.stack.size;
}

static void discard(struct unwind_thread *unwinder, const struct unwind_item *item)
{
	if (item->sample) {
		struct bytes frames = item->sample->runtime_stack.frames;

		unwinder->waiting_bytes -= native_size(item->sample) + frames.size;
		free((void *)frames.data);
	}
	free(item->sample);
	binary_release(item->mapping.binary);
}

void unwind_thread_destroy(struct unwind_thread *unwinder)
{
	if (!unwinder)
		return;
	end_thread(unwinder);
	vector_for_each(item, &unwinder->added)
		discard(unwinder, item);
	vector_deinit(&unwinder->added);
	vector_deinit(&unwinder->running);
	event_queue_deinit(&unwinder->given);
	event_queue_deinit(&unwinder->made);
	profiler_destroy(unwinder->profiler);
	pthread_mutex_destroy(&unwinder->lock);
	pthread_cond_destroy(&unwinder->has_work);
	free(unwinder);
}

void unwind_thread_set_kernel_symbols(struct unwind_thread *unwinder, struct symbol_table table)
{
	profiler_set_kernel_symbols(unwinder->profiler, table, 0);
}

static char *copy_part(char *to, struct bytes *part)
{
	if (!part->data)
		return to;
	part->data = memcpy(to, part->data, part->size);
	return to + part->size;
}

struct raw_sample *unwind_thread_copy_sample(struct unwind_thread *unwinder,
					     const struct raw_sample *sample)
{
	size_t size = native_size(sample);

	if (unwinder->waiting_bytes + size + sample->runtime_stack.frames.size >
	    WAITING_BYTES_LIMIT)
		return NULL;
	struct raw_sample *copy = xreallocarray(NULL, 1, size);
	char *room = (char *)(copy + 1);

	unwinder->waiting_bytes += size;
	*copy = *sample;
	room = copy_part(room, &copy->native.callchain);
	room = copy_part(room, &copy->native.registers);
	copy_part(room, &copy->native.stack);
	if (sample->runtime_stack.runtime)
		unwind_thread_copy_runtime_stack(unwinder, copy, sample->runtime_stack);
	return copy;
}

void unwind_thread_copy_runtime_stack(struct unwind_thread *unwinder, struct raw_sample *sample,
				      struct runtime_stack stack)
{
	unwinder->waiting_bytes += stack.frames.size;
	if (stack.frames.size)
		copy_part(xreallocarray(NULL, 1, stack.frames.size), &stack.frames);
	else
		stack.frames.data = NULL;
	sample->runtime_stack = stack;
}

void unwind_thread_add(struct unwind_thread *unwinder, const struct unwind_item *item)
{
	vector_push(&unwinder->added, *item);
	unwinder->has_added_sample |= item->sample != NULL;
}

static void run_sample(struct unwind_thread *unwinder, const struct unwind_item *item)
{
	struct event event = event_of(item->is_wait ? EVENT_WAIT_STACK : EVENT_SAMPLE,
				      item->record.time_ns, item->track);

	profiler_resolve(unwinder->profiler, item->sample, &event);
	if (!item->is_wait) {
		event.sample.sampled = 1;
		event.sample.period = item->sample->native.period;
	}
	event_queue_add(&unwinder->made, &event);
}

static void run_items(struct unwind_thread *unwinder)
{
	vector_for_each(item, &unwinder->running) {
		if (item->sample)
			run_sample(unwinder, item);
		else if (item->mapping.binary)
			profiler_map(unwinder->profiler, item->record.pid, item->mapping);
		else
			profiler_follow(unwinder->profiler, &item->record);
		discard(unwinder, item);
	}
	unwinder->running.count = 0;
}

static void *serve(void *context)
{
	struct unwind_thread *unwinder = context;

	pthread_mutex_lock(&unwinder->lock);
	while (unwinder->is_busy || !unwinder->must_end) {
		if (!unwinder->is_busy) {
			pthread_cond_wait(&unwinder->has_work, &unwinder->lock);
			continue;
		}
		pthread_mutex_unlock(&unwinder->lock);
		run_items(unwinder);
		pthread_mutex_lock(&unwinder->lock);
		unwinder->is_busy = false;
	}
	pthread_mutex_unlock(&unwinder->lock);
	return NULL;
}

/* While the thread is idle. */
static void start_items(struct unwind_thread *unwinder, bool wants_thread)
{
	item_list spare = unwinder->running;

	unwinder->running = unwinder->added;
	unwinder->added = spare;
	unwinder->has_added_sample = false;
	if (wants_thread && !unwinder->has_thread)
		unwinder->has_thread = !pthread_create(&unwinder->thread, NULL, serve, unwinder);
	if (!wants_thread || !unwinder->has_thread) {
		run_items(unwinder);
		return;
	}
	pthread_mutex_lock(&unwinder->lock);
	unwinder->is_busy = true;
	pthread_cond_signal(&unwinder->has_work);
	pthread_mutex_unlock(&unwinder->lock);
}

struct batch unwind_thread_exchange(struct unwind_thread *unwinder, bool is_last)
{
	if (is_last) {
		end_thread(unwinder);
		start_items(unwinder, false);
		profiler_finish(unwinder->profiler);
	}
	pthread_mutex_lock(&unwinder->lock);
	bool is_busy = unwinder->is_busy;

	pthread_mutex_unlock(&unwinder->lock);
	if (is_busy)
		return (struct batch){ 0 };
	struct event_queue spare = unwinder->given;

	unwinder->given = unwinder->made;
	unwinder->made = spare;
	/* Without a sample there is nothing to read, and so no reason to wake the thread. */
	start_items(unwinder, unwinder->wants_thread && unwinder->has_added_sample);
	return event_queue_take(&unwinder->given);
}
