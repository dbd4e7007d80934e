/*
 * A step belongs to the folder of its output, or else to its working directory. No one depth suits
 * every tree, so a folder is divided into its subfolders only if it has over half of the CPU time.
 */
#include "analysis/overview/folders.h"

#include "analysis/report.h"
#include "base/text.h"

#define DEEPEST 32
/* CMake compiles lib/a.c for a target into CMakeFiles/TARGET.dir/lib/a.c.o. */
#define TARGET_PREFIX "CMakeFiles/"
#define TARGET_SUFFIX ".dir"

/* Sums by path. The items of the tally are ids in `paths`. */
struct sums {
	struct strings paths;
	struct tally tally;
};

static void sums_deinit(struct sums *sums)
{
	strings_deinit(&sums->paths);
	tally_deinit(&sums->tally);
}

/* Rows are made in the order of the ids, so an id is also the index of its row. */
static void sums_add(struct sums *sums, struct bytes path, int64_t count, int64_t cpu_ns)
{
	tally_add_row(&sums->tally,
		      (struct tally_row){ 0, strings_intern(&sums->paths, path), count, cpu_ns });
}

static int64_t sums_get(const struct sums *sums, struct bytes path)
{
	string_id id = strings_find(&sums->paths, path);

	return id < sums->tally.rows.count ? sums->tally.rows.items[id].sum : 0;
}

/* Empty for the folder that the job started in. */
static struct bytes folder_of(const struct report *report, const struct step *step)
{
	const struct process *processes = report->tree->processes.items;
	string_id cwd = processes[step->busiest].cwd;

	if (step->output == NO_ID)
		return cwd == NO_ID || cwd == processes[report->tree->root].cwd
			       ? bytes_of("")
			       : steps_short_path(report, cwd);
	struct bytes path = steps_short_path(report, step->output);
	const char *slash = memrchr(path.data, '/', path.size);

	return (struct bytes){ path.data, slash ? (size_t)(slash - path.data) : 0 };
}

/* Takes a target's folder from the front of `rest`, if one is there, and returns its name. */
static struct bytes take_target(struct bytes *rest)
{
	if (!text_starts_with(*rest, TARGET_PREFIX))
		return (struct bytes){ 0 };
	struct bytes after = text_after(*rest, strlen(TARGET_PREFIX));
	struct bytes name = text_take_until(&after, '/');

	if (!text_ends_with(name, TARGET_SUFFIX) || text_equals(name, TARGET_SUFFIX))
		return (struct bytes){ 0 };
	*rest = after;
	return text_without_suffix(name, TARGET_SUFFIX);
}

/* The folders from the outermost down to `path` itself. Returns how many there are. */
static int list_ancestors(struct bytes path, struct bytes ancestors[DEEPEST])
{
	struct bytes rest = text_after(path, text_count_leading(path, "/"));
	int count = 0;

	do {
		if (!take_target(&rest).size)
			text_take_until(&rest, '/');
		ancestors[count++] =
			(struct bytes){ path.data, path.size - rest.size - (rest.size > 0) };
	} while (rest.size && count < DEEPEST);
	return count;
}

static struct folder_use describe(struct strings *strings, struct bytes path,
				  const struct tally_row *row)
{
	struct bytes rest = path, target = { 0 };

	while (rest.size && !(target = take_target(&rest)).size)
		text_take_until(&rest, '/');
	if (!target.size)
		rest = path.size ? path : bytes_of(".");
	return (struct folder_use){ strings_intern_unless_empty(strings, rest),
				    strings_intern_unless_empty(strings, target), row->count,
				    row->sum };
}

folder_list folders_find(const struct report *report)
{
	AUTO(sums_deinit) struct sums own = { 0 };
	AUTO(sums_deinit) struct sums below = { 0 };
	AUTO(sums_deinit) struct sums chosen = { 0 };
	struct bytes ancestors[DEEPEST];
	folder_list folders = { 0 };
	int64_t all_ns = 0;

	vector_for_each(step, &report->of_job->steps.all) {
		if (step->has_steps || step->group == NO_ID || !is_known(step->cpu_ns))
			continue;
		sums_add(&own, folder_of(report, step), 1, step->cpu_ns);
		all_ns = add_known(all_ns, step->cpu_ns);
	}
	vector_for_each(row, &own.tally.rows)
		for (int i = list_ancestors(strings_get(&own.paths, row->item), ancestors); i--;)
			sums_add(&below, ancestors[i], row->count, row->sum);
	vector_for_each(row, &own.tally.rows) {
		int last = list_ancestors(strings_get(&own.paths, row->item), ancestors) - 1;
		int depth = 0;

		while (depth < last && sums_get(&below, ancestors[depth]) > all_ns / 2)
			depth++;
		sums_add(&chosen, ancestors[depth], row->count, row->sum);
	}
	tally_sort(&chosen.tally);
	vector_for_each(row, &chosen.tally.rows)
		vector_push(&folders, describe(report->tree->strings,
					       strings_get(&chosen.paths, row->item), row));
	return folders;
}

bool folders_are_telling(const folder_list *folders)
{
	int64_t step_count = 0, cpu_ns = 0;

	vector_for_each(folder, folders) {
		step_count += folder->step_count;
		cpu_ns = add_known(cpu_ns, folder->cpu_ns);
	}
	return cpu_ns && step_count >= 2 * (int64_t)folders->count &&
	       ratio(folders->items->cpu_ns, cpu_ns) < 0.9;
}
