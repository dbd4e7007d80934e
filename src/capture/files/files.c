#include "capture/files/files.h"

#include <limits.h>
#include <sys/stat.h>

#include "base/bytes.h"
#include "base/path.h"
#include "base/units.h"
#include "capture/tests/watch.h"
#include "capture/tracker/tracker.h"

/* A process that adds more entries than this is unpacking or copying a tree. */
#define MOST_ADDED 8192
#define NAMED_OUTPUTS 4
/* An output that is removed sooner than this names no step. */
#define NAMING_DELAY (2 * SECOND)
#define RECENT_USES 16384
#define MOST_CHANGED_INPUTS 65536
#define MOST_SUBSHELLS 4

void files_begin(struct files *files, int64_t unix_ns)
{
	struct stat status;

	files->began_unix_ns = unix_ns;
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (!fstat(fd, &status))
			files->logs[fd - STDOUT_FILENO] =
				(struct file_id){ (int64_t)status.st_dev, (int64_t)status.st_ino };
}

void files_deinit(struct files *files)
{
	file_table_deinit(&files->table);
	free(files->recent_uses);
	vector_deinit(&files->outputs);
	input_history_deinit(&files->history);
	map_deinit(&files->changed_inputs);
	buffer_deinit(&files->path);
}

static void emit_use(struct tracker *tracker, const struct tracked *process, enum file_use use,
		     int64_t number)
{
	struct event event = tracker_event(tracker, EVENT_FILE_USE, process);

	event.file_use.use = use;
	event.file_use.file = number;
	tracker_emit(tracker, &event);
}

void files_note(struct tracker *tracker, struct tracked *process, enum file_use use)
{
	if (!(process->files.fileless_uses & 1U << use))
		emit_use(tracker, process, use, UNKNOWN);
	process->files.fileless_uses |= 1U << use;
}

/* `path` may be NULL. */
static void emit_file(struct tracker *tracker, int64_t number, bool is_withheld, const char *path)
{
	struct event event = tracker_event(tracker, EVENT_FILE, NULL);

	event.file.number = number;
	event.file.is_withheld = is_withheld;
	event.text = bytes_of(path ?: "");
	tracker_emit_masked(tracker, &event);
}

static void store_path(struct tracker *tracker, struct file_entry *entry)
{
	if (!entry->path)
		return;
	emit_file(tracker, entry->number, false, entry->path);
	file_table_set_path(&tracker->files.table, entry, (struct bytes){ 0 });
	entry->is_named = true;
}

void files_name_outputs(struct tracker *tracker, bool is_last)
{
	struct files *files = &tracker->files;
	size_t kept = 0;

	vector_for_each(output, &files->outputs) {
		struct file_entry *entry = file_table_find(&files->table, output->id);

		if (!entry || entry->number != output->number || entry->is_removed || !entry->path)
			continue;
		if (is_last || output->due_ns <= tracker->now_ns)
			store_path(tracker, entry);
		else
			files->outputs.items[kept++] = *output;
	}
	files->outputs.count = kept;
}

void files_note_argv(struct tracked *process, struct bytes argv)
{
	process->files.inputs.is_shell = text_ends_with(text_take_until(&argv, '\0'), "sh");
}

/* All its readers share a number, so that they can be counted even if it has no path. */
static int64_t number_of_input(struct tracker *tracker, const struct old_input *input,
			       bool may_name)
{
	struct files *files = &tracker->files;
	const char *path = may_name ? input->path : NULL;
	uint64_t key = input->identity * 2 + !path;
	uint32_t known = map_get(&files->changed_inputs, key);

	if (known != NO_ID)
		return known;
	emit_file(tracker, ++files->last_number, !may_name, path);
	if (files->changed_inputs.count < MOST_CHANGED_INPUTS && files->last_number < NO_ID)
		map_put(&files->changed_inputs, key, (uint32_t)files->last_number);
	return files->last_number;
}

/* NULL for the job's first process too, since each command of that is a step of its own. */
static struct tracked *shell_around(const struct tracker *tracker, const struct tracked *process)
{
	struct tracked *shell = tracker_parent_of(tracker, process);

	for (int i = 0; shell && !shell->exec_count && i < MOST_SUBSHELLS; i++)
		shell = tracker_parent_of(tracker, shell);
	return shell && shell->files.inputs.is_shell && tracker_parent_of(tracker, shell) ? shell
											  : NULL;
}

