#include "analysis/findings/commands.h"

#include "analysis/findings/finder.h"
#include "analysis/label/label.h"
#include "analysis/process/lookup.h"
#include "base/containers/tally.h"
#include "base/text.h"

struct bytes process_full_command(const struct report *report, process_id id)
{
	const struct process *process = &report->tree->processes.items[id];
	struct bytes name = strings_get(&report->strings, command_name(report, process->command));
	struct bytes label = strings_get(&report->strings, process->label);

	if (label.size <= name.size + 1 || memcmp(label.data, name.data, name.size) != 0)
		return name;
	struct bytes rest = text_after(label, name.size + 1);
	struct bytes word = text_take_until(&rest, ' ');

	/* A label may have a file or a folder in that place. The table is slow to search. */
	return text_contains(word, ".") || text_starts_with(word, "(") ||
			       !label_takes_subcommand(name)
		       ? name
		       : (struct bytes){ label.data, name.size + 1 + word.size };
}

char *command_quote(const struct report *report, uint32_t command)
{
	const struct tree *tree = report->tree;
	struct bytes name = strings_get(&report->strings, command_name(report, command));
	AUTO(tally_deinit) struct tally by_name = { 0 }; /* the items are each name's first run */
	AUTO(map_deinit) struct map first_runs = { 0 };
	int64_t cpu_ns = 0;

	if (!label_takes_subcommand(name))
		return finding_quote(report, command_name(report, command));
	for (process_id id = 0; id < tree->processes.count; id++) {
		if (tree->processes.items[id].command != command)
			continue;
		uint64_t key = text_hash(process_full_command(report, id));
		int64_t own_ns = known_or(tree->processes.items[id].own.cpu_ns, 0);

		if (map_get(&first_runs, key) == NO_ID)
			map_put(&first_runs, key, id);
		tally_add(&by_name, 0, map_get(&first_runs, key), own_ns);
		cpu_ns = add_known(cpu_ns, own_ns);
	}
	tally_sort(&by_name);
	struct bytes full = by_name.rows.count && ratio(by_name.rows.items->sum, cpu_ns) >= 0.9
				    ? process_full_command(report, by_name.rows.items->item)
				    : name;

	return by_name.rows.count == 1 || full.size == name.size
		       ? xasprintf("`%.*s`", BYTES(full))
		       : xasprintf("`%.*s` (mostly `%.*s`)", BYTES(name), BYTES(full));
}
