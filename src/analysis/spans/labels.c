#include "analysis/spans/labels.h"

#include <inttypes.h>

#include "base/bytes.h"
#include "base/path.h"

#define ROLES "/roles/"

/* In a map from something that tasks have to the one source that has it. */
#define SHARED (NO_ID - 1)

struct labeller {
	struct strings *strings;
	struct map source_by_name;
	struct map source_by_line; /* by path and name */
	struct strings files;
	size_t *tail_sizes; /* by file: how much of its end tells it from all the others */
	struct buffer text;
};

struct source_line source_line_from(struct bytes path)
{
	const char *colon = path.size ? memrchr(path.data, ':', path.size) : NULL;
	size_t size = colon ? (size_t)(colon - path.data) : 0;
	int64_t line = colon ? text_to_number(text_after(path, size + 1)) : UNKNOWN;

	return (struct source_line){ { path.data, is_known(line) ? size : path.size }, line };
}

struct bytes path_from_role(struct bytes path)
{
	const char *roles = path.size ? memmem(path.data, path.size, ROLES, strlen(ROLES)) : NULL;

	return roles ? text_after(path, (size_t)(roles - path.data) + strlen(ROLES)) : bytes_of("");
}

static bool is_task_with_path(const struct spans *spans, const struct span *span)
{
	return spans_is_task(spans, span) && span->texts[TEXT_PATH] != NO_ID;
}

static struct bytes path_of(const struct labeller *labeller, const struct span *task)
{
	return strings_get(labeller->strings, task->texts[TEXT_PATH]);
}

static uint64_t line_key(const struct span *task)
{
	return (uint64_t)task->texts[TEXT_PATH] << 32 | span_written_name(task);
}

static void note(struct map *sources, uint64_t key, string_id source)
{
	string_id known = map_get(sources, key);

	map_put(sources, key, known == NO_ID || known == source ? source : SHARED);
}

static void add_task(struct labeller *labeller, struct span *task)
{
	if (is_known(task->column)) {
		labeller->text.size = 0;
		buffer_printf(&labeller->text, "%.*s:%" PRId64, BYTES(path_of(labeller, task)),
			      task->column);
		task->source = strings_intern(labeller->strings, buffer_bytes(&labeller->text));
	}
	strings_intern(&labeller->files, source_line_from(path_of(labeller, task)).file);
	note(&labeller->source_by_name, task->texts[TEXT_NAME], task->source);
	note(&labeller->source_by_name, span_written_name(task), task->source);
	note(&labeller->source_by_line, line_key(task), task->source);
}

static int by_end(const void *left, const void *right, void *files)
{
	return path_compare_backwards(strings_get(files, *(const string_id *)left),
				      strings_get(files, *(const string_id *)right));
}

/* Whole parts of the path, and more than its last `shared` bytes. Most roles have a main.yml. */
static size_t tail_size(struct bytes file, size_t shared)
{
	size_t size = path_from_role(file).size;

	size = size > shared ? size : shared;
	while (size < file.size && file.data[file.size - 1 - size] != '/')
		size++;
	return size;
}

/* In the order of their ends, a file shares no more with any other than with a neighbour. */
static void measure_tails(struct labeller *labeller)
{
	struct strings *files = &labeller->files;
	size_t count = files->ends.count, with_previous = 0;
	AUTO_FREE string_id *order = xcalloc(count, sizeof(*order));

	labeller->tail_sizes = xcalloc(count, sizeof(size_t));
	for (string_id id = 0; id < count; id++)
		order[id] = id;
	qsort_r(order, count, sizeof(*order), by_end, files);
	for (size_t i = 0; i < count; i++) {
		struct bytes file = strings_get(files, order[i]);
		size_t with_next = path_shared_end(
			file, strings_get(files, i + 1 < count ? order[i + 1] : NO_ID));

		labeller->tail_sizes[order[i]] =
			tail_size(file, with_next > with_previous ? with_next : with_previous);
		with_previous = with_next;
	}
}

static void place_task(struct labeller *labeller, struct span *task)
{
	if (map_get(&labeller->source_by_name, task->texts[TEXT_NAME]) != SHARED &&
	    map_get(&labeller->source_by_name, span_written_name(task)) != SHARED)
		return;
	struct bytes file = source_line_from(path_of(labeller, task)).file;
	bool needs_column = map_get(&labeller->source_by_line, line_key(task)) == SHARED;
	struct bytes place =
		text_after(needs_column ? strings_get(labeller->strings, task->source)
					: path_of(labeller, task),
			   file.size - labeller->tail_sizes[strings_find(&labeller->files, file)]);

	labeller->text.size = 0;
	buffer_printf(&labeller->text, "%.*s", BYTES(place));
	task->place = strings_intern(labeller->strings, buffer_bytes(&labeller->text));
	task->label = label_with_place(labeller->strings, task->texts[TEXT_NAME], task);
}

void spans_label(struct spans *spans, struct strings *strings)
{
	struct labeller labeller = { strings };

	vector_for_each(span, &spans->all) {
		span->source = span->texts[TEXT_PATH];
		span->place = NO_ID;
		span->label = span->texts[TEXT_NAME];
		if (is_task_with_path(spans, span))
			add_task(&labeller, span);
	}
	measure_tails(&labeller);
	vector_for_each(span, &spans->all)
		if (is_task_with_path(spans, span))
			place_task(&labeller, span);
	map_deinit(&labeller.source_by_name);
	map_deinit(&labeller.source_by_line);
	strings_deinit(&labeller.files);
	free(labeller.tail_sizes);
	buffer_deinit(&labeller.text);
}

string_id label_with_place(struct strings *strings, string_id name, const struct span *span)
{
	if (span->place == NO_ID)
		return name;
	AUTO_FREE char *label =
		xasprintf("%s (%s)", name == NO_ID ? "(unnamed)" : strings_get(strings, name).data,
			  strings_get(strings, span->place).data);

	return strings_intern(strings, bytes_of(label));
}

struct bytes label_tail(struct bytes label)
{
	const char *close = label.size ? memrchr(label.data, ')', label.size) : NULL;
	const char *open = close ? memrchr(label.data, '(', (size_t)(close - label.data)) : NULL;

	if (!open || open == label.data || open[-1] != ' ' ||
	    !is_known(source_line_from((struct bytes){ open, (size_t)(close - open) }).line))
		return bytes_of("");
	return text_after(label, (size_t)(open - 1 - label.data));
}
