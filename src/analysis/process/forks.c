#include "analysis/process/forks.h"

#include "analysis/process/programs.h"

/* Of recordings that do not say. */
#define USUAL_PAGE_BYTES 4096

void forks_init(struct forks *forks)
{
	*forks = (struct forks){
		.total_ns = UNKNOWN,
		.parent = NO_ID,
		.parent_boot_faults = UNKNOWN,
		.parent_faults = UNKNOWN,
		.child_faults = UNKNOWN,
		.parent_fault_ns = UNKNOWN,
		.child_fault_ns = UNKNOWN,
		.page_bytes = USUAL_PAGE_BYTES,
		.caused = { UNKNOWN, UNKNOWN },
		.fault_waste_ns = UNKNOWN,
		.total_waste_ns = UNKNOWN,
		.cpu_waste_ns = UNKNOWN,
	};
	histogram_init(&forks->latencies, 60 * SECOND / MICROSECOND, 3);
}

void forks_deinit(struct forks *forks)
{
	histogram_deinit(&forks->latencies);
}

void forks_record(struct forks *forks, int64_t latency_ns, int64_t cpu_ns)
{
	int64_t nearest_us = add_known(latency_ns, MICROSECOND / 2) / MICROSECOND;

	histogram_record(&forks->latencies, max64(nearest_us, 1));
	forks->total_ns = add_known(forks->total_ns, latency_ns);
	forks->call_cpu_ns =
		add_known(forks->call_cpu_ns, min64(latency_ns, known_or(cpu_ns, INT64_MAX)));
}

void forks_add(struct forks *forks, const struct event *event)
{
	if (event->kind == EVENT_JOB_START) {
		forks->parent_fault_ns = event->job_start.parent_fault_ns;
		forks->child_fault_ns = event->job_start.child_fault_ns;
		if (event->job_start.page_bytes > 0)
			forks->page_bytes = event->job_start.page_bytes;
		if (is_known(event->job_start.sources) && event->job_start.sources & CAPTURE_PROBE)
			forks->total_ns = 0;
	} else if (event->kind == EVENT_FORK && is_known(event->fork.latency_ns)) {
		forks_record(forks, event->fork.latency_ns, event->fork.cpu_ns);
	}
}

static process_id choose_parent(const struct tree *tree)
{
	AUTO_FREE uint32_t *child_counts = xcalloc(tree->processes.count, sizeof(*child_counts));
	const struct process *processes = tree->processes.items;
	process_id parent = tree->root;

	for (process_id id = 0; id < tree->processes.count; id++) {
		if (processes[id].chose_boot_end)
			return id;
		if (processes[id].parent != NO_ID)
			child_counts[processes[id].parent]++;
	}
	/* Step down through wrappers such as `sh -c` and `time`, which have just one child. */
	for (process_id id = 0; parent != NO_ID && id < tree->processes.count; id++)
		if (processes[id].parent == parent && child_counts[parent] == 1 && child_counts[id])
			parent = id;
	return parent;
}

static void count_faults(struct forks *forks, const struct tree *tree)
{
	AUTO_FREE bool *descends = xcalloc(tree->processes.count, sizeof(bool));
	const struct process *parent = &tree->processes.items[forks->parent];

	descends[forks->parent] = true;
	for (process_id id = forks->parent + 1; id < tree->processes.count; id++) {
		const struct process *process = &tree->processes.items[id];

		descends[id] = process->parent != NO_ID && descends[process->parent] &&
			       !process_is_remote(process);
		if (descends[id]) {
			forks->child_count++;
			forks->child_faults =
				add_known(forks->child_faults, usage_faults(process->own));
		}
	}
	forks->parent_boot_faults = parent->boot_faults;
	if (!forks->child_count && (parent->has_probe || parent->was_followed)) {
		forks->parent_boot_faults =
			known_or(parent->boot_faults, usage_faults(parent->own));
		forks->child_faults = 0;
	}
	if (is_known(forks->parent_boot_faults) && is_known(usage_faults(parent->own)))
		forks->parent_faults =
			max64(usage_faults(parent->own) - forks->parent_boot_faults, 0);
}

static int64_t peak_pages(const struct forks *forks, const struct process *process)
{
	return is_known(process->peak_rss_bytes) ? process->peak_rss_bytes / forks->page_bytes
						 : UNKNOWN;
}

