#include "analysis/ansible/phase_sums.h"

#include "analysis/path/segment.h"

static struct phase_row empty_row(uint32_t task, string_id host)
{
	return (struct phase_row){ task, host, .login_ns = UNKNOWN, .quickest_trip_ns = UNKNOWN };
}

static void add_stretch(struct phase_row *row, const struct ssh_stretch *stretch)
{
	struct phase_sum *sum = &row->phases[stretch->phase];
	int64_t ns = ssh_stretch_ns(stretch);

	row->total_ns = add_known(row->total_ns, ns);
	sum->count += stretch->is_counted;
	sum->is_inferred |= stretch->is_inferred;
	if (ns)
		sum->total_ns = add_known(sum->total_ns, ns);
	else if (stretch->activity == SSH_LOGIN && stretch->is_guess && !sum->total_ns)
		sum->total_ns = UNKNOWN;
	if (!stretch->is_counted)
		return;
	if (stretch->activity == SSH_LOGIN) {
		row->login_ns = add_known(row->login_ns, ns ?: UNKNOWN);
		return;
	}
	row->round_trip_count++;
	if (ns && !stretch->is_cut_short && !stretch->is_guess)
		row->quickest_trip_ns = min64(known_or(row->quickest_trip_ns, ns), ns);
}

struct phase_row phase_row_of_span(const struct phases *phases, span_id span)
{
	struct ssh_stretches stretches = phases_of_task(phases, span);
	struct phase_row row = empty_row(NO_ID, NO_ID);

	for (size_t i = 0; i < stretches.count; i++)
		add_stretch(&row, &stretches.items[i]);
	return row;
}

static struct phase_row *row_for(phase_rows *rows, struct map *by_key, uint32_t task,
				 string_id host)
{
	uint64_t key = (uint64_t)task << 32 | host;

	if (map_get(by_key, key) == NO_ID)
		map_put(by_key, key, (uint32_t)vector_push(rows, empty_row(task, host)));
	return &rows->items[map_get(by_key, key)];
}

static int by_falling_length(const void *left, const void *right)
{
	const struct phase_row *a = left, *b = right;

	return compare64(b->total_ns, a->total_ns)
		       ?: compare64(a->task, b->task) ?: compare64(a->host, b->host);
}

static void sum_path(struct phase_sums *sums, const struct phases *phases,
		     const struct spans *spans, const struct spill *path)
{
	spill_for_each(struct segment, segment, path) {
		const struct ssh_stretch *stretch =
			phases_at(phases, spans, segment->span, segment->start_ns);

		if (!stretch)
			continue;
		sums->on_path[stretch->phase].total_ns += segment->end_ns - segment->start_ns;
		sums->on_path[stretch->phase].is_inferred |= stretch->is_inferred;
	}
}

void phase_sums_init(struct phase_sums *sums, const struct phases *phases,
		     const struct spans *spans, const struct groups *groups,
		     const struct spill *path)
{
	AUTO(map_deinit) struct map pairs = { 0 };
	AUTO(map_deinit) struct map tasks = { 0 };
	AUTO(map_deinit) struct map machines = { 0 };

	*sums = (struct phase_sums){ .all = empty_row(NO_ID, NO_ID) };
	if (!phases->stretches.count)
		return;
	vector_for_each(stretch, &phases->stretches) {
		const struct span *span = spans_at(spans, stretch->task);
		uint32_t task = groups_index_of(groups, span);

		add_stretch(row_for(&sums->by_task_and_host, &pairs, task, span->texts[TEXT_HOST]),
			    stretch);
		add_stretch(row_for(&sums->by_task, &tasks, task, NO_ID), stretch);
		add_stretch(row_for(&sums->by_machine, &machines, NO_ID, stretch->host), stretch);
		add_stretch(&sums->all, stretch);
	}
	vector_sort(&sums->by_task, by_falling_length);
	vector_sort(&sums->by_machine, by_falling_length);
	sum_path(sums, phases, spans, path);
}

void phase_sums_deinit(struct phase_sums *sums)
{
	vector_deinit(&sums->by_task_and_host);
	vector_deinit(&sums->by_task);
	vector_deinit(&sums->by_machine);
}
