#include "import/trace_event/clang_build.h"

#include "base/bytes.h"
#include "base/units.h"
#include "import/slice_source.h"
#include "import/trace_event/clang.h"
#include "import/trace_event/clang_files.h"
#include "import/trace_event/threads.h"

#define BATCH_SIZE 256
#define MOST_NAMED_FILES 5 /* in a gap */

/* Files that one gap is about. */
struct file_notes {
	struct buffer text;
	int64_t count;
};

struct clang_build {
	struct source source;
	struct open_options options;
	struct clang_files files;
	struct event_queue out;
	struct buffer text;
	struct file_notes damaged, skipped;
	int64_t label_count;
	size_t next_file;
	bool has_ended;

	/* The unit that is being sent. */
	struct trace_threads unit;
	struct bytes name;
	int64_t start_ns, end_ns; /* in the build */
	size_t thread, sent;
};

static void note_file(struct file_notes *notes, const char *path, const char *cause)
{
	if (notes->count++ < MOST_NAMED_FILES)
		buffer_printf(&notes->text, "%s%s%s", notes->text.size ? "; " : "", path, cause);
}

static void emit_notes(struct clang_build *build, enum gap_kind kind, const char *start,
		       struct file_notes *notes)
{
	if (notes->count > MOST_NAMED_FILES)
		buffer_printf(&notes->text, "; and %s more",
			      format_count(notes->count - MOST_NAMED_FILES).text);
	event_queue_add_gap_as(&build->out, build->end_ns, kind, notes->count, "%s: %s", start,
			       buffer_string(&notes->text));
}

static int64_t time_in_build(const struct clang_build *build, int64_t time_ns)
{
	return add_known(build->start_ns, time_ns - build->unit.first_ns);
}

/* Only a unit and its two ends are kept as slices. They are named for it, so `diff` pairs them. */
static void emit_slice(struct clang_build *build, const struct trace_slice *slice)
{
	static const char *const phases[] = {
		[ROLE_UNIT] = "", [ROLE_FRONT_END] = " (front end)", [ROLE_BACK_END] = " (back end)"
	};
	struct event event = event_of(EVENT_SLICE, 0, SLICE_SOURCE_TRACK);

	event.slice.start_ns = time_in_build(build, slice->start_ns);
	event.slice.end_ns = time_in_build(build, slice->end_ns);
	event.slice.role = slice->role;
	if (slice->role >= ARRAY_SIZE(phases)) {
		event.slice.flags = SLICE_UNKEPT;
		event.text = strings_get(&build->unit.strings, slice->label);
	} else {
		build->text.size = 0;
		buffer_printf(&build->text, "name=%.*s%s%cunit=%.*s%c", BYTES(build->name),
			      phases[slice->role], '\0', BYTES(build->name), '\0');
		event.slice.depth = slice->role != ROLE_UNIT;
		event.slice.label = build->label_count++;
		event.text = buffer_bytes(&build->text);
	}
	event_queue_add(&build->out, &event);
}

static void emit_slices(struct clang_build *build)
{
	const struct trace_thread *thread = &build->unit.all.items[build->thread];

	while (build->sent < thread->slices.count && build->out.events.count < BATCH_SIZE) {
		const struct trace_slice *slice = &thread->slices.items[build->sent++];

		if (slice->role > ROLE_UNIT)
			emit_slice(build, slice);
	}
	if (build->sent < thread->slices.count)
		return;
	build->thread++;
	build->sent = 0;
}

/* A trace that is cut short lacks the slice for the whole, which comes last. */
static void start_unit(struct clang_build *build, const char *path)
{
	struct trace_slice whole = { INT64_MAX, INT64_MIN, .role = ROLE_UNIT };
	struct bytes name = bytes_of(path);

	vector_for_each(thread, &build->unit.all) {
		vector_for_each(slice, &thread->slices) {
			if (!slice->role)
				continue;
			whole.start_ns = min64(whole.start_ns, slice->start_ns);
			whole.end_ns = max64(whole.end_ns, slice->end_ns);
		}
	}
	if (whole.start_ns > whole.end_ns)
		return;
	if (name.size > build->files.prefix_size)
		name = text_after(name, build->files.prefix_size);
	build->name = clang_unit_name(name);
	build->unit.first_ns = whole.start_ns;
	build->start_ns = build->end_ns;
	build->end_ns = time_in_build(build, whole.end_ns);
	emit_slice(build, &whole);
}

static void note_failure(struct clang_build *build, const struct clang_file *file,
			 const struct error *error)
{
	bool is_expected = clang_file_is_expected(file->path);

	if (file->is_closed_folder)
		note_file(&build->damaged, file->path, " cannot be listed");
	else if (error && (error->errnum || is_expected))
		note_file(&build->damaged, error->message, "");
	else if (is_expected)
		note_file(&build->damaged, file->path, " has none of clang's events");
	else if (file->is_named)
		note_file(&build->skipped, file->path, "");
}

static void read_file(struct clang_build *build, const struct clang_file *file)
{
	struct trace_json_result result = { 0 };

	trace_threads_deinit(&build->unit);
	trace_threads_init(&build->unit);
	build->thread = 0;
	struct error *error =
		trace_threads_read(&build->unit, file->path, &build->options, &result);

	if (error || !build->unit.is_of_clang) {
		note_failure(build, file, error);
		error_destroy(error);
		trace_threads_deinit(&build->unit);
		return;
	}
	trace_threads_pair(&build->unit);
	if (!result.is_closed)
		note_file(&build->damaged, file->path, " is cut short");
	else if (result.broken_count || result.malformed_count || build->unit.unmatched_count)
		note_file(&build->damaged, file->path, " has events that are not valid");
	start_unit(build, file->path);
}

static void emit_closing(struct clang_build *build)
{
	struct event end = event_of(EVENT_JOB_END, build->end_ns, TRACK_JOB);

	emit_notes(build, GAP_DAMAGED, "what could not be read", &build->damaged);
	emit_notes(build, GAP_FILES_SKIPPED, "files that are not clang's time traces",
		   &build->skipped);
	event_queue_add(&build->out, &end);
	build->has_ended = true;
}

static struct error *read_batch(struct source *source, struct batch *batch)
{
	struct clang_build *build = CONTAINER_OF(source, struct clang_build, source);

	while (!build->out.events.count && !build->has_ended) {
		if (build->thread < build->unit.all.count)
			emit_slices(build);
		else if (build->next_file < build->files.all.count)
			read_file(build, &build->files.all.items[build->next_file++]);
		else
			emit_closing(build);
	}
	*batch = event_queue_take(&build->out);
	return NULL;
}

static void destroy(struct source *source)
{
	struct clang_build *build = CONTAINER_OF(source, struct clang_build, source);

	clang_files_deinit(&build->files);
	event_queue_deinit(&build->out);
	buffer_deinit(&build->text);
	buffer_deinit(&build->damaged.text);
	buffer_deinit(&build->skipped.text);
	trace_threads_deinit(&build->unit);
	free(build);
}

struct error *clang_build_open(char *const *paths, size_t count, const struct open_options *options,
			       struct source **result)
{
	struct clang_build *build = xcalloc(1, sizeof(*build));

	build->source =
		(struct source){ "clang-time-traces", SOURCE_CLOCK_MONOTONIC, read_batch, destroy };
	build->options = *options;
	struct error *error = clang_files_list(&build->files, paths, count);

	if (error) {
		destroy(&build->source);
		return error;
	}
	slice_source_begin(&build->out, UNKNOWN, "clang");
	*result = &build->source;
	return NULL;
}
