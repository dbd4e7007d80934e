#include "analysis/process/programs.h"

/* One with no name may have made an exec that nobody saw. */
static bool is_copy(const struct process *process)
{
	return !process->has_execed && process->parent != NO_ID && !process->is_remote_command &&
	       (process->argv != NO_ID || process->name != NO_ID);
}

static struct program present_program(const struct tree *tree, const struct process *process)
{
	return (struct program){
		.end_ns = INT64_MAX,
		.cpu_ns = process->last_program_cpu_ns,
		.faults = UNKNOWN,
		.process = (process_id)(process - tree->processes.items),
		.argv = process->argv,
		.name = process->name,
		.label = process->label,
		.command = process->command,
		.is_copy = is_copy(process),
	};
}

/* The probe tells of an exec inside posix_spawn() or system() only some time after it. */
static bool was_seen_before_exec(const struct process *process, const struct readings *readings,
				 int64_t time_ns)
{
	if (!process->seen_from_birth)
		return is_copy(process);
	return is_known(readings->sampled.cpu_ns) ||
	       (readings->last_seen_ns < time_ns && (process->was_followed || !process->has_probe));
}

void programs_replace(struct tree *tree, struct process *process, int64_t time_ns)
{
	const struct readings *readings = tree_readings_of(tree, process);
	struct program program = present_program(tree, process);

	if (!process->has_execed && !was_seen_before_exec(process, readings, time_ns))
		return;
	program.end_ns = time_ns;
	program.is_copy = !process->has_execed;
	program.cpu_ns = readings->sampled.cpu_ns;
	if (readings->last_seen_ns == time_ns)
		program.faults = usage_faults(readings->sampled);
	process->replaced = (uint32_t)vector_push(&tree->replaced, program);
}

void programs_restore(struct tree *tree, struct process *process)
{
	if (process->replaced == NO_ID) {
		const struct process *parent =
			process->parent == NO_ID ? NULL : &tree->processes.items[process->parent];

		process->has_execed = false;
		/* The scan came just before the probe's report, and may find no argv. */
		if (parent && parent->has_probe)
			process->argv = parent->argv;
		return;
	}
	struct program *program = &tree->replaced.items[process->replaced];

	process->has_execed = !program->is_copy;
	process->argv = program->argv;
	process->name = program->name;
	process->replaced = program->process = NO_ID;
}

static int by_process_and_end(const void *left, const void *right)
{
	const struct program *a = left, *b = right;

	return compare64(a->process, b->process)    ?: compare64(a->end_ns, b->end_ns)
	       ?: compare64(b->is_copy, a->is_copy) ?: compare64(a->cpu_ns, b->cpu_ns);
}

static bool is_replaced_in(const struct tree *tree, size_t id, process_id process)
{
	return id < tree->replaced.count && tree->replaced.items[id].process == process;
}

void programs_finish(struct tree *tree)
{
	uint32_t at = 0;

	vector_sort(&tree->replaced, by_process_and_end);
	for (process_id id = 0; id < tree->processes.count; id++) {
		struct process *process = &tree->processes.items[id];
		int64_t whole_ns = process->own.cpu_ns, given_ns = 0;

		process->replaced = is_replaced_in(tree, at, id) ? at : NO_ID;
		for (; is_replaced_in(tree, at, id); at++) {
			int64_t *cpu_ns = &tree->replaced.items[at].cpu_ns;

			if (!is_known(*cpu_ns) || !is_known(whole_ns)) {
				*cpu_ns = UNKNOWN;
				continue;
			}
			*cpu_ns = clamp64(*cpu_ns, given_ns, whole_ns) - given_ns;
			given_ns += *cpu_ns;
		}
		process->last_program_cpu_ns = whole_ns - given_ns;
	}
	/* Those that were restored belong to no process, and so sorted last. */
	tree->replaced.count = at;
}

struct program programs_get(const struct tree *tree, program_id id)
{
	if (id == NO_ID)
		return (struct program){ INT64_MAX, UNKNOWN, UNKNOWN, NO_ID,
					 NO_ID,	    NO_ID,   NO_ID,   NO_ID };
	if (id < tree->replaced.count)
		return tree->replaced.items[id];
	return present_program(tree, &tree->processes.items[id - tree->replaced.count]);
}

