#include "perf/threads.h"

/* A small file could ask for many copies of a large address space. These take 512 MiB. */
#define MOST_MAPPINGS (16 << 20)

static void release(struct perf_thread *thread)
{
	address_space_release(thread->space);
	if (thread->jit)
		jit_frames_deinit(thread->jit);
	free(thread->jit);
}

/* Its program has ended. */
static void reset(struct perf_thread *thread)
{
	if (thread->jit)
		jit_frames_finish(thread->jit, true);
	release(thread);
	*thread = (struct perf_thread){ .id = thread->id };
}

void perf_threads_deinit(struct perf_threads *threads)
{
	vector_for_each(thread, &threads->all) {
		release(*thread);
		free(*thread);
	}
	keyed_vector_deinit(&threads->all);
}

struct perf_thread *perf_threads_get(struct perf_threads *threads, int32_t id)
{
	struct perf_thread **found = keyed_vector_find(&threads->all, (uint32_t)id);

	if (found)
		return *found;
	struct perf_thread *thread = xcalloc(1, sizeof(*thread));

	thread->id = id;
	if (!id)
		memcpy(thread->name, "swapper", sizeof("swapper"));
	keyed_vector_add(&threads->all, (uint32_t)id, thread);
	return thread;
}

static void forget(struct perf_threads *threads, struct perf_thread *thread)
{
	keyed_vector_remove(&threads->all, (uint32_t)thread->id);
	reset(thread);
	free(thread);
}

static void set_name(struct perf_thread *thread, const char name[16])
{
	memmove(thread->name, name, sizeof(thread->name));
	thread->name_frame = 0;
}

static void follow_fork(struct perf_threads *threads, const struct perf_record *record)
{
	struct perf_thread *child = perf_threads_get(threads, record->tid);
	struct perf_thread *parent = perf_threads_get(threads, record->parent_pid);

	if (record->tid == record->parent_tid || child == parent)
		return;
	reset(child);
	set_name(child, perf_threads_get(threads, record->parent_tid)->name);
	if (record->pid == record->tid) {
		child->space = record->is_synthesized ? NULL : address_space_share(parent->space);
		memcpy(child->program, parent->program, sizeof(child->program));
		child->thread_count = 1;
		child->start_ns = record->time_ns;
	} else if (parent->thread_count) {
		parent->thread_count++;
	}
}

static void follow_exit(struct perf_threads *threads, const struct perf_record *record)
{
	struct perf_thread *process = perf_threads_get(threads, record->pid);

	if (record->tid != record->pid)
		forget(threads, perf_threads_get(threads, record->tid));
	/* With no count of its threads, a process is taken to end with its first. */
	if (process->thread_count ? !--process->thread_count : record->tid == record->pid)
		forget(threads, process);
}

void perf_threads_follow(struct perf_threads *threads, const struct perf_record *record)
{
	if (record->kind == PERF_FORK) {
		follow_fork(threads, record);
	} else if (record->kind == PERF_EXIT) {
		if (threads->forgets_ended)
			follow_exit(threads, record);
	} else {
		struct perf_thread *thread = perf_threads_get(threads, record->tid);

		if (record->kind == PERF_EXEC) {
			reset(thread);
			memcpy(thread->program, record->name, sizeof(thread->program));
			thread->thread_count = 1;
			thread->start_ns = record->time_ns;
		}
		set_name(thread, record->name);
	}
}

void perf_threads_map(struct perf_threads *threads, int32_t pid, struct mapping mapping)
{
	if (threads->forgets_ended || threads->mapping_count < MOST_MAPPINGS)
		threads->mapping_count +=
			address_space_map(&perf_threads_get(threads, pid)->space, mapping);
}
