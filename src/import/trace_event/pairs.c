/* Gives each begin its end. */
#include "base/text.h"
#include "import/trace_event/threads.h"
#include "model/span.h"

/* An end looks this far for its begin, so that a file of unmatched ends takes linear time. */
#define FARTHEST_BEGIN 256

static int by_time(const void *left, const void *right)
{
	const struct trace_slice *a = left, *b = right;

	if (a->key != b->key)
		return compare64(a->key, b->key);
	return compare64(a->start_ns, b->start_ns) ?: compare64(a->order, b->order);
}

static int outermost_first(const void *left, const void *right)
{
	const struct trace_slice *a = left, *b = right;

	if (a->key != b->key || a->start_ns != b->start_ns)
		return by_time(a, b);
	return compare64(b->end_ns, a->end_ns) ?: compare64(a->order, b->order);
}

/* Most threads are in order already, and qsort() would take as much memory again. */
static void sort_slices(struct trace_thread *thread, int (*compare)(const void *, const void *))
{
	for (size_t i = 1; i < thread->slices.count; i++) {
		if (compare(&thread->slices.items[i - 1], &thread->slices.items[i]) > 0) {
			vector_sort(&thread->slices, compare);
			return;
		}
	}
}

static bool agree_on(const char *key, struct bytes begin, struct bytes end)
{
	struct bytes ours = attribute_find(end, key);
	struct bytes theirs = ours.size ? attribute_find(begin, key) : ours;

	return !theirs.size || text_same(ours, theirs);
}

static bool closes(const struct strings *strings, const struct trace_slice *begin,
		   const struct trace_slice *end)
{
	/* A host runs one task at a time, and a templated name may have changed meanwhile. */
	if (begin->label == end->label || begin->flags & end->flags & SLICE_TASK)
		return true;
	struct bytes first = strings_get(strings, begin->label);
	struct bytes second = strings_get(strings, end->label);

	return agree_on("name", first, second) && agree_on("category", first, second);
}

static void close_slice(struct trace_threads *threads, struct trace_slice *begin,
			const struct trace_slice *end)
{
	begin->end_ns = end->start_ns;
	begin->flags &= ~SLICE_UNFINISHED;
	if (!(begin->flags & SLICE_TASK))
		return;
	struct bytes label = strings_get(&threads->strings, begin->label);
	struct bytes status = attribute_find(strings_get(&threads->strings, end->label), "status");

	if (!status.size)
		return;
	threads->scratch.size = 0;
	buffer_append(&threads->scratch, label.data, label.size);
	buffer_printf(&threads->scratch, "status=%.*s%c", BYTES(status), '\0');
	begin->label = strings_intern(&threads->strings, buffer_bytes(&threads->scratch));
}

typedef VECTOR(struct trace_slice *) slice_stack;

static void close_innermost(struct trace_threads *threads, slice_stack *open,
			    const struct trace_slice *end)
{
	for (size_t above = 0; above < open->count && above < FARTHEST_BEGIN; above++) {
		struct trace_slice **at = &open->items[open->count - 1 - above];

		if (closes(&threads->strings, *at, end)) {
			close_slice(threads, *at, end);
			memmove(at, at + 1, above * sizeof(struct trace_slice *));
			open->count--;
			return;
		}
	}
	threads->unmatched_count++;
}

static void pair_thread(struct trace_threads *threads, struct trace_thread *thread)
{
	struct trace_slice *kept = thread->slices.items;
	slice_stack open = { 0 };

	sort_slices(thread, by_time);
	vector_for_each(slice, &thread->slices) {
		if (open.count && open.items[0]->key != slice->key)
			open.count = 0;
		if (slice->phase == PHASE_END) {
			close_innermost(threads, &open, slice);
			continue;
		}
		*kept = *slice;
		if (kept->phase == PHASE_BEGIN) {
			kept->end_ns = threads->last_ns;
			kept->flags |= SLICE_UNFINISHED;
			vector_push(&open, kept);
		}
		kept++;
	}
	thread->slices.count = (size_t)(kept - thread->slices.items);
	vector_for_each(slice, &open)
		threads->has_unfinished_task |= ((*slice)->flags & SLICE_TASK) != 0;
	vector_deinit(&open);
}

void trace_threads_pair(struct trace_threads *threads)
{
	vector_for_each(thread, &threads->all) {
		if (thread->needs_pairing)
			pair_thread(threads, thread);
		vector_for_each(slice, &thread->slices) {
			/* clang writes a slice as it ends, so the later of two twins is outside. */
			if (threads->is_of_clang)
				slice->order = slice->role == ROLE_UNIT ? 0 : ~slice->order;
			else
				slice->role = ROLE_NONE;
		}
		sort_slices(thread, outermost_first);
	}
	threads->ignored_count += trace_flows_link(&threads->flows);
}