void programs_name(struct tree *tree, program_id id, string_id label, uint32_t command)
{
	if (id < tree->replaced.count) {
		tree->replaced.items[id].label = label;
		tree->replaced.items[id].command = command;
	} else {
		tree->processes.items[id - tree->replaced.count].label = label;
		tree->processes.items[id - tree->replaced.count].command = command;
	}
}

program_id programs_first_of(const struct tree *tree, process_id process)
{
	if (process >= tree->processes.count)
		return NO_ID;
	uint32_t first = tree->processes.items[process].replaced;

	return first == NO_ID ? programs_last_of(tree, process) : first;
}

program_id programs_next(const struct tree *tree, program_id id)
{
	if (id >= tree->replaced.count)
		return programs_first_of(tree, (process_id)(id - tree->replaced.count + 1));
	process_id process = tree->replaced.items[id].process;

	return is_replaced_in(tree, id + 1, process) ? id + 1 : programs_last_of(tree, process);
}

/* The index after those of its programs that had ended by a time. A process may have very many. */
static size_t skip_ended(const struct tree *tree, process_id process, int64_t time_ns)
{
	size_t at = tree->processes.items[process].replaced;

	for (size_t stride = 1; stride;) {
		size_t probe = at + stride - 1;

		if (is_replaced_in(tree, probe, process) &&
		    tree->replaced.items[probe].end_ns <= time_ns) {
			at += stride;
			stride *= 2;
		} else {
			stride /= 2;
		}
	}
	return at;
}

program_id programs_id_at(const struct tree *tree, thread_id thread, int64_t time_ns)
{
	if (thread == NO_ID)
		return NO_ID;
	process_id process = tree->threads.items[thread].process;
	size_t at = skip_ended(tree, process, time_ns);

	return is_replaced_in(tree, at, process) ? (program_id)at : programs_last_of(tree, process);
}

struct program programs_at(const struct tree *tree, thread_id thread, int64_t time_ns)
{
	return programs_get(tree, programs_id_at(tree, thread, time_ns));
}

struct program programs_main_of(const struct tree *tree, process_id process)
{
	const struct process *life = &tree->processes.items[process];
	program_id longest = programs_last_of(tree, process);
	int64_t start_ns = life->start_ns, longest_ns = 0;

	for (uint32_t at = life->replaced; is_replaced_in(tree, at, process); at++) {
		if (tree->replaced.items[at].end_ns - start_ns > longest_ns) {
			longest_ns = tree->replaced.items[at].end_ns - start_ns;
			longest = at;
		}
		start_ns = tree->replaced.items[at].end_ns;
	}
	if (known_or(life->end_ns, INT64_MAX) - start_ns >= longest_ns)
		longest = programs_last_of(tree, process);
	return programs_get(tree, longest);
}

program_id programs_previous(const struct tree *tree, program_id id)
{
	process_id process = programs_get(tree, id).process;

	if (id == programs_first_of(tree, process))
		return NO_ID;
	return id < tree->replaced.count ? id - 1
					 : (program_id)skip_ended(tree, process, INT64_MAX) - 1;
}

program_id programs_starter_of(const struct tree *tree, process_id process)
{
	const struct thread *first =
		&tree->threads.items[tree->processes.items[process].first_thread];

	return programs_id_at(tree, first->creator, first->start_ns);
}

program_id programs_model_of(const struct tree *tree, program_id id)
{
	struct program copy = programs_get(tree, id);

	if (!copy.is_copy)
		return NO_ID;
	program_id model_id = programs_starter_of(tree, copy.process);
	struct program model = programs_get(tree, model_id);

	return model.argv == copy.argv && (copy.argv != NO_ID || model.name == copy.name) ? model_id
											  : NO_ID;
}

int64_t programs_exec_before(const struct tree *tree, process_id process, int64_t time_ns)
{
	size_t at = skip_ended(tree, process, time_ns - 1);

	return at > tree->processes.items[process].replaced ? tree->replaced.items[at - 1].end_ns
							    : 0;
}
