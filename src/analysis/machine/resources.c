#include "analysis/machine/resources.h"

void resources_deinit(struct resources *resources)
{
	vector_deinit(&resources->all);
	paged_map_deinit(&resources->index_by_process);
}

static struct process_resources *find(const struct resources *resources, process_id process)
{
	uint32_t index = paged_map_get(&resources->index_by_process, process);

	return index == NO_ID ? NULL : &resources->all.items[index];
}

struct process_resources resources_of(const struct resources *resources, process_id process)
{
	const struct process_resources *found = find(resources, process);
	struct event unknown = event_of(EVENT_RESOURCES, 0, TRACK_JOB);

	return found ? *found
		     : (struct process_resources){ process, NO_ID, unknown.resources, unknown.io,
						   UNKNOWN };
}

static struct process_resources *entry_for(struct resources *resources, process_id process)
{
	if (!find(resources, process)) {
		struct process_resources fresh = resources_of(resources, process);

		paged_map_put(&resources->index_by_process, process,
			      (uint32_t)vector_push(&resources->all, fresh));
	}
	return find(resources, process);
}

static void set_rss(struct resources *resources, struct process_resources *entry, int64_t bytes,
		    int64_t time_ns)
{
	int64_t others_bytes = resources->rss_bytes - known_or(entry->figures.rss_bytes, 0);

	entry->figures.rss_bytes = bytes;
	resources->rss_bytes = add_known(max64(others_bytes, 0), bytes);
	if (resources->rss_bytes > resources->peak_rss_bytes) {
		resources->peak_rss_bytes = resources->rss_bytes;
		resources->peak_ns = time_ns;
	}
}

static void raise_to(int64_t *count, int64_t reading)
{
	*count = max64(*count, reading);
}

static void add_figures(struct resources *resources, struct process_resources *entry,
			const struct event *event)
{
	const struct resource_figures *reading = &event->resources;
	struct resource_figures *figures = &entry->figures;

	raise_to(&figures->system_ns, reading->system_ns);
	raise_to(&figures->voluntary_switches, reading->voluntary_switches);
	raise_to(&figures->involuntary_switches, reading->involuntary_switches);
	raise_to(&figures->thread_count, reading->thread_count);
	raise_to(&figures->swap_bytes, reading->swap_bytes);
	raise_to(&entry->peak_footprint_bytes, add_known(reading->rss_bytes, reading->swap_bytes));
	figures->allowed_cpus = known_or(reading->allowed_cpus, figures->allowed_cpus);
	figures->priority = known_or(reading->priority, figures->priority);
	if (is_known(reading->rss_bytes))
		set_rss(resources, entry, reading->rss_bytes, event->time);
}

static void add_io(struct io_figures *io, const struct io_figures *reading)
{
	raise_to(&io->read_count, reading->read_count);
	raise_to(&io->write_count, reading->write_count);
	raise_to(&io->read_bytes, reading->read_bytes);
	raise_to(&io->written_bytes, reading->written_bytes);
	raise_to(&io->disk_read_bytes, reading->disk_read_bytes);
	raise_to(&io->disk_written_bytes, reading->disk_written_bytes);
}

void resources_add(struct resources *resources, struct tree *tree, const struct event *event,
		   thread_id thread)
{
	if (event->kind == EVENT_REAP)
		thread = tree_thread_of(tree, event->reap.child);
	if (thread == NO_ID)
		return;
	process_id process = tree->threads.items[thread].process;
	struct process_resources *entry;

	if (event->kind == EVENT_RESOURCES) {
		entry = entry_for(resources, process);
		add_figures(resources, entry, event);
		if (event->text.size)
			entry->thread_pool = strings_intern(tree->strings, event->text);
	} else if (event->kind == EVENT_IO) {
		add_io(&entry_for(resources, process)->io, &event->io);
	} else if (event->kind == EVENT_EXIT || event->kind == EVENT_GONE ||
		   event->kind == EVENT_REAP) {
		entry = find(resources, process);
		if (entry)
			set_rss(resources, entry, 0, event->time);
	}
}

void resources_finish(struct resources *resources, const struct tree *tree, bool was_scanned)
{
	/* System time is counted in ticks, and so can come to more than the whole. */
	vector_for_each(entry, &resources->all)
		entry->figures.system_ns = min64(entry->figures.system_ns,
						 tree->processes.items[entry->process].own.cpu_ns);
	/* A process's own peak may have fallen between two scans. */
	vector_for_each(process, &tree->processes)
		if (!process_is_remote(process))
			raise_to(&resources->peak_rss_bytes, process->peak_rss_bytes);
	if (!was_scanned || !resources->peak_rss_bytes)
		resources->peak_rss_bytes = UNKNOWN;
}
