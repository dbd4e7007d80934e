/* Adds up the log of calls by command. */
#include "analysis/process/programs.h"
#include "analysis/waits/calls.h"

static int by_falling_time(const void *left, const void *right)
{
	const struct call_total *a = left, *b = right;

	return compare64(b->total_ns, a->total_ns) ?: compare64(a->thread, b->thread);
}

static uint32_t find_total(struct calls *calls, struct strings *keys, uint32_t command,
			   const struct call_record *record)
{
	const struct object *object = objects_get(&calls->objects, record->object);
	/* Those with no name go by their kind, or every pipe of a build would have a row. */
	uint32_t key[] = { command, record->call, record->outcome, object->kind, object->name };
	uint32_t index = strings_intern(keys, (struct bytes){ (char *)key, sizeof(key) });

	if (index == calls->totals.count)
		vector_push(&calls->totals, (struct call_total){
						    .command = command,
						    .call = record->call,
						    .outcome = record->outcome,
						    .reason = record->reason,
						    .bytes = UNKNOWN,
						    .shortest_ns = INT64_MAX,
						    .longest_ns = UNKNOWN,
					    });
	return index;
}

static void add_record(struct call_total *total, const struct call_record *record)
{
	int64_t each_ns = record->total_ns / record->count;

	total->is_inferred |= record->is_inferred;
	total->count += record->count;
	total->total_ns = add_known(total->total_ns, record->total_ns);
	total->bytes = add_known(total->bytes, record->bytes);
	total->shortest_ns = min64(total->shortest_ns, each_ns);
	if (each_ns > total->longest_ns) {
		total->longest_ns = each_ns;
		total->thread = record->thread;
		total->object = record->object;
	}
}

void calls_sum(struct calls *calls, const struct tree *tree)
{
	AUTO(strings_deinit) struct strings keys = { 0 };
	AUTO(map_deinit) struct map counted = { 0 };

	spill_for_each(struct call_record, record, &calls->log) {
		/* The start of one that a scan found may be put before its program's. */
		struct program program = programs_at(
			tree, record->thread, max64(record->start_ns, call_return_ns(record) - 1));
		uint32_t index = find_total(calls, &keys, program.command, record);
		uint64_t pair = (uint64_t)index << 32 | program.process;

		add_record(&calls->totals.items[index], record);
		calls->totals.items[index].process_count += map_get(&counted, pair) == NO_ID;
		map_put(&counted, pair, 0);
	}
	vector_sort(&calls->totals, by_falling_time);
}
