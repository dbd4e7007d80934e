#include "analysis/path/stages.h"

#include "analysis/label/label.h"
#include "analysis/label/labeller.h"
#include "analysis/path/path.h"
#include "base/text.h"

#define MOST_STAGES 8

/* A process with its descendants. */
struct subtree {
	int64_t critical_ns;
	int64_t cpu_ns;
	int64_t process_count;
	process_id heaviest_child; /* 0 for none, since the first process is nobody's child */
	uint32_t notable_children; /* those with a twentieth of the stretch */
};

static bool is_notable(const struct subtree *subtree, int64_t length_ns)
{
	return subtree->critical_ns > length_ns / 20;
}

static struct subtree *weigh_subtrees(const struct tree *tree, const struct spill *path,
				      int64_t start_ns, int64_t end_ns)
{
	struct subtree *subtrees = xcalloc(tree->processes.count, sizeof(*subtrees));

	spill_for_each(struct segment, segment, path)
		if (segment->thread != NO_ID)
			subtrees[tree->threads.items[segment->thread].process].critical_ns +=
				clamp64(segment->end_ns, start_ns, end_ns) -
				clamp64(segment->start_ns, start_ns, end_ns);
	for (process_id id = (process_id)tree->processes.count; id--;) {
		struct subtree *subtree = &subtrees[id];

		subtree->process_count++;
		subtree->cpu_ns = add_known(
			subtree->cpu_ns, add_known(tree->processes.items[id].own.cpu_ns,
						   tree->processes.items[id].unattributed_cpu_ns));
		if (tree->processes.items[id].parent == NO_ID)
			continue;
		struct subtree *above = &subtrees[tree->processes.items[id].parent];

		above->critical_ns += subtree->critical_ns;
		above->cpu_ns = add_known(above->cpu_ns, subtree->cpu_ns);
		above->process_count += subtree->process_count;
		above->notable_children += is_notable(subtree, end_ns - start_ns);
		if (!above->heaviest_child ||
		    subtree->critical_ns > subtrees[above->heaviest_child].critical_ns)
			above->heaviest_child = id;
	}
	return subtrees;
}

static bool is_most_of(int64_t part_ns, int64_t whole_ns)
{
	return ratio(part_ns, whole_ns) >= 0.8;
}

process_id stages_owner_of(const struct tree *tree, const struct spill *path, int64_t start_ns,
			   int64_t end_ns)
{
	AUTO_FREE struct subtree *subtrees = weigh_subtrees(tree, path, start_ns, end_ns);

	for (process_id id = (process_id)tree->processes.count; id--;)
		if (is_most_of(subtrees[id].critical_ns, end_ns - start_ns))
			return id;
	return NO_ID;
}

/* A subshell or a `sh -c` is better known by the one command that it ran. */
static process_id unwrap(const struct tree *tree, const struct subtree *subtrees, process_id id)
{
	for (;; id = subtrees[id].heaviest_child) {
		struct program program = programs_main_of(tree, id);
		const struct subtree *subtree = &subtrees[id];
		bool is_wrapper =
			label_is_of_shell(strings_get(tree->strings, program.argv)) &&
			(program.is_copy ||
			 text_contains(strings_get(tree->strings, program.label), " -c "));

		if (!is_wrapper || !subtree->heaviest_child ||
		    !is_most_of(subtrees[subtree->heaviest_child].critical_ns,
				subtree->critical_ns))
			return id;
	}
}

/* A recursive make runs the same command in each folder, and only that tells them apart. */
static struct bytes folder_of(const struct tree *tree, process_id id)
{
	string_id cwd = tree->processes.items[id].cwd;
	string_id first_cwd = tree->processes.items[tree->root].cwd;

	if (cwd == NO_ID || first_cwd == NO_ID || cwd == first_cwd)
		return (struct bytes){ 0 };
	return text_basename(strings_get(tree->strings, cwd));
}

/* A stage has a field for its folder, so its label does not give that again. */
static string_id label_of(const struct tree *tree, process_id id)
{
	string_id label = programs_main_of(tree, id).label;
	struct bytes text = strings_get(tree->strings, label);

	/* The labeller has interned the rest too. */
	return label_take_directory(&text).size && strings_find(tree->strings, text) != NO_ID
		       ? strings_find(tree->strings, text)
		       : label;
}

/*
 * Whether a stage had the job to itself, bar what only stood by throughout, as a server or `tee`
 * does. The rest of the job hangs from its ancestors.
 */
static bool ran_alone(const struct tree *tree, const struct subtree *subtrees, process_id stage,
		      int64_t wall_ns)
{
	const struct process *processes = tree->processes.items;
	AUTO_FREE bool *is_above = xcalloc(tree->processes.count, sizeof(bool));
	const int64_t start_ns = processes[stage].start_ns;
	const int64_t end_ns = known_or(processes[stage].end_ns, wall_ns);
	int64_t shared_ns = 0;

	for (process_id id = processes[stage].parent; id != NO_ID; id = processes[id].parent)
		is_above[id] = true;
	for (process_id id = 0; id < tree->processes.count; id++) {
		const struct process *other = &processes[id];
		int64_t other_end_ns = known_or(other->end_ns, wall_ns);
		int64_t overlap_ns = min64(other_end_ns, end_ns) - max64(other->start_ns, start_ns);
		/* Those that start together are born in some order. */
		bool stood_by = overlap_ns >= end_ns - start_ns - wall_ns / 100 &&
				other_end_ns >= end_ns &&
				subtrees[id].cpu_ns < (other_end_ns - other->start_ns) / 2;

		if (id != stage && !is_above[id] && other->parent != NO_ID &&
		    is_above[other->parent] && overlap_ns > 0 && !stood_by)
			shared_ns = add_known(shared_ns, overlap_ns);
	}
	return shared_ns <= (end_ns - start_ns) / 5;
}

stage_list stages_find(const struct tree *tree, const struct spill *path, int64_t wall_ns)
{
	stage_list stages = { 0 };

	if (tree->root == NO_ID || wall_ns < SECOND)
		return stages;
	AUTO_FREE struct subtree *subtrees = weigh_subtrees(tree, path, 0, wall_ns);
	process_id ancestor = tree->root;
	int64_t covered_ns = 0, reached_ns = 0;
	bool overlap = false, have_descendants = false;

	while (subtrees[ancestor].notable_children == 1)
		ancestor = subtrees[ancestor].heaviest_child;
	for (process_id id = ancestor + 1; id < tree->processes.count; id++) {
		const struct process *process = &tree->processes.items[id];

		if (process->parent != ancestor || !is_notable(&subtrees[id], wall_ns))
			continue;
		process_id inner = unwrap(tree, subtrees, id);

		vector_push(&stages,
			    (struct stage){ inner, label_of(tree, inner), folder_of(tree, inner),
					    subtrees[id].critical_ns, subtrees[id].process_count });
		covered_ns += subtrees[id].critical_ns;
		/* An end is an estimate, so a little overlap means nothing. */
		overlap |= process->start_ns < reached_ns - wall_ns / 100 ||
			   !ran_alone(tree, subtrees, id, wall_ns);
		reached_ns = known_or(process->end_ns, wall_ns);
		have_descendants |= subtrees[inner].process_count > 1;
	}
	/* Single processes are rows of the path already. */
	if (overlap || !have_descendants || stages.count > MOST_STAGES ||
	    !is_most_of(covered_ns, wall_ns))
		stages.count = 0;
	return stages;
}
