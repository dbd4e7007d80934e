#include "analysis/steps/file_log.h"

void file_log_deinit(struct file_log *log)
{
	vector_deinit(&log->files);
	vector_deinit(&log->accesses);
	vector_deinit(&log->recipe_lines);
	id_map_deinit(&log->numbers);
}

static void add_file(struct file_log *log, struct tree *tree, const struct event *event)
{
	if (id_map_add(&log->numbers, event->file.number))
		vector_push(&log->files, (struct file){ NO_ID, NO_ID });
	file_id id = id_map_find(&log->numbers, event->file.number);

	if (id == NO_ID || !event->text.size)
		return;
	struct file *file = &log->files.items[id];

	file->last_path = strings_intern(tree->strings, event->text);
	if (file->first_path == NO_ID)
		file->first_path = file->last_path;
}

static void add_use(struct file_log *log, const struct event *event, process_id process)
{
	struct file_access access = { event->time, process, NO_ID, NO_ID, USE_UNSEEN };

	/* A use that we cannot read, from a later version or a damaged file, is one that we missed.
	 */
	if (event->file_use.use >= USE_SOCKET && event->file_use.use < USE_END) {
		access.use = (enum file_use)event->file_use.use;
	} else if ((uint64_t)event->file_use.use < USE_SOCKET &&
		   (access.file = id_map_find(&log->numbers, event->file_use.file)) != NO_ID) {
		access.use = (enum file_use)event->file_use.use;
		access.path = log->files.items[access.file].last_path;
	}
	vector_push(&log->accesses, access);
}

static void add_recipe_line(struct file_log *log, const struct tree *tree,
			    const struct event *event, process_id process)
{
	thread_id previous = tree_thread_of(tree, event->recipe_line.previous);

	if (previous != NO_ID && tree->threads.items[previous].process < process)
		vector_push(&log->recipe_lines,
			    (struct recipe_line){ process, tree->threads.items[previous].process });
}

void file_log_add(struct file_log *log, struct tree *tree, const struct event *event,
		  thread_id thread)
{
	if (event->kind == EVENT_JOB_START)
		log->sources = (int)(known_or(event->job_start.file_sources, 0) & INT32_MAX);
	else if (event->kind == EVENT_FILE)
		add_file(log, tree, event);
	else if (event->kind == EVENT_FILE_USE && thread != NO_ID)
		add_use(log, event, tree->threads.items[thread].process);
	else if (event->kind == EVENT_RECIPE_LINE && thread != NO_ID)
		add_recipe_line(log, tree, event, tree->threads.items[thread].process);
}
