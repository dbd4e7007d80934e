#include "analysis/path/ranking.h"

#include "analysis/label/labeller.h"

static uint32_t command_named(struct ranking *ranking, struct map *by_name, string_id name)
{
	uint32_t index = map_get(by_name, name);

	if (index == NO_ID) {
		index = (uint32_t)vector_push(&ranking->commands,
					      (struct command){ .name = name,
								.cpu_ns = UNKNOWN,
								.peak_rss_bytes = UNKNOWN });
		map_put(by_name, name, index);
	}
	return index;
}

/* Not if it only carries on a fork, or a launcher of the same name, as mvn's JVM does. */
static bool is_new_run(const struct tree *tree, program_id id)
{
	struct program program = programs_get(tree, id);
	struct program previous = programs_get(tree, programs_previous(tree, id));

	return !program.is_copy &&
	       (previous.is_copy || previous.label != program.label ||
		previous.command != program.command || previous.argv == program.argv);
}

static void count_program(struct ranking *ranking, const struct tree *tree, program_id id,
			  const struct program *program)
{
	struct command *command = &ranking->commands.items[program->command];

	command->count += is_new_run(tree, id);
	command->cpu_ns = add_known(command->cpu_ns, program->cpu_ns);
	if (!program_is_last(program))
		return;
	command->copy_count += program->is_copy;
	command->peak_rss_bytes = max64(command->peak_rss_bytes,
					tree->processes.items[program->process].peak_rss_bytes);
}

static void group_commands(struct ranking *ranking, struct tree *tree, struct map *by_name)
{
	AUTO_FREE struct program_name *names =
		labelling_run(&(struct labelling){ tree, tree->strings });

	programs_for_each(id, tree) {
		struct program program = programs_get(tree, id);

		program.command = command_named(ranking, by_name, names[id].command);
		programs_name(tree, id, names[id].label, program.command);
		count_program(ranking, tree, id, &program);
	}
	/* Forks count as runs if they renamed themselves, or their original was not seen. */
	vector_for_each(command, &ranking->commands) {
		if (!command->count) {
			command->count = max64(command->copy_count, 1);
			command->copy_count = 0;
		}
	}
}

static int by_falling_cpu(const void *left, const void *right)
{
	const struct command *a = left, *b = right;

	return compare64(b->cpu_ns, a->cpu_ns) ?: compare64(a->name, b->name);
}

static void sort_commands(struct ranking *ranking, struct tree *tree, const struct map *by_name)
{
	AUTO_FREE uint32_t *ranks = xcalloc(ranking->commands.count, sizeof(*ranks));

	vector_sort(&ranking->commands, by_falling_cpu);
	for (uint32_t i = 0; i < ranking->commands.count; i++)
		ranks[map_get(by_name, ranking->commands.items[i].name)] = i;
	for (program_id id = 0; id < programs_count(tree); id++) {
		struct program program = programs_get(tree, id);

		programs_name(tree, id, program.label, ranks[program.command]);
	}
}

void path_row_add_segment(struct path_row *row, const struct segment *segment)
{
	int64_t length_ns = segment->end_ns - segment->start_ns;

	row->total_ns += length_ns;
	row->split.ns[segment->state] += length_ns;
}

int path_row_by_falling_length(const void *left, const void *right)
{
	const struct path_row *a = left, *b = right;

	return compare64(b->total_ns, a->total_ns) ?: compare64(a->label, b->label);
}

void ranking_init(struct ranking *ranking, struct tree *tree)
{
	AUTO(map_deinit) struct map by_name = { 0 };

	*ranking = (struct ranking){ 0 };
	group_commands(ranking, tree, &by_name);
	sort_commands(ranking, tree, &by_name);
}

void ranking_deinit(struct ranking *ranking)
{
	vector_deinit(&ranking->commands);
	vector_deinit(&ranking->path_rows);
}

/* As `timeout` does, which goes by the label of the command that it runs. */
static bool is_wrapped(const struct tree *tree, program_id id, const bool *is_counted)
{
	struct program program = programs_get(tree, id);
	program_id previous = programs_previous(tree, id);

	if (previous == NO_ID || programs_get(tree, previous).is_copy)
		previous = programs_starter_of(tree, program.process);
	struct program wrapper = programs_get(tree, previous);

	return wrapper.label == program.label &&
	       (wrapper.command != program.command || !is_new_run(tree, id)) &&
	       is_counted[previous];
}

void ranking_add_path(struct ranking *ranking, const struct tree *tree, const struct spill *path)
{
	AUTO(map_deinit) struct map by_label = { 0 };
	AUTO_FREE bool *is_counted = xcalloc(programs_count(tree), sizeof(bool));

	spill_for_each(struct segment, segment, path) {
		program_id id = programs_id_at(tree, segment->thread, segment->start_ns);
		struct program program = programs_get(tree, id);
		string_id label = program.label;
		int64_t length_ns = segment->end_ns - segment->start_ns;

		if (map_get(&by_label, label) == NO_ID)
			map_put(&by_label, label,
				(uint32_t)vector_push(&ranking->path_rows,
						      (struct path_row){ .label = label }));
		struct path_row *row = &ranking->path_rows.items[map_get(&by_label, label)];

		path_row_add_segment(row, segment);
		path_row_add_segment(&ranking->whole_path, segment);
		ranking->inferred_ns += segment->is_inferred ? length_ns : 0;
		if (segment->state == STATE_RUNNABLE && !segment_is_remote(tree, segment))
			ranking->local_queued_ns += length_ns;
		if (id == NO_ID)
			continue;
		ranking->commands.items[program.command].critical_ns += length_ns;
		if (process_is_of_daemon(tree_process_of(tree, segment->thread)))
			row->daemon_ns += length_ns;
		row->process_count +=
			!is_counted[id] && !program.is_copy && !is_wrapped(tree, id, is_counted);
		is_counted[id] = true;
	}
	vector_sort(&ranking->path_rows, path_row_by_falling_length);
}