void files_note_exit(struct tracker *tracker, struct tracked *process)
{
	struct process_inputs *inputs = &process->files.inputs;
	const struct old_input *changed = inputs_changed(inputs);
	struct tracked *shell = shell_around(tracker, process);

	if (changed)
		emit_use(tracker, process, USE_CHANGED_INPUT,
			 number_of_input(tracker, changed, tracker_may_name_for(tracker, process)));
	else if (inputs->replaced_ns && inputs->fresh_file)
		emit_use(tracker, process, USE_CHANGED_INPUT, inputs->fresh_file);
	if (!changed && shell)
		inputs_merge(&shell->files.inputs, inputs);
	history_note_exit(&tracker->files.history, process->track, process->parent_track, inputs);
	process_inputs_deinit(inputs);
}

/* Without "." and "..", so that one file has one path. Empty unless it is absolute. */
static struct bytes tidy_path(struct buffer *tidy, struct bytes path)
{
	path = text_take_until(&path, '\0');
	if (!text_starts_with(path, "/") || path.size > PATH_MAX)
		return (struct bytes){ 0 };
	return path_tidy(tidy, path);
}

static uint32_t name_hash_of(struct bytes path)
{
	return path.size ? (uint32_t)text_hash(text_basename(path)) : 0;
}

/*
 * The time, if it is from before the job; else 0. There is no margin for the tick, since `touch`
 * may come just before. What the job writes in its first tick is told by its entry.
 */
static int64_t if_old(const struct files *files, int64_t unix_ns)
{
	return unix_ns > 0 && unix_ns < files->began_unix_ns ? unix_ns : 0;
}

static bool is_log(const struct files *files, struct file_id id)
{
	for (size_t i = 0; i < ARRAY_SIZE(files->logs); i++)
		if (files->logs[i].device == id.device && files->logs[i].inode == id.inode)
			return true;
	return false;
}

static bool changes_file(enum file_use use)
{
	return use == USE_REPLACE || use == USE_MODIFY || use == USE_MOVE || use == USE_REMOVE;
}

/* Whether the inode is still that of the entry's file. */
static bool is_same_file(const struct file_entry *entry, const struct tracked *process,
			 const struct file_observation *seen)
{
	bool has_generations = is_known(entry->id.generation) && is_known(seen->id.generation);
	bool has_births = is_known(entry->id.birth_ns) && is_known(seen->id.birth_ns);

	if (has_generations ? entry->id.generation != seen->id.generation
			    : has_births && entry->id.birth_ns != seen->id.birth_ns)
		return false;
	/* Two files can be born in one tick. */
	if (entry->is_removed)
		return seen->use == USE_REMOVE ? entry->last_user == process->track
					       : !seen->link_count && !seen->is_new;
	if (has_generations)
		return true;
	if (seen->is_new)
		return entry->writer == process->track;
	return has_births || seen->use != USE_READ || !entry->name_hash || !seen->path.size ||
	       entry->name_hash == name_hash_of(seen->path);
}

static bool deserves_entry(const struct files *files, const struct file_observation *seen)
{
	if (seen->is_inherited && (!is_known(seen->id.birth_ns) ||
				   seen->id.birth_ns < files->began_unix_ns - LONGEST_TICK))
		return false;
	return seen->use != USE_READ && seen->use != USE_LOOK_UP;
}

static struct file_entry *add_entry(struct tracker *tracker, struct tracked *process,
				    const struct file_observation *seen)
{
	if (process->files.added_count == MOST_ADDED) {
		files_note(tracker, process, USE_UNSEEN);
		return NULL;
	}
	struct file_entry *entry = file_table_add(&tracker->files.table, seen->id);

	process->files.added_count++;
	entry->number = ++tracker->files.last_number;
	entry->is_withheld = !tracker_may_name_for(tracker, process);
	emit_file(tracker, entry->number, entry->is_withheld, NULL);
	return entry;
}

/* For a use that leaves the file as it is. A repeat that is missed costs only its record. */
static void emit_use_once(struct tracker *tracker, const struct tracked *process,
			  struct file_entry *entry, enum file_use use)
{
	struct files *files = &tracker->files;
	int64_t key[] = { process->track, entry->number, entry->version, use };
	uint64_t hash = text_hash((struct bytes){ (char *)key, sizeof(key) });

