#include "capture/sampling/unwind_thread.h"

#include <pthread.h>
#include <sys/utsname.h>

#include "base/units.h"

#define WAITING_BYTES_LIMIT (32 * MIB)

typedef VECTOR(struct errand) errand_list;

struct stack_worker {
	/* The caller's. */
	errand_list added;
	bool has_added_sample;
	struct event_queue given;
	bool has_thread;
	pthread_t thread;

	/* The thread's while `is_busy`, and otherwise the caller's. */
	errand_list running;
	struct event_queue made;
	struct profiler *profiler;

	pthread_mutex_t lock;
	pthread_cond_t has_work;
	bool is_busy;
	bool must_end;
	atomic_size_t waiting_bytes;
};

struct stack_worker *stack_worker_create(void)
{
	struct stack_worker *worker = xcalloc(1, sizeof(*worker));
	struct utsname system = { 0 };

	uname(&system);
	worker->profiler = profiler_create(&(struct profiler_options){
		.out = &worker->made, .machine = system.machine, .is_live = true });
	pthread_mutex_init(&worker->lock, NULL);
	pthread_cond_init(&worker->has_work, NULL);
	return worker;
}

static void end_thread(struct stack_worker *worker)
{
	if (!worker->has_thread)
		return;
	pthread_mutex_lock(&worker->lock);
	worker->must_end = true;
	pthread_cond_signal(&worker->has_work);
	pthread_mutex_unlock(&worker->lock);
	pthread_join(worker->thread, NULL);
	worker->has_thread = false;
}

static void discard(struct stack_worker *worker, const struct errand *errand)
{
	if (errand->sample) {
		worker->waiting_bytes -= errand->sample->size;
		free(errand->sample->python_frames);
	}
	free(errand->sample);
	binary_release(errand->mapping.binary);
}

void stack_worker_destroy(struct stack_worker *worker)
{
	if (!worker)
		return;
	end_thread(worker);
	vector_for_each(errand, &worker->added)
		discard(worker, errand);
	vector_deinit(&worker->added);
	vector_deinit(&worker->running);
	event_queue_deinit(&worker->given);
	event_queue_deinit(&worker->made);
	profiler_destroy(worker->profiler);
	pthread_mutex_destroy(&worker->lock);
	pthread_cond_destroy(&worker->has_work);
	free(worker);
}

void stack_worker_set_kernel_symbols(struct stack_worker *worker, struct symbol_table table)
{
	profiler_set_kernel_symbols(worker->profiler, table, 0);
}

static char *copy_part(char *to, struct bytes *part)
{
	if (!part->data)
		return to;
	part->data = memcpy(to, part->data, part->size);
	return to + part->size;
}

struct carried_sample *stack_worker_carry(struct stack_worker *worker,
					  const struct taken_sample *sample)
{
	size_t size = sizeof(struct carried_sample) + sample->native.callchain.size +
		      sample->native.registers.size + sample->native.stack.size +
		      sample->python_frames.size;

	if (worker->waiting_bytes + size > WAITING_BYTES_LIMIT)
		return NULL;
	struct carried_sample *carried = xreallocarray(NULL, 1, size);
	struct taken_sample *copy = &carried->taken;
	char *room = carried->bytes;

	worker->waiting_bytes += size;
	carried->size = size;
	carried->python_frames = NULL;
	*copy = *sample;
	room = copy_part(room, &copy->native.callchain);
	room = copy_part(room, &copy->native.registers);
	room = copy_part(room, &copy->native.stack);
	copy_part(room, &copy->python_frames);
	return carried;
}

void stack_worker_carry_python(struct stack_worker *worker, struct carried_sample *sample,
			       struct bytes frames)
{
	worker->waiting_bytes += frames.size;
	sample->size += frames.size;
	sample->python_frames = xreallocarray(NULL, 1, frames.size);
	sample->taken.python_frames = frames;
	copy_part(sample->python_frames, &sample->taken.python_frames);
}

void stack_worker_add(struct stack_worker *worker, const struct errand *errand)
{
	vector_push(&worker->added, *errand);
	worker->has_added_sample |= errand->sample != NULL;
}

static void run_sample(struct stack_worker *worker, const struct errand *errand)
{
	struct event event = event_of(errand->is_wait ? EVENT_WAIT_STACK : EVENT_SAMPLE,
				      errand->record.time_ns, errand->track);

	profiler_explain(worker->profiler, &errand->sample->taken, &event);
	if (!errand->is_wait) {
		event.sample.sampled = 1;
		event.sample.period = errand->sample->taken.native.period;
	}
	event_queue_add(&worker->made, &event);
}

static void run_errands(struct stack_worker *worker)
{
	vector_for_each(errand, &worker->running) {
		if (errand->sample)
			run_sample(worker, errand);
		else if (errand->mapping.binary)
			profiler_map(worker->profiler, errand->record.pid, errand->mapping);
		else
			profiler_follow(worker->profiler, &errand->record);
		discard(worker, errand);
	}
	worker->running.count = 0;
}

static void *serve(void *context)
{
	struct stack_worker *worker = context;

	pthread_mutex_lock(&worker->lock);
	while (worker->is_busy || !worker->must_end) {
		if (!worker->is_busy) {
			pthread_cond_wait(&worker->has_work, &worker->lock);
			continue;
		}
		pthread_mutex_unlock(&worker->lock);
		run_errands(worker);
		pthread_mutex_lock(&worker->lock);
		worker->is_busy = false;
	}
	pthread_mutex_unlock(&worker->lock);
	return NULL;
}

/* While the thread is idle. */
static void start_errands(struct stack_worker *worker, bool wants_thread)
{
	errand_list spare = worker->running;

	worker->running = worker->added;
	worker->added = spare;
	worker->has_added_sample = false;
	if (wants_thread && !worker->has_thread)
		worker->has_thread = !pthread_create(&worker->thread, NULL, serve, worker);
	if (!wants_thread || !worker->has_thread) {
		run_errands(worker);
		return;
	}
	pthread_mutex_lock(&worker->lock);
	worker->is_busy = true;
	pthread_cond_signal(&worker->has_work);
	pthread_mutex_unlock(&worker->lock);
}

struct batch stack_worker_exchange(struct stack_worker *worker, bool is_last)
{
	if (is_last) {
		end_thread(worker);
		start_errands(worker, false);
	}
	pthread_mutex_lock(&worker->lock);
	bool is_busy = worker->is_busy;

	pthread_mutex_unlock(&worker->lock);
	if (is_busy)
		return (struct batch){ 0 };
	struct event_queue spare = worker->given;

	worker->given = worker->made;
	worker->made = spare;
	/* Without a sample there is nothing to read, and so no reason to wake the thread. */
	start_errands(worker, worker->has_added_sample);
	return event_queue_take(&worker->given);
}
