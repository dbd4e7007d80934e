/* Gives each observed test the status that a file of results has for it. */
#include "analysis/results/results.h"
#include "analysis/tests/tests.h"
#include "base/bytes.h"
#include "base/hash.h"
#include "privacy/mask.h"

/* Of the parts of pytest's --junit-prefix. */
#define MOST_PREFIXES 4

/* An observed test, as one of the processes that could write its result would look for it. */
struct entry {
	span_id span;
	uint32_t earlier; /* of the same key, or NO_ID */
	bool is_spread;	  /* those of its key so far ran in several processes */
};

struct join {
	struct results *results;
	struct spans *spans;
	const struct tree *tree;
	VECTOR(struct entry) entries;
	struct map latest_by_key;
	struct map observers; /* processes whose own tests were observed one by one */
	uint32_t *joined_by;  /* for each span, the last report that had it */
	struct buffer text;
};

/* pytest's unit/a.py::TestB::test_c[x/y] is unit.a.TestB.test_c[x/y] in its XML. */
static struct bytes dotted(struct buffer *out, struct bytes id)
{
	struct bytes parameters = id, plain = text_take_until(&parameters, '[');
	const char *colons = memmem(plain.data, plain.size, "::", 2);
	size_t at = colons ? (size_t)(colons - id.data) : 0;
	struct bytes file = text_without_suffix((struct bytes){ id.data, at }, ".py");

	out->size = 0;
	for (size_t i = 0; i < file.size; i++)
		buffer_append_byte(out, file.data[i] == '/' ? '.' : file.data[i]);
	for (; at < plain.size; at++) {
		bool is_separator = text_starts_with(text_after(id, at), "::");

		buffer_append_byte(out, is_separator ? '.' : id.data[at]);
		at += is_separator;
	}
	buffer_append(out, id.data + at, id.size - at);
	return buffer_bytes(out);
}

static uint64_t key_of(struct bytes id, process_id writer)
{
	return hash_combine(text_hash(id), writer);
}

static void add_entry(struct join *join, struct bytes id, process_id writer, span_id span)
{
	uint64_t key = key_of(id, writer);
	struct entry entry = { span, map_get(&join->latest_by_key, key) };

	if (entry.earlier != NO_ID) {
		const struct entry *earlier = &join->entries.items[entry.earlier];

		entry.is_spread =
			earlier->is_spread || test_process(spans_at(join->spans, earlier->span)) !=
						      test_process(spans_at(join->spans, span));
	}
	if (writer != NO_ID)
		map_put(&join->latest_by_key, key, (uint32_t)vector_push(&join->entries, entry));
}

/* The writer is the runner, or the controller of the worker that ran it, or the test itself. */
static void add_observed(struct join *join, span_id id)
{
	const struct span *span = spans_at(join->spans, id);
	bool is_unit = span_is_test_unit(span);
	struct bytes name =
		strings_get(join->tree->strings, span->texts[is_unit ? TEXT_PATH : TEXT_NAME]);

	if (!is_unit)
		map_put(&join->observers, span->owner, 0);
	if (!name.size)
		return;
	name = dotted(&join->text, name);
	add_entry(join, name, span->owner, id);
	add_entry(join, name, join->tree->processes.items[span->owner].parent, id);
	add_entry(join, name, span->worker, id);
}

/* A test that was run again has several spans, and its last result goes with the last of those. */
static struct span *take_span(struct join *join, uint32_t report, uint64_t key)
{
	uint32_t at = map_get(&join->latest_by_key, key);

	while (at != NO_ID && join->joined_by[join->entries.items[at].span] == report)
		at = join->entries.items[at].earlier;
	if (at == NO_ID)
		return NULL;
	join->joined_by[join->entries.items[at].span] = report;
	return spans_at(join->spans, join->entries.items[at].span);
}

/* Masking can give several tests one id. Only their order then tells them apart. */
static bool is_ambiguous(const struct join *join, struct bytes id, uint64_t key, bool is_in_order)
{
	uint32_t at = map_get(&join->latest_by_key, key);

	return at != NO_ID && join->entries.items[at].earlier != NO_ID && text_contains(id, MASK) &&
	       (!is_in_order || join->entries.items[at].is_spread);
}

/* False if the test was not observed. */
static bool join_test(struct join *join, uint32_t report, process_id writer,
		      const struct reported_test *test)
{
	struct bytes id = dotted(&join->text, strings_get(join->tree->strings, test->name));
	struct span *span = NULL;
	/* Otherwise it is from a cache, which also has the results of earlier runs. */
	bool is_of_run = is_known(test->suite);

	for (int i = 0; !span && id.size && i <= (is_of_run ? MOST_PREFIXES : 0);
	     i++, text_take_until(&id, '.')) {
		if (is_ambiguous(join, id, key_of(id, writer), is_of_run))
			return true;
		span = take_span(join, report, key_of(id, writer));
	}
	if (!span || (!is_of_run && span->is_unfinished))
		return false;
	map_put(&join->results->test_by_span, (uint64_t)(span - join->spans->all.items),
		(uint32_t)(test - join->results->tests.items));
	if (test->status != NO_ID)
		span->texts[TEXT_STATUS] = test->status;
	/* The end of a worker's last file may not have shown. */
	if (span->is_inferred && is_known(test->duration_ns))
		span->end_ns = min64(span->end_ns, span->start_ns + test->duration_ns);
	return !span_is_test_unit(span);
}

/* A process that only scans saw is found to be gone some time after its end. */
static void end_with_process(struct span *test, const struct tree *tree)
{
	if (test->worker != NO_ID && attribute_find(buffer_bytes(&test->attributes), "runner").size)
		test->end_ns =
			clamp64(known_or(tree->processes.items[test->worker].end_ns, test->end_ns),
				test->start_ns, test->end_ns);
}

void results_join(struct results *results, struct spans *spans, const struct tree *tree)
{
	AUTO_FREE uint32_t *joined_by = ids_create(spans->all.count);
	struct join join = { results, spans, tree, .joined_by = joined_by };

	for (span_id id = 0; id < spans->all.count; id++) {
		if (spans_at(spans, id)->kind != SPAN_TEST)
			continue;
		end_with_process(spans_at(spans, id), tree);
		if (results->tests.count)
			add_observed(&join, id);
	}
	for (uint32_t at = 0; at < results->reports.count; at++) {
		struct result_report *report = &results->reports.items[at];

		report->was_observed = map_get(&join.observers, report->writer) != NO_ID;
		for (size_t i = report->count; i--;)
			report->was_observed |= join_test(&join, at, report->writer,
							  &results->tests.items[report->first + i]);
	}
	vector_deinit(&join.entries);
	map_deinit(&join.latest_by_key);
	map_deinit(&join.observers);
	buffer_deinit(&join.text);
}