	if (!files->recent_uses)
		files->recent_uses = xcalloc(RECENT_USES, sizeof(*files->recent_uses));
	uint64_t *recent = &files->recent_uses[(hash >> 32) % RECENT_USES];

	if (*recent == hash)
		return;
	*recent = hash;
	if (entry->last_user != process->track)
		entry->last_uses = 0;
	emit_use(tracker, process, use, entry->number);
}

static bool is_from_another(const struct file_entry *entry, const struct tracked *process)
{
	return entry->has_other_writers || (entry->writer && entry->writer != process->track);
}

static void note_edge(struct tracker *tracker, struct tracked *process, struct file_entry *entry,
		      enum file_use use)
{
	const struct input_history *history = &tracker->files.history;
	struct process_inputs *inputs = &process->files.inputs;

	store_path(tracker, entry);
	inputs->fresh_file = entry->number;
	if (use == USE_MOVE)
		history_pass_on_move(history, entry->writer, inputs);
	else
		history_pass_on_read(history, entry->writer, process->parent_track, inputs);
}

static void use_folder(struct tracker *tracker, const struct tracked *process,
		       struct file_entry *entry, const struct file_observation *seen)
{
	if (seen->is_new)
		entry->writer = process->track;
	if (seen->use != USE_LIST && is_from_another(entry, process))
		emit_use_once(tracker, process, entry, USE_LOOK_UP);
	if (seen->use == USE_LIST || seen->use == USE_CHANGE_ENTRIES)
		emit_use_once(tracker, process, entry, seen->use);
}

static void read_file(struct tracker *tracker, struct tracked *process, struct file_entry *entry,
		      const struct file_observation *seen)
{
	/* Nothing passes through an empty file, such as a lock or a stamp. */
	enum file_use use = seen->size_bytes ? seen->use : USE_LOOK_UP;

	if (!is_from_another(entry, process))
		return;
	if (use == USE_READ)
		note_edge(tracker, process, entry, use);
	emit_use_once(tracker, process, entry, use);
}

static void note_path(struct tracker *tracker, struct file_entry *entry,
		      const struct file_observation *seen)
{
	if (!seen->path.size || (entry->name_hash && seen->use != USE_MOVE))
		return;
	entry->name_hash = name_hash_of(seen->path);
	if (!entry->is_withheld && !seen->is_folder)
		file_table_set_path(&tracker->files.table, entry, seen->path);
	if (entry->is_named)
		store_path(tracker, entry);
}

/* The mtime of an old file at this path, if the process, a sibling or a child removed one. */
static int64_t removed_before(const struct tracker *tracker, const struct tracked *process,
			      struct bytes path)
{
	const struct input_history *history = &tracker->files.history;

	return history_removed_ns(history, process->parent_track, path)
		       ?: history_removed_ns(history, process->track, path);
}

static void note_output(struct tracker *tracker, struct tracked *process, struct file_entry *entry,
			const struct file_observation *seen)
{
	struct files *files = &tracker->files;
	bool may_be_old = seen->use == USE_REPLACE && !is_from_another(entry, process);
	int64_t replaced_ns = may_be_old ? if_old(files, seen->modified_ns) : 0;

	/* A shell truncates the output of a command before it forks. */
	if (seen->is_inherited && entry->writer == process->parent_track)
		replaced_ns = entry->replaced_ns;
	if (!replaced_ns)
		replaced_ns = removed_before(tracker, process, seen->path);
	inputs_note_output(&process->files.inputs, replaced_ns);
	if (replaced_ns || entry->writer != process->track)
		entry->replaced_ns = replaced_ns;
	if (!entry->path || process->files.output_count == NAMED_OUTPUTS ||
	    (entry->writer == process->track && seen->use != USE_MOVE))
		return;
	process->files.output_count++;
	vector_push(&files->outputs, (struct unnamed_output){ entry->id, entry->number,
							      tracker->now_ns + NAMING_DELAY });
}

/* If not, and the file is empty, nothing will be left of those that it had. */
static bool may_have_writer(const struct tracker *tracker, const struct file_entry *entry)
{
	const struct tracked *writer = tracker_find_process(tracker, entry->writer_pid);

	return entry->has_other_writers ||
	       (writer && writer->track == entry->writer && !writer->has_exited);
}

