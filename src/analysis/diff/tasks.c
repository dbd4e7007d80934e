#include "analysis/diff/tasks.h"

#include <inttypes.h>

#include "analysis/spans/labels.h"
#include "base/bytes.h"

/* What two tasks of one name may have in common, from the most telling down. */
enum likeness {
	LIKE_IN_NUMBER, /* their files, and how many tasks of that name those have */
	LIKE_IN_ORDER,	/* their files, and the last task before them that has no namesake */
	LIKE_IN_FILE,
	LIKE_IN_NAME,
	LIKENESS_COUNT
};

struct known_task {
	string_id keys[LIKENESS_COUNT]; /* as of the last run that had it */
	uint32_t run;
	uint32_t rank;	/* in that run, by first start */
	bool is_marked; /* its name alone would not tell which it is */
};

/* A name that stands for a task in every run. */
struct task_alias {
	string_id name;
	string_id plain;
	string_id label; /* in the last run that had it */
	uint32_t run;
};

/* A task of the run in hand. */
struct newcomer {
	struct known_task task;
	span_id first;
	uint32_t group;
};

void known_tasks_deinit(struct known_tasks *known)
{
	strings_deinit(&known->strings);
	vector_deinit(&known->all);
	vector_deinit(&known->aliases);
	map_deinit(&known->alias_by_name);
	map_deinit(&known->plain_by_label);
}

static string_id key_of(struct known_tasks *known, enum likeness likeness, uint32_t wider,
			uint32_t detail)
{
	const uint32_t parts[] = { likeness, wider, detail };

	return strings_intern(&known->strings,
			      (struct bytes){ (const char *)parts, sizeof(parts) });
}

/* Without the folders above it, since each run may have a checkout of its own. */
static struct bytes file_of(const struct report *report, const struct span *task)
{
	struct bytes path = strings_get(&report->strings, task->texts[TEXT_PATH]);
	struct bytes place = task->place != NO_ID ? strings_get(&report->strings, task->place)
			     : path_from_role(path).size ? path_from_role(path)
							 : text_basename(path);

	return text_take_until(&place, ':');
}

static void describe(struct known_tasks *known, const struct report *report,
		     struct newcomer *newcomers, uint32_t count)
{
	AUTO(map_deinit) struct map counts = { 0 }; /* less one */
	string_id landmark = NO_ID;

	for (uint32_t i = 0; i < count; i++) {
		const struct span *span = spans_at(report->spans, newcomers[i].first);
		struct known_task *task = &newcomers[i].task;
		string_id *keys = task->keys;

		*task = (struct known_task){ .run = known->run_count, i, span->place != NO_ID };
		keys[LIKE_IN_NAME] = strings_intern_unless_empty(
			&known->strings, strings_get(&report->strings, span_written_name(span)));
		keys[LIKE_IN_FILE] =
			key_of(known, LIKE_IN_FILE, keys[LIKE_IN_NAME],
			       strings_intern_unless_empty(&known->strings, file_of(report, span)));
		keys[LIKE_IN_ORDER] = key_of(known, LIKE_IN_ORDER, keys[LIKE_IN_FILE], landmark);
		landmark = task->is_marked ? landmark : keys[LIKE_IN_NAME];
		map_put(&counts, keys[LIKE_IN_FILE], (map_get(&counts, keys[LIKE_IN_FILE]) + 1));
	}
	for (uint32_t i = 0; i < count; i++) {
		string_id *keys = newcomers[i].task.keys;

		keys[LIKE_IN_NUMBER] = key_of(known, LIKE_IN_NUMBER, keys[LIKE_IN_FILE],
					      map_get(&counts, keys[LIKE_IN_FILE]));
	}
}

static int by_run_and_rank(const void *left, const void *right, void *tasks)
{
	const struct known_task *a = (struct known_task *)tasks + *(const uint32_t *)left;
	const struct known_task *b = (struct known_task *)tasks + *(const uint32_t *)right;

	return compare64(b->run, a->run) ?: compare64(a->rank, b->rank);
}

