#include "analysis/trace/weights.h"

#include "base/bytes.h"

/* That of libz.so.1.3 is ".so". */
static string_id intern_extension(struct strings *strings, string_id output)
{
	struct bytes name =
		text_basename(output == NO_ID ? bytes_of("") : strings_get(strings, output));

	for (const char *dot;
	     name.size && (dot = memrchr(name.data, '.', name.size)) && dot > name.data;) {
		struct bytes last = text_after(name, (size_t)(dot - name.data) + 1);

		if (last.size > text_count_leading(last, "0123456789")) {
			AUTO_FREE char *extension = xasprintf(".%.*s", BYTES(last));

			return strings_intern(strings, bytes_of(extension));
		}
		name.size = (size_t)(dot - name.data);
	}
	return strings_intern(strings, bytes_of("(none)"));
}

struct boundary {
	int64_t time_ns;
	uint32_t step;
	bool is_end;
};

static int by_time(const void *left, const void *right)
{
	const struct boundary *a = left, *b = right;

	return compare64(a->time_ns, b->time_ns) ?: compare64(a->is_end, b->is_end);
}

/* A step's share is how far, while it ran, a clock went that slows down as more steps run. */
static void share_time(struct weights *weights)
{
	VECTOR(struct boundary) boundaries = { 0 };
	int64_t time_ns = 0, clock_ns = 0, running = 0;

	for (uint32_t i = 0; i < weights->steps.count; i++) {
		const struct weighted_time *step = &weights->steps.items[i];

		vector_push(&boundaries, (struct boundary){ step->start_ns, i, false });
		vector_push(&boundaries,
			    (struct boundary){ step->start_ns + step->total_ns, i, true });
	}
	vector_sort(&boundaries, by_time);
	vector_for_each(boundary, &boundaries) {
		struct weighted_time *step = &weights->steps.items[boundary->step];

		clock_ns += running ? (boundary->time_ns - time_ns) / running : 0;
		time_ns = boundary->time_ns;
		running += boundary->is_end ? -1 : 1;
		step->weighted_ns = boundary->is_end ? clock_ns - step->weighted_ns : clock_ns;
	}
	vector_deinit(&boundaries);
}

static void sum_by_extension(struct weights *weights)
{
	AUTO(map_deinit) struct map rows = { 0 };

	vector_for_each(step, &weights->steps) {
		if (map_get(&rows, step->extension) == NO_ID)
			map_put(&rows, step->extension,
				(uint32_t)vector_push(
					&weights->extensions,
					(struct weighted_time){ .name = step->extension }));
		struct weighted_time *row =
			&weights->extensions.items[map_get(&rows, step->extension)];

		row->count++;
		row->total_ns = add_known(row->total_ns, step->total_ns);
		row->weighted_ns += step->weighted_ns;
		weights->total_ns = add_known(weights->total_ns, step->total_ns);
	}
}

static int by_falling_weight(const void *left, const void *right)
{
	const struct weighted_time *a = left, *b = right;

	return compare64(b->weighted_ns, a->weighted_ns) ?: compare64(a->name, b->name);
}

struct weights *weights_create(const struct slices *slices, struct strings *strings)
{
	struct weights *weights = xcalloc(1, sizeof(*weights));

	vector_for_each(slice, &slices->brief) {
		string_id name = slices->labels.items[slice->label].name;

		if (slice->flags & SLICE_STEP)
			vector_push(&weights->steps,
				    (struct weighted_time){ name, intern_extension(strings, name),
							    1, slice->start_ns,
							    slice->end_ns - slice->start_ns });
	}
	share_time(weights);
	sum_by_extension(weights);
	vector_sort(&weights->steps, by_falling_weight);
	vector_sort(&weights->extensions, by_falling_weight);
	return weights;
}

void weights_destroy(struct weights *weights)
{
	if (!weights)
		return;
	vector_deinit(&weights->steps);
	vector_deinit(&weights->extensions);
	free(weights);
}