static void change_file(struct tracker *tracker, struct tracked *process, struct file_entry *entry,
			const struct file_observation *seen)
{
	enum file_use use = seen->use;
	uint16_t done = entry->last_user == process->track ? entry->last_uses : 0;

	if (use == USE_MODIFY && !seen->size_bytes &&
	    (done & 1U << USE_REPLACE || !may_have_writer(tracker, entry)))
		use = USE_REPLACE;
	if (use == USE_MOVE && seen->path.size && name_hash_of(seen->path) != entry->name_hash)
		done &= ~(1U << USE_MOVE);
	if (use != USE_REMOVE) {
		note_path(tracker, entry, seen);
		if (use == USE_MOVE && is_from_another(entry, process))
			note_edge(tracker, process, entry, use);
		note_output(tracker, process, entry, seen);
		entry->has_other_writers = use != USE_REPLACE && is_from_another(entry, process);
		entry->writer = process->track;
		entry->writer_pid = process->pid;
	} else if (seen->link_count <= 1 || seen->is_folder) {
		history_note_removal(&tracker->files.history, process->parent_track, seen->path,
				     if_old(&tracker->files, seen->modified_ns));
		if (!entry->is_removed)
			file_table_remove(&tracker->files.table, entry);
	}
	if (done & 1U << use || (use == USE_MODIFY && done & 1U << USE_REPLACE))
		return;
	entry->version++;
	entry->last_user = process->track;
	entry->last_uses = (uint16_t)(done | 1U << use);
	emit_use(tracker, process, use, entry->number);
}

/* No name may be tied to what a private process used. NULL if it has one already. */
static struct file_entry *withhold(struct tracker *tracker, struct tracked *process,
				   struct file_entry *entry, enum file_use use)
{
	if (entry->is_named) {
		if (use != USE_REPLACE)
			files_note(tracker, process, USE_UNSEEN);
		return NULL;
	}
	if (!entry->is_withheld)
		emit_file(tracker, entry->number, true, NULL);
	entry->is_withheld = true;
	file_table_set_path(&tracker->files.table, entry, (struct bytes){ 0 });
	return entry;
}

/* NULL if the use is not worth keeping. */
static struct file_entry *entry_for(struct tracker *tracker, struct tracked *process,
				    const struct file_observation *seen)
{
	struct files *files = &tracker->files;
	struct file_entry *entry = file_table_find(&files->table, seen->id);
	bool may_name = tracker_may_name_for(tracker, process);
	int64_t old_ns = if_old(files, seen->modified_ns);

	if (entry && is_same_file(entry, process, seen)) {
		entry->id.birth_ns = known_or(entry->id.birth_ns, seen->id.birth_ns);
		entry->id.generation = known_or(entry->id.generation, seen->id.generation);
		if (may_name || withhold(tracker, process, entry, seen->use))
			return entry;
	} else if (seen->use == USE_READ && old_ns) {
		inputs_note_read(&process->files.inputs, old_ns, file_id_hash(seen->id),
				 may_name ? seen->path : (struct bytes){ 0 });
	} else if (seen->use == USE_READ && files->table.eviction_count) {
		files_note(tracker, process, USE_UNSEEN);
	}
	return deserves_entry(files, seen) ? add_entry(tracker, process, seen) : NULL;
}

void files_observe(struct tracker *tracker, struct tracked *process,
		   const struct file_observation *raw)
{
	struct file_observation seen = *raw;

	if (seen.use >= USE_SOCKET && seen.use < USE_END)
		files_note(tracker, process, seen.use);
	if (seen.use >= USE_CHANGED_INPUT || is_log(&tracker->files, seen.id))
		return;
	seen.path = tidy_path(&tracker->files.path, seen.path);
	struct file_entry *entry = entry_for(tracker, process, &seen);

	if (!entry)
		return;
	/* To link or rename a file is not to write it. */
	if (changes_file(seen.use) && !seen.is_folder && (seen.use != USE_MOVE || entry->writer))
		test_watch_note_change(tracker, process, &seen);
	if (changes_file(seen.use))
		change_file(tracker, process, entry, &seen);
	else if (seen.is_folder || seen.use == USE_LIST || seen.use == USE_CHANGE_ENTRIES)
		use_folder(tracker, process, entry, &seen);
	else
		read_file(tracker, process, entry, &seen);
}
