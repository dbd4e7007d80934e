#include "analysis/ranking.h"

#include "analysis/label.h"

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

/* Returns the name of its command. */
static string_id label_process(struct tree *tree, struct process *process, struct buffer *label)
{
	label->size = 0;
	size_t command_size = label_append(label, strings_get(&tree->strings, process->argv));

	if (!command_size) {
		struct bytes name = strings_get(&tree->strings, process->name);

		label->size = 0;
		name = name.size ? name : bytes_of("(unknown)");
		buffer_append(label, name.data, name.size);
		command_size = name.size;
	}
	process->label = strings_intern(&tree->strings, buffer_bytes(label));
	return strings_intern(&tree->strings, (struct bytes){ label->data, command_size });
}

static const struct process *parent_if_alike(const struct tree *tree, const struct process *process)
{
	if (process->parent == NO_ID)
		return NULL;
	const struct process *parent = &tree->processes.items[process->parent];

	return parent->argv == process->argv && parent->name == process->name ? parent : NULL;
}

static void group_commands(struct ranking *ranking, struct tree *tree)
{
	AUTO(buffer_deinit) struct buffer label = { 0 };
	AUTO(map_deinit) struct map by_name = { 0 };

	vector_for_each(process, &tree->processes) {
		/* An argv may take megabytes, and any number of forks may share it. */
		const struct process *model = parent_if_alike(tree, process);

		if (model) {
			process->label = model->label;
			process->command = model->command;
		} else {
			process->command = command_named(ranking, &by_name,
							 label_process(tree, process, &label));
		}
		struct command *command = &ranking->commands.items[process->command];

		command->count++;
		command->unexeced_count += process->seen_from_birth && !process->has_execed;
		command->cpu_ns = add_known(command->cpu_ns, process->own.cpu_ns);
		command->peak_rss_bytes = max64(command->peak_rss_bytes, process->peak_rss_bytes);
	}
}

static int by_falling_cpu(const void *left, const void *right)
{
	const struct command *a = left, *b = right;

	return compare64(b->cpu_ns, a->cpu_ns) ?: compare64(a->name, b->name);
}

static void sort_commands(struct ranking *ranking, struct tree *tree)
{
	AUTO(map_deinit) struct map place_by_name = { 0 };

	vector_for_each(process, &tree->processes)
		process->command = ranking->commands.items[process->command].name;
	vector_sort(&ranking->commands, by_falling_cpu);
	for (uint32_t i = 0; i < ranking->commands.count; i++)
		map_put(&place_by_name, ranking->commands.items[i].name, i);
	vector_for_each(process, &tree->processes)
		process->command = map_get(&place_by_name, process->command);
}

void step_add_segment(struct step *step, const struct segment *segment)
{
	int64_t length_ns = segment->end_ns - segment->start_ns;

	step->total_ns += length_ns;
	step->split.ns[segment->state] += length_ns;
}

int step_by_falling_length(const void *left, const void *right)
{
	const struct step *a = left, *b = right;

	return compare64(b->total_ns, a->total_ns) ?: compare64(a->label, b->label);
}

static void group_steps(struct ranking *ranking, const struct tree *tree, const struct spill *path)
{
	AUTO(spill_reader_deinit) struct spill_reader reader = spill_read(path);
	AUTO(map_deinit) struct map by_label = { 0 };
	AUTO_FREE bool *is_counted = xcalloc(tree->processes.count, sizeof(bool));

	for (const struct segment *segment; (segment = spill_reader_next(&reader));) {
		const struct process *process =
			segment->thread == NO_ID ? NULL : tree_process_of(tree, segment->thread);
		string_id label = process ? process->label : NO_ID;
		int64_t length_ns = segment->end_ns - segment->start_ns;

		if (map_get(&by_label, label) == NO_ID)
			map_put(&by_label, label,
				(uint32_t)vector_push(&ranking->steps,
						      (struct step){ .label = label }));
		struct step *step = &ranking->steps.items[map_get(&by_label, label)];

		step_add_segment(step, segment);
		step_add_segment(&ranking->whole_path, segment);
		ranking->inferred_ns += segment->is_inferred ? length_ns : 0;
		if (!process)
			continue;
		ranking->commands.items[process->command].critical_ns += length_ns;
		step->process_count += !is_counted[process - tree->processes.items];
		is_counted[process - tree->processes.items] = true;
	}
	vector_sort(&ranking->steps, step_by_falling_length);
}

void ranking_init(struct ranking *ranking, struct tree *tree, const struct spill *path)
{
	*ranking = (struct ranking){ 0 };
	group_commands(ranking, tree);
	sort_commands(ranking, tree);
	group_steps(ranking, tree, path);
}

void ranking_deinit(struct ranking *ranking)
{
	vector_deinit(&ranking->commands);
	vector_deinit(&ranking->steps);
}
