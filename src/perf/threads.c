#include "perf/threads.h"

/* A small file could ask for many copies of a large address space. These take 512 MiB. */
#define MOST_MAPPINGS (16 << 20)

static void start_afresh(struct resident *resident)
{
	address_space_release(resident->space);
	jit_map_deinit(&resident->jit);
	*resident = (struct resident){ .id = resident->id };
}

void residents_deinit(struct residents *residents)
{
	vector_for_each(resident, &residents->all) {
		start_afresh(*resident);
		free(*resident);
	}
	keyed_vector_deinit(&residents->all);
}

struct resident *residents_get(struct residents *residents, int32_t id)
{
	struct resident **found = keyed_vector_find(&residents->all, (uint32_t)id);

	if (found)
		return *found;
	struct resident *resident = xcalloc(1, sizeof(*resident));

	resident->id = id;
	if (!id)
		memcpy(resident->name, "swapper", sizeof("swapper"));
	keyed_vector_add(&residents->all, (uint32_t)id, resident);
	return resident;
}

static void forget(struct residents *residents, struct resident *resident)
{
	keyed_vector_remove(&residents->all, (uint32_t)resident->id);
	start_afresh(resident);
	free(resident);
}

static void set_name(struct resident *thread, const char name[16])
{
	memmove(thread->name, name, sizeof(thread->name));
	thread->name_frame = 0;
}

static void follow_fork(struct residents *residents, const struct perf_record *record)
{
	struct resident *born = residents_get(residents, record->tid);
	struct resident *parent = residents_get(residents, record->parent_pid);

	if (record->tid == record->parent_tid || born == parent)
		return;
	start_afresh(born);
	set_name(born, residents_get(residents, record->parent_tid)->name);
	if (record->pid == record->tid) {
		born->space = record->is_found ? NULL : address_space_share(parent->space);
		born->thread_count = 1;
		born->born_ns = record->time_ns;
	} else if (parent->thread_count) {
		parent->thread_count++;
	}
}

static void follow_exit(struct residents *residents, const struct perf_record *record)
{
	struct resident *process = residents_get(residents, record->pid);

	if (record->tid != record->pid)
		forget(residents, residents_get(residents, record->tid));
	/* With no count of its threads, a process is taken to end with its first. */
	if (process->thread_count ? !--process->thread_count : record->tid == record->pid)
		forget(residents, process);
}

void residents_follow(struct residents *residents, const struct perf_record *record)
{
	if (record->kind == PERF_FORK) {
		follow_fork(residents, record);
	} else if (record->kind == PERF_EXIT) {
		if (residents->forgets_ended)
			follow_exit(residents, record);
	} else {
		struct resident *thread = residents_get(residents, record->tid);

		if (record->kind == PERF_EXEC) {
			start_afresh(thread);
			thread->thread_count = 1;
			thread->born_ns = record->time_ns;
		}
		set_name(thread, record->name);
	}
}

void residents_map(struct residents *residents, int32_t pid, struct mapping mapping)
{
	if (residents->forgets_ended || residents->mapping_count < MOST_MAPPINGS)
		residents->mapping_count +=
			address_space_map(&residents_get(residents, pid)->space, mapping);
}
