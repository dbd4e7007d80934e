/* Imports the last build of a .ninja_log as a trace, with a slice for each command. */
#include <inttypes.h>

#include "base/containers/heap.h"
#include "base/units.h"
#include "import/detect.h"
#include "import/ninja_log/entries.h"
#include "import/slice_source.h"

#define LOG_NAME ".ninja_log"
#define BATCH_SIZE 256

/* The entries of one command. */
struct step {
	const struct ninja_entry *entries;
	uint32_t entry_count;
	uint32_t slot;
};

struct ninja_source {
	struct source source;
	struct ninja_log log;
	VECTOR(struct step) steps; /* by slot, and then by start */
	size_t sent;
	int64_t end_ns;
	bool has_ended;
	struct event_queue out;
	struct buffer text;
};

static int by_command(const struct ninja_entry *a, const struct ninja_entry *b)
{
	if (a->start_ns != b->start_ns)
		return compare64(a->start_ns, b->start_ns);
	return compare64(a->end_ns, b->end_ns)
		       ?: (a->command_hash > b->command_hash) - (a->command_hash < b->command_hash);
}

static int by_command_and_order(const void *left, const void *right)
{
	const struct ninja_entry *a = left, *b = right;

	return by_command(a, b) ?: compare64(a->order, b->order);
}

static int by_slot(const void *left, const void *right)
{
	const struct step *a = left, *b = right;

	return compare64(a->slot, b->slot) ?: compare64(a->entries - b->entries, 0);
}

/* The log does not say which job slot a command had, so each gets the one that was free first. */
static void make_steps(struct ninja_source *ninja)
{
	heap slots = { 0 };

	vector_sort(&ninja->log.entries, by_command_and_order);
	vector_for_each(entry, &ninja->log.entries) {
		if (ninja->steps.count && !by_command(entry - 1, entry)) {
			ninja->steps.items[ninja->steps.count - 1].entry_count++;
			continue;
		}
		bool is_one_free = slots.count && slots.items[0].key <= (double)entry->start_ns;
		uint32_t slot = is_one_free ? heap_pop(&slots) : (uint32_t)slots.count;

		heap_push(&slots, (double)entry->end_ns, slot);
		vector_push(&ninja->steps, (struct step){ entry, 1, slot });
		ninja->end_ns = max64(ninja->end_ns, entry->end_ns);
	}
	vector_deinit(&slots);
	vector_sort(&ninja->steps, by_slot);
}

static void emit_slot(struct ninja_source *ninja, track_id track, uint32_t slot)
{
	struct event event = event_of(EVENT_THREAD_START, 0, track);

	ninja->text.size = 0;
	buffer_printf(&ninja->text, "name=slot %" PRIu32 "%c", slot + 1, '\0');
	event.text = buffer_bytes(&ninja->text);
	event.start.creator = SLICE_SOURCE_TRACK;
	event_queue_add(&ninja->out, &event);
}

static void emit_step(struct ninja_source *ninja, const struct step *step)
{
	struct event event = event_of(EVENT_SLICE, 0, SLICE_SOURCE_TRACK + 1 + step->slot);

	if (step == ninja->steps.items || step->slot != step[-1].slot)
		emit_slot(ninja, event.track, step->slot);
	ninja->text.size = 0;
	for (uint32_t i = 0; i < step->entry_count; i++)
		buffer_printf(&ninja->text, "%s=%s%c", i ? "output" : "name",
			      strings_get(&ninja->log.outputs, step->entries[i].output).data, '\0');
	event.text = buffer_bytes(&ninja->text);
	event.slice.start_ns = step->entries->start_ns;
	event.slice.end_ns = step->entries->end_ns;
	event.slice.depth = 0;
	event.slice.flags = SLICE_STEP;
	event.slice.label = step - ninja->steps.items;
	event_queue_add(&ninja->out, &event);
}

static void emit_closing(struct ninja_source *ninja)
{
	const struct ninja_log *log = &ninja->log;
	struct event end =
		event_of(log->is_cut_short ? EVENT_TICK : EVENT_JOB_END, ninja->end_ns, TRACK_JOB);

	event_queue_add_gap_as(&ninja->out, end.time, GAP_DAMAGED, log->bad_line_count,
			       "what could not be read: %s %s not an entry, first line %" PRId64,
			       format_count(log->bad_line_count).text,
			       plural(log->bad_line_count, "line that is", "lines that are"),
			       log->first_bad_line);
	event_queue_add_gap(&ninja->out, end.time, GAP_LOG_REWRITTEN, log->was_rewritten);
	event_queue_add_gap(&ninja->out, end.time, GAP_EARLIER_BUILDS, log->earlier_count);
	event_queue_add(&ninja->out, &end);
	ninja->has_ended = true;
}

static struct error *read_batch(struct source *source, struct batch *batch)
{
	struct ninja_source *ninja = CONTAINER_OF(source, struct ninja_source, source);

	while (ninja->out.events.count < BATCH_SIZE && !ninja->has_ended) {
		if (ninja->sent < ninja->steps.count)
			emit_step(ninja, &ninja->steps.items[ninja->sent++]);
		else
			emit_closing(ninja);
	}
	*batch = event_queue_take(&ninja->out);
	return NULL;
}

static void destroy(struct source *source)
{
	struct ninja_source *ninja = CONTAINER_OF(source, struct ninja_source, source);

	ninja_log_deinit(&ninja->log);
	vector_deinit(&ninja->steps);
	event_queue_deinit(&ninja->out);
	buffer_deinit(&ninja->text);
	free(ninja);
}

static struct error *check_entries(const struct ninja_log *log, const char *name)
{
	if (log->entries.count)
		return NULL;
	if (!log->bad_line_count)
		return error_create(
			ERROR_FORMAT,
			"%s is a ninja log with no entries: no command has succeeded yet", name);
	return error_create(
		ERROR_FORMAT,
		"%s is a ninja log with no valid entry: line %" PRId64
		" is not a start, an end, a date, an output and a hash, with tabs between",
		name, log->first_bad_line);
}

static struct error *create(struct input *input, struct source **result)
{
	struct ninja_source *ninja = xcalloc(1, sizeof(*ninja));
	struct error *error =
		ninja_log_read(&ninja->log, input) ?: check_entries(&ninja->log, input_name(input));

	input_destroy(input);
	ninja->source = (struct source){ "ninja-log", SOURCE_CLOCK_MONOTONIC, read_batch, destroy };
	if (error) {
		destroy(&ninja->source);
		return error;
	}
	ninja_log_keep_last_build(&ninja->log);
	make_steps(ninja);
	slice_source_begin(&ninja->out, ninja->log.start_unix_ns, "ninja");
	*result = &ninja->source;
	return NULL;
}

static bool is_folder(const char *path)
{
	AUTO_FREE char *log = xasprintf("%s/" LOG_NAME, path);

	return !access(log, F_OK);
}

static struct error *open_folder(const char *path, const struct open_options *options,
				 struct source **result)
{
	AUTO_FREE char *log = xasprintf("%s/" LOG_NAME, path);
	struct open_options of_log = *options;

	of_log.name = log;
	return is_folder(path) ? source_open_path(log, &of_log, result) : NULL;
}

static const struct folder_format folder_format = {
	.name = "ninja's log",
	.is_run = true,
	.yields_to_recordings = true,
	.sole_file = LOG_NAME,
	.is_folder = is_folder,
	.open = open_folder,
};

const struct importer ninja_log_importer = {
	.name = "ninja's log",
	.is_text = true,
	.recognises = ninja_log_may_start,
	.create = create,
	.folder = &folder_format,
};
