#include "import/filters/merge.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/bytes.h"
#include "base/io/file.h"
#include "import/detect.h"
#include "import/filters/renumber.h"
#include "import/filters/time_filter.h"
#include "store/reader.h"

struct part {
	const struct merge_input *input;
	struct event start;
	int64_t length_ns; /* UNKNOWN if only reading it all would tell */
	int64_t identity;  /* with its start, this tells a copy from another recording */
};

struct merge {
	struct source source;
	struct merge_options options;
	VECTOR(struct part) parts;
	size_t next;
	struct renumber renumber;
	struct event_queue out;
	int64_t origin_unix_ns;
	int64_t end_ns;
	bool has_whole_part;
	bool has_ended;

	struct source *current;
	struct event window_end; /* as far as `current` has been read */
};

static struct error *cannot_merge(const char *path, const char *reason)
{
	return error_advise(
		error_create(ERROR_FORMAT, "%s cannot be merged with others: %s", path, reason),
		"Only recordings of `agent`, `record` and `stat` merge. `longpole "
		"diff` compares runs.");
}

static struct error *cannot_merge_acrn(const char *path)
{
	return error_advise(cannot_merge(path, "it is an ACRN trace"),
			    "Name one file, or one folder that has a file for each CPU: 0, 1 and "
			    "so on.");
}

/* An agent may delete a window at any time, and one bad file must not hide a week of others. */
static struct error *gap_if_optional(struct merge *merge, const struct merge_input *input,
				     struct error *error)
{
	if (!error || !input->may_fail || error->code == ERROR_UNSUPPORTED)
		return error;
	event_queue_add_gap_as(&merge->out, 0,
			       error->errnum == ENOENT ? GAP_WINDOWS_GONE : GAP_DAMAGED, 1,
			       "windows that cannot be read: %s", error->message);
	error_destroy(error);
	return NULL;
}

static struct error *open_part(const char *path, int *fd)
{
	*fd = file_open_regular(path, 0);
	if (*fd >= 0)
		return NULL;
	int errnum = errno;

	if (errnum == EISDIR && acrn_importer.folder->is_folder(path))
		return cannot_merge_acrn(path);
	return errnum == EINVAL || errnum == EISDIR
		       ? cannot_merge(path, "it is not a file")
		       : error_from_errno(errnum, "cannot open %s", path);
}

static struct error *check_start(const char *path, const struct event *start)
{
	if (start->kind != EVENT_JOB_START)
		return error_create(ERROR_FORMAT, "%s has lost its start", path);
	if (start->job_start.only_samples != 1 &&
	    (start->job_start.sources > 0 || start->job_start.only_slices == 1))
		return cannot_merge(path, "it is a whole job, or from `vms`");
	return is_known(start->job_start.unix_ns)
		       ? NULL
		       : cannot_merge(path, "it does not say when it began");
}

static struct error *read_start(struct merge *merge, const struct merge_input *input)
{
	struct source *source = NULL;
	struct batch batch = { 0 };
	struct stat status = { 0 };
	int fd;
	struct error *error = open_part(input->path, &fd);

	if (error)
		return error;
	struct extent extent = reader_measure(fd);

	fstat(fd, &status);
	error = source_open_fd(fd, input->path, &source);
	if (!error)
		error = source->clock == SOURCE_CLOCK_TSC ? cannot_merge_acrn(input->path)
							  : source->read(source, &batch);
	struct part part = { input, !error && batch.count ? batch.events[0] : (struct event){ 0 },
			     extent.is_whole_file ? extent.last_time : UNKNOWN };

	error = error ?: check_start(input->path, &part.start);
	if (!error) {
		merge->source.format = source->format;
		part.identity = known_or(part.start.job_start.monotonic_ns, (int64_t)status.st_ino);
		vector_push(&merge->parts, part);
	}
	source_destroy(source);
	return error;
}

static int64_t start_of(const struct part *part)
{
	return part->start.job_start.unix_ns;
}

static int compare_recordings(const struct part *a, const struct part *b)
{
	return compare64(start_of(a), start_of(b)) ?: compare64(a->identity, b->identity);
}

/* Of the copies of one recording, the longest is first. */
static int by_start(const void *left, const void *right)
{
	const struct part *a = left, *b = right;

	return compare_recordings(a, b) ?: compare64(b->length_ns, a->length_ns);
}

static void make_absolute(struct time_point *point, int64_t start_unix_ns)
{
	if (point->kind == TIME_POINT_OFFSET)
		*point =
			(struct time_point){ TIME_POINT_UNIX, add_known(start_unix_ns, point->ns) };
}

/* The first gap follows the start. */
static struct error *nothing_readable(struct merge *merge)
{
	struct bytes list = event_queue_take(&merge->out).events[1].text;

	text_take_until(&list, '\0'); /* the gap's kind */
	return error_create(ERROR_FORMAT, "%s has only %.*s", merge->options.name, BYTES(list));
}

/* Keeps those that reach into the range, and each only once. */
static struct error *choose_parts(struct merge *merge)
{
	struct time_range *range = &merge->options.range;
	struct part *parts = merge->parts.items;
	size_t kept = 0;

	if (!merge->parts.count)
		return nothing_readable(merge);
	vector_sort(&merge->parts, by_start);
	int64_t first_ns = start_of(parts), last_ns = first_ns;