/* About how many pages a process had at most, at a time: only those can a fork have shared. */
static int64_t pages_at(const struct forks *forks, const struct tree *tree, thread_id thread,
			int64_t time_ns)
{
	const struct process *process = tree_process_of(tree, thread);
	struct program program = programs_at(tree, thread, time_ns);

	if (program_is_last(&program))
		return known_or(peak_pages(forks, process), usage_faults(process->own));
	return known_or(program.faults, usage_faults(process->own));
}

/* A page that is copied adds nothing to the resident set, and a new one does. */
static int64_t without_new_pages(int64_t faults, int64_t pages_before, int64_t pages_after)
{
	if (!is_known(pages_before) || !is_known(pages_after))
		return faults;
	return max64(faults - max64(pages_after - pages_before, 0), 0);
}

/* Those on its parent's pages, which it has only until it execs. vfork shares them instead. */
static int64_t faults_as_child(const struct forks *forks, const struct tree *tree,
			       const struct process *process)
{
	thread_id creator = tree->threads.items[process->first_thread].creator;
	struct program first = programs_get(
		tree, programs_first_of(tree, (process_id)(process - tree->processes.items)));

	if (!first.is_copy || (process->has_execed && !tree_process_of(tree, creator)->fork_count))
		return 0;
	int64_t shared = pages_at(forks, tree, creator, process->start_ns);
	int64_t faults =
		known_or(program_is_last(&first) ? usage_faults(process->own) : first.faults, 0);

	if (program_is_last(&first))
		faults = without_new_pages(faults, shared, peak_pages(forks, process));
	return min64(faults, known_or(shared, INT64_MAX));
}

/* Each of its forks can make it fault once more on each of its pages. */
static int64_t faults_as_parent(const struct forks *forks, const struct process *process)
{
	if (!process->has_execed || !is_known(process->boot_faults))
		return 0;
	int64_t pages = peak_pages(forks, process);
	int64_t faults = max64(usage_faults(process->own) - process->boot_faults, 0);

	return min64(without_new_pages(faults, process->boot_faults, pages),
		     scale64(known_or(pages, process->boot_faults), process->fork_count, 1));
}

static int64_t price_of(const struct forks *forks, struct fork_faults faults)
{
	return add_known(scale64(faults.parent, forks->parent_fault_ns, 1),
			 scale64(faults.child, forks->child_fault_ns, 1));
}

static bool can_price(const struct forks *forks)
{
	return is_known(forks->parent_faults) && is_known(forks->child_faults) &&
	       is_known(forks->parent_fault_ns) && is_known(forks->child_fault_ns);
}

/* If the probe reads faults at execs, an exec with no reading followed a spawn, not a fork. */
static bool knows_faults_before_exec(const struct tree *tree)
{
	vector_for_each(program, &tree->replaced)
		if (is_known(program->faults))
			return true;
	vector_for_each(process, &tree->processes)
		if (process->has_execed && process->parent != NO_ID &&
		    !process_is_remote(process) &&
		    tree->processes.items[process->parent].fork_count)
			return false;
	return true;
}

/* Tearing down a copied address space at exit costs about as much as building it. */
static int64_t cost_of_calls(const struct forks *forks)
{
	return scale64(forks->call_cpu_ns, 2, 1);
}

/* A loss to faults and to calls, either as CPU or as wall time. */
struct waste {
	int64_t faults_ns;
	int64_t calls_ns;
};

/* These are estimates, and the job's own figures are not. */
static void set_waste(struct forks *forks, struct waste on_cpu, struct waste on_wall,
		      int64_t cpu_ns, int64_t wall_ns)
{
	int64_t most_cpu_ns = known_or(cpu_ns, INT64_MAX);
	int64_t most_ns = min64(known_or(wall_ns, INT64_MAX), most_cpu_ns);

	forks->fault_waste_ns = min64(on_wall.faults_ns, most_ns);
	if (!is_known(forks->total_ns))
		return;
	forks->total_waste_ns = min64(add_known(on_wall.faults_ns, on_wall.calls_ns), most_ns);
	forks->cpu_waste_ns = min64(add_known(on_cpu.faults_ns, on_cpu.calls_ns), most_cpu_ns);
}