/* Pairs in order the tasks that are alike, and have no partner yet. */
static void pair_by(struct known_tasks *known, enum likeness likeness,
		    const struct newcomer *newcomers, uint32_t count, uint32_t *partners)
{
	struct known_task *all = known->all.items;
	AUTO_FREE uint32_t *order = xcalloc(known->all.count, sizeof(*order));
	AUTO_FREE uint32_t *next_alike = ids_create(known->all.count);
	AUTO(map_deinit) struct map first_by_key = { 0 };

	for (uint32_t id = 0; id < known->all.count; id++)
		order[id] = id;
	qsort_r(order, known->all.count, sizeof(*order), by_run_and_rank, all);
	for (size_t i = known->all.count; i-- && all[order[i]].run != known->run_count;) {
		next_alike[order[i]] = map_get(&first_by_key, all[order[i]].keys[likeness]);
		map_put(&first_by_key, all[order[i]].keys[likeness], order[i]);
	}
	for (const struct newcomer *newcomer = newcomers; newcomer < newcomers + count;
	     newcomer++) {
		string_id key = newcomer->task.keys[likeness];
		uint32_t id = map_get(&first_by_key, key);

		if (id == NO_ID || partners[newcomer->group] != NO_ID)
			continue;
		bool was_marked = all[id].is_marked;

		map_put(&first_by_key, key, next_alike[id]);
		partners[newcomer->group] = id;
		all[id] = newcomer->task;
		all[id].is_marked = was_marked;
	}
}

static int by_first_span(const void *left, const void *right, void *spans)
{
	const struct newcomer *a = left, *b = right;

	return compare64(spans_at(spans, a->first)->start_ns, spans_at(spans, b->first)->start_ns)
		       ?: compare64(a->first, b->first);
}

uint32_t *known_tasks_pair(struct known_tasks *known, const struct report *report)
{
	const group_list *groups = &report->groups->by[BY_TASK];
	const uint32_t count = (uint32_t)groups->count;
	AUTO_FREE struct newcomer *newcomers = xcalloc(count, sizeof(*newcomers));
	uint32_t *partners = ids_create(count);

	known->run_count++;
	for (uint32_t i = 0; i < count; i++)
		newcomers[i] = (struct newcomer){ .first = groups->items[i].first, i };
	qsort_r(newcomers, count, sizeof(*newcomers), by_first_span, (void *)report->spans);
	describe(known, report, newcomers, count);
	for (enum likeness likeness = 0; likeness < LIKENESS_COUNT; likeness++)
		pair_by(known, likeness, newcomers, count, partners);
	for (uint32_t i = 0; i < count; i++)
		if (partners[newcomers[i].group] == NO_ID)
			partners[newcomers[i].group] =
				(uint32_t)vector_push(&known->all, newcomers[i].task);
	return partners;
}

string_id known_tasks_name(struct known_tasks *known, struct strings *names, uint32_t task,
			   struct bytes name, size_t at, struct bytes place)
{
	string_id plain = strings_intern(names, name);

	if (!known->all.items[task].is_marked)
		return plain;
	AUTO_FREE char *marked = xasprintf("%.*s\x1f%" PRIu32, BYTES(name), task);
	AUTO_FREE char *label = place.size ? xasprintf("%.*s (%.*s)%.*s", (int)at, name.data,
						       BYTES(place), BYTES(text_after(name, at)))
					   : xasprintf("%.*s", BYTES(name));
	string_id id = strings_intern(names, bytes_of(marked));

	if (map_get(&known->alias_by_name, id) == NO_ID)
		map_put(&known->alias_by_name, id,
			(uint32_t)vector_push(&known->aliases, (struct task_alias){ 0 }));
	known->aliases.items[map_get(&known->alias_by_name, id)] =
		(struct task_alias){ id, plain, strings_intern(names, bytes_of(label)),
				     known->run_count };
	return id;
}

struct map known_tasks_labels(struct known_tasks *known, struct strings *names)
{
	AUTO(map_deinit) struct map last_runs = { 0 }; /* by label */
	struct map labels = { 0 };

	vector_for_each(alias, &known->aliases) {
		uint32_t run = map_get(&last_runs, alias->label);

		map_put(&last_runs, alias->label,
			run == NO_ID || run < alias->run ? alias->run : run);
	}
	/* Another task may have moved to the line of one that is gone. */
	vector_for_each(alias, &known->aliases) {
		bool is_displaced = alias->run < map_get(&last_runs, alias->label);
		AUTO_FREE char *label = xasprintf("%s%s", is_displaced ? "former " : "",
						  strings_get(names, alias->label).data);
		string_id id = strings_intern(names, bytes_of(label));

		map_put(&labels, alias->name, id);
		map_put(&known->plain_by_label, id, alias->plain);
	}
	return labels;
}

string_id known_tasks_plain_name(const struct known_tasks *known, string_id label)
{
	string_id plain = map_get(&known->plain_by_label, label);

	return plain == NO_ID ? label : plain;
}