	make_absolute(&range->since, first_ns);
	make_absolute(&range->until, first_ns);
	vector_for_each(part, &merge->parts) {
		last_ns = max64(last_ns, add_known(start_of(part), part->length_ns));
		if (time_point_after(range->until, start_of(part), INT64_MAX) > 0 &&
		    time_point_after(range->since, start_of(part), UNKNOWN) <
			    known_or(part->length_ns, INT64_MAX) &&
		    (!kept || compare_recordings(part, &parts[kept - 1])))
			parts[kept++] = *part;
	}
	merge->parts.count = kept;
	return kept ? NULL
		    : time_filter_error_outside(merge->options.name, first_ns, last_ns - first_ns);
}

/* Filtered samples start with the range, and filtered counts where they did. */
static int64_t filtered_start_of(const struct merge *merge, const struct part *part)
{
	return part->start.job_start.only_samples == 1
		       ? max64(start_of(part), merge->options.range.since.ns)
		       : start_of(part);
}

static void fill_in_start(struct merge *merge, struct event *start)
{
	merge->origin_unix_ns = INT64_MAX;
	start->job_start.sources = 0;
	vector_for_each(part, &merge->parts) {
		merge->origin_unix_ns =
			min64(merge->origin_unix_ns, filtered_start_of(merge, part));
		start->job_start.sources |= known_or(part->start.job_start.sources, 0);
		start->job_start.cores = max64(start->job_start.cores, part->start.job_start.cores);
	}
	start->job_start.unix_ns = merge->origin_unix_ns;
	start->job_start.only_samples = 1;
}

static struct error *begin_part(struct merge *merge, const struct part *part)
{
	const struct merge_options *options = &merge->options;
	const char *path = part->input->path;
	struct source *source;
	int fd;
	struct error *error = open_part(path, &fd);

	if (error)
		return error;
	options->watch(options->context, fd, path);
	error = source_open_fd(fd, path, &source);
	if (error)
		return error;
	struct event start = event_of(
		EVENT_WINDOW, filtered_start_of(merge, part) - merge->origin_unix_ns, TRACK_JOB);

	merge->current = source_with_time_filter(source, options->range, NULL);
	merge->current->hints = merge->source.hints;
	renumber_next(&merge->renumber, start.time);
	merge->window_end = start;
	merge->window_end.window.is_end = 1;
	start.text = text_basename(bytes_of(path));
	event_queue_add(&merge->out, &start);
	return NULL;
}

static void end_part(struct merge *merge)
{
	bool is_complete = merge->window_end.window.is_complete == 1;

	event_queue_add(&merge->out, &merge->window_end);
	event_queue_add_gap(&merge->out, merge->window_end.time, GAP_WINDOWS_CUT, !is_complete);
	merge->has_whole_part |= is_complete;
	merge->end_ns = max64(merge->end_ns, merge->window_end.time);
	source_destroy(merge->current);
	merge->current = NULL;
}

static struct error *read_part(struct merge *merge)
{
	const struct merge_input *input = merge->parts.items[merge->next - 1].input;
	struct event *end = &merge->window_end;
	struct batch batch;
	struct error *error = merge->current->read(merge->current, &batch);

	if (error || !batch.count) {
		end_part(merge);
		return gap_if_optional(merge, input, error);
	}
	for (const struct event *event = batch.events; event < batch.events + batch.count;
	     event++) {
		if (!renumber_add(&merge->renumber, event))
			return cannot_merge(input->path, "it has more than samples and counts");
		end->time = merge->renumber.stack_table.time;
		if (event->kind == EVENT_JOB_END)
			end->window.is_complete = 1;
		if (event->kind == EVENT_SAMPLED)
			end->window.was_sampled = 1;
	}
	return NULL;
}

static struct error *read_batch(struct source *source, struct batch *batch)
{
	struct merge *merge = CONTAINER_OF(source, struct merge, source);
	struct error *error = NULL;

	while (!error && !merge->out.events.count && !merge->has_ended) {
		if (merge->current) {
			error = read_part(merge);
		} else if (merge->next < merge->parts.count) {
			const struct part *part = &merge->parts.items[merge->next++];

			error = gap_if_optional(merge, part->input, begin_part(merge, part));
		} else {
			struct event end =
				event_of(merge->has_whole_part ? EVENT_JOB_END : EVENT_TICK,
					 merge->end_ns, TRACK_JOB);

			event_queue_add(&merge->out, &end);
			merge->has_ended = true;
		}
	}
	*batch = event_queue_take(&merge->out);
	return error;
}

static void destroy(struct source *source)
{
	struct merge *merge = CONTAINER_OF(source, struct merge, source);

	source_destroy(merge->current);
	vector_deinit(&merge->parts);
	renumber_deinit(&merge->renumber);
	event_queue_deinit(&merge->out);
	free(merge);
}

struct error *merge_create(const struct merge_options *options, struct source **result)
{
	struct merge *merge = xcalloc(1, sizeof(*merge));
	struct error *error = NULL;

	merge->source = (struct source){ "longpole", SOURCE_CLOCK_WALL, read_batch, destroy };
	merge->options = *options;
	merge->renumber.stack_table.out = &merge->out;
	vector_push(&merge->out.events, event_of(EVENT_JOB_START, 0, TRACK_JOB));
	for (size_t i = 0; i < options->input_count && !error; i++)
		error = gap_if_optional(merge, &options->inputs[i],
					read_start(merge, &options->inputs[i]));
	error = error ?: choose_parts(merge);
	if (error) {
		destroy(&merge->source);
		return error;
	}
	fill_in_start(merge, merge->out.events.items);
	*result = &merge->source;
	return NULL;
}