static void estimate_waste(struct forks *forks, const struct tree *tree,
			   const struct utilisation *utilisation, int64_t cpu_ns, int64_t wall_ns)
{
	struct waste on_cpu = { .calls_ns = cost_of_calls(forks) }, on_wall = { 0 };
	int64_t each_call_ns = scale64(on_cpu.calls_ns, 1, forks->count);

	forks->caused = (struct fork_faults){ 0 };
	vector_for_each(process, &tree->processes) {
		if (process_is_remote(process) || process_is_of_daemon(process))
			continue;
		struct fork_faults caused = { faults_as_parent(forks, process),
					      faults_as_child(forks, tree, process) };
		int64_t cost_ns = min64(price_of(forks, caused), known_or(process->own.cpu_ns, 0));

		forks->caused.parent = add_known(forks->caused.parent, caused.parent);
		forks->caused.child = add_known(forks->caused.child, caused.child);
		on_cpu.faults_ns = add_known(on_cpu.faults_ns, cost_ns);
		on_wall.faults_ns = add_known(
			on_wall.faults_ns, utilisation_wall_share(utilisation, process, cost_ns));
		if (process - tree->processes.items != tree->root)
			on_wall.calls_ns = add_known(
				on_wall.calls_ns,
				utilisation_wall_share(utilisation, process, each_call_ns));
	}
	set_waste(forks, on_cpu, on_wall, cpu_ns, wall_ns);
}

void forks_finish(struct forks *forks, const struct tree *tree,
		  const struct utilisation *utilisation, int64_t cpu_ns, int64_t wall_ns)
{
	forks->count = -(tree->root != NO_ID);
	vector_for_each(process, &tree->processes)
		forks->count += !process_is_remote(process) && !process_is_of_daemon(process);
	forks->count = max64(forks->count, forks->latencies.total);
	if (forks->count && !forks->latencies.total)
		forks->total_ns = UNKNOWN;
	forks->parent = choose_parent(tree);
	if (forks->parent != NO_ID)
		count_faults(forks, tree);
	if (can_price(forks) && knows_faults_before_exec(tree))
		estimate_waste(forks, tree, utilisation, cpu_ns, wall_ns);
}

void forks_estimate_from_totals(struct forks *forks, int64_t cpu_ns, int64_t wall_ns)
{
	if (!can_price(forks))
		return;
	/* A fork shares the pages that the parent had, each of which it had faulted in. */
	int64_t shared = is_known(forks->parent_boot_faults)
				 ? scale64(forks->parent_boot_faults, forks->count, 1)
				 : INT64_MAX;

	forks->caused = (struct fork_faults){ min64(forks->parent_faults, shared),
					      min64(forks->child_faults, shared) };

	struct waste on_cpu = { price_of(forks, forks->caused), cost_of_calls(forks) };
	struct waste on_wall = on_cpu;

	if (is_known(wall_ns) && cpu_ns > wall_ns)
		on_wall = (struct waste){ scale64(on_cpu.faults_ns, wall_ns, cpu_ns),
					  scale64(on_cpu.calls_ns, wall_ns, cpu_ns) };
	set_waste(forks, on_cpu, on_wall, cpu_ns, wall_ns);
}

int64_t forks_parent_faults_ns(const struct forks *forks, const struct process *process)
{
	return can_price(forks)
		       ? scale64(faults_as_parent(forks, process), forks->parent_fault_ns, 1)
		       : UNKNOWN;
}

int64_t forks_child_faults_ns(const struct forks *forks, const struct tree *tree,
			      const struct process *process)
{
	return can_price(forks)
		       ? scale64(faults_as_child(forks, tree, process), forks->child_fault_ns, 1)
		       : UNKNOWN;
}

int64_t forks_percentile_ns(const struct forks *forks, double percent)
{
	if (!forks->latencies.total)
		return UNKNOWN;
	return histogram_percentile(&forks->latencies, percent) * MICROSECOND;
}

int64_t forks_rate_at_p99(const struct forks *forks)
{
	int64_t p99_ns = forks_percentile_ns(forks, 99);

	return p99_ns > 0 ? SECOND / p99_ns : UNKNOWN;
}

int64_t forks_per_child(const struct forks *forks, int64_t faults)
{
	return is_known(faults) && forks->child_count ? faults / forks->child_count : UNKNOWN;
}
