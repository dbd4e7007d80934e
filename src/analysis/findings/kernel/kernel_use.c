#include "analysis/findings/kernel/kernel_use.h"

#include "base/text.h"

#define COPIERS "cp mv cat tar rsync install cpio tee"
#define BUSIEST_COMMANDS 8

/* What each costs on a fast machine. A slow or a virtual one may take many times as long. */
#define CALL_NS 500
#define FAULT_NS 500
#define COPIED_BYTES_PER_NS 6
#define ZEROED_BYTES_PER_NS 10
#define MOST_SLOWDOWN 10

bool kernel_use_is_copier(const struct report *report, const struct kernel_use *use)
{
	return finding_is_run_of(report, use->name, COPIERS);
}

bool kernel_call_is_lookup(enum call call)
{
	return call == CALL_OPEN || call == CALL_STAT || call == CALL_READDIR ||
	       call == CALL_UNLINK || call == CALL_RENAME || call == CALL_MKDIR;
}

static void add_transfers(struct transfers *sum, int64_t count, int64_t bytes)
{
	sum->count = add_known(sum->count, count);
	sum->bytes = add_known(sum->bytes, bytes);
}

static struct kernel_use *use_of(const kernel_use_list *uses, uint32_t command)
{
	vector_for_each(use, uses)
		if (use->command == command)
			return use;
	return NULL;
}

static void add_processes(const struct report *report, kernel_use_list *uses)
{
	AUTO_FREE int64_t *read_cpu_ns = xcalloc(uses->count, sizeof(int64_t));

	vector_for_each(entry, &report->of_job->resources.all) {
		const struct process *process = &report->tree->processes.items[entry->process];
		struct kernel_use *use =
			use_of(uses, programs_main_of(report->tree, entry->process).command);

		if (!use || !is_known(entry->figures.system_ns))
			continue;
		read_cpu_ns[use - uses->items] =
			add_known(read_cpu_ns[use - uses->items], process->own.cpu_ns);
		use->system_ns = add_known(use->system_ns, entry->figures.system_ns);
		add_transfers(&use->reads, entry->io.read_count, entry->io.read_bytes);
		add_transfers(&use->writes, entry->io.write_count, entry->io.written_bytes);
		use->faults = add_known(use->faults, process->own.minor_faults);
		use->peak_rss_bytes = add_known(use->peak_rss_bytes, process->peak_rss_bytes);
		use->switches = add_known(use->switches, entry->figures.voluntary_switches);
		use->ns[CAUSE_FORKS] = add_known(use->ns[CAUSE_FORKS], process->fork_cost_ns);
	}
	vector_for_each(use, uses)
		use->system_ns = read_cpu_ns[use - uses->items] < use->cpu_ns / 2
					 ? UNKNOWN
					 : min64(use->system_ns, use->cpu_ns);
}

/* The kernel's counts leave out send() and recv(), and the probe's leave out stdio. */
static void add_timed_calls(const struct report *report, struct kernel_use *use)
{
	struct transfers reads = { 0 }, writes = { 0 };

	vector_for_each(total, &report->of_job->calls.totals) {
		if (total->command != use->command || total->is_inferred)
			continue;
		if (kernel_call_is_lookup(total->call))
			use->ns[CAUSE_LOOKUPS] = add_known(use->ns[CAUSE_LOOKUPS], total->total_ns);
		else if (total->outcome == OUTCOME_DONE && total->call == CALL_READ)
			add_transfers(&reads, total->count, total->bytes);
		else if (total->outcome == OUTCOME_DONE && total->call == CALL_WRITE)
			add_transfers(&writes, total->count, total->bytes);
	}
	if (reads.count > use->reads.count)
		use->reads = reads;
	if (writes.count > use->writes.count)
		use->writes = writes;
}

/* Lookups and forks were timed. The rest of the system time goes to the causes that were counted.
 */
static void divide_system_time(struct kernel_use *use)
{
	int64_t left_ns = known_or(use->system_ns, use->cpu_ns), least_ns = 0;

	for (enum kernel_cause cause = CAUSE_LOOKUPS; cause <= CAUSE_FORKS; cause++) {
		use->ns[cause] = min64(use->ns[cause], left_ns);
		left_ns -= use->ns[cause];
	}
	use->ns[CAUSE_READS] = scale64(use->reads.count, CALL_NS, 1);
	use->ns[CAUSE_WRITES] = scale64(use->writes.count, CALL_NS, 1);
	use->ns[CAUSE_COPYING] =
		add_known(use->reads.bytes, use->writes.bytes) / COPIED_BYTES_PER_NS;
	use->ns[CAUSE_FAULTS] =
		max64(scale64(use->faults, FAULT_NS, 1), use->peak_rss_bytes / ZEROED_BYTES_PER_NS);
	for (enum kernel_cause cause = 0; cause < CAUSE_LOOKUPS; cause++)
		least_ns = add_known(least_ns, use->ns[cause]);
	left_ns =
		min64(left_ns, scale64(least_ns, is_known(use->system_ns) ? MOST_SLOWDOWN : 1, 1));
	for (enum kernel_cause cause = 0; cause < CAUSE_LOOKUPS; cause++)
		use->ns[cause] = scale64(use->ns[cause], left_ns, least_ns);
}

kernel_use_list kernel_uses_of(const struct report *report)
{
	kernel_use_list uses = { 0 };

	for (uint32_t i = 0; i < report->ranking->commands.count; i++) {
		const struct command *command = &report->ranking->commands.items[i];

		if (command->cpu_ns >= LEAST_COST / 2 &&
		    (i < BUSIEST_COMMANDS || finding_is_worthwhile(report, command->critical_ns)))
			vector_push(&uses,
				    (struct kernel_use){
					    .command = i,
					    .name = command->name,
					    .run_count = command->count + command->copy_count,
					    .cpu_ns = command->cpu_ns,
				    });
	}
	add_processes(report, &uses);
	vector_for_each(use, &uses) {
		add_timed_calls(report, use);
		divide_system_time(use);
	}
	return uses;
}

const struct call_total *kernel_top_total(const struct report *report, const struct kernel_use *use,
					  enum call call)
{
	vector_for_each(total, &report->of_job->calls.totals)
		if (total->command == use->command && total->call == call && !total->is_inferred)
			return total;
	return NULL;
}

char *kernel_object_of(const struct report *report, const struct call_total *total)
{
	static const char *const kinds[OBJECT_KIND_END] = {
		[OBJECT_FILE] = "a file",	  [OBJECT_DEVICE] = "a device",
		[OBJECT_TERMINAL] = "a terminal", [OBJECT_PIPE] = "a pipe",
		[OBJECT_FIFO] = "a FIFO",	  [OBJECT_UNIX] = "a socket",
		[OBJECT_TCP] = "a socket",	  [OBJECT_UDP] = "a socket",
	};
	const struct object *object =
		objects_get(&report->of_job->calls.objects, total ? total->object : NO_ID);

	/* The end of a path says the most, so it is not cut short. */
	if (object->name != NO_ID)
		return xasprintf("`%s`", strings_get(&report->strings, object->name).data);
	return kinds[object->kind] ? xstrdup(kinds[object->kind]) : NULL;
}

static bool is_in_vdso(const struct report *report, stack_id stack)
{
	return stack != NO_ID &&
	       text_equals(function_path(report->profile, &report->strings,
					 profile_function_at(report->profile, stack)),
			   "[vdso]");
}

char *kernel_place_of(const struct report *report, const struct kernel_use *use)
{
	struct hottest hottest = finding_hottest(report, use->name);

	/* The probe reads the clock around each call that it times. */
	if (is_in_vdso(report, hottest.function))
		hottest = (struct hottest){ hottest.caller, NO_ID, NO_ID };
	return kernel_describe_place(report, &hottest);
}

char *kernel_describe_place(const struct report *report, const struct hottest *place)
{
	AUTO_FREE char *function = finding_describe_place(report, place);

	return function ? xasprintf(", mostly in %s", function) : xstrdup("");
}

static bool is_work_of(const struct report *report, const struct segment *segment,
		       const void *context)
{
	const struct kernel_waste *waste = context;

	if (segment->thread == NO_ID || !segment_is_busy(segment))
		return false;
	struct program program = programs_at(report->tree, segment->thread, segment->start_ns);

	return (program.command == waste->use->command ||
		(waste->partner && program.command == waste->partner->command)) &&
	       !finding_is_of_ansible(report, program.process) &&
	       !finding_blames_straggler(report, segment);
}

static int64_t whole_cpu_ns(const struct kernel_waste *waste)
{
	return add_known(waste->use->cpu_ns, waste->partner ? waste->partner->cpu_ns : 0);
}

bool kernel_waste_is_worthwhile(const struct report *report, const struct findings *findings,
				struct kernel_waste *waste)
{
	int64_t cpu_ns = whole_cpu_ns(waste);

	/* Some of the work is always left. */
	waste->cpu_ns = min64(waste->cpu_ns, cpu_ns - cpu_ns / 10);
	if (waste->cpu_ns < LEAST_COST)
		return false;
	/* The rest of the job still needs its share of the cores. */
	int64_t least_wall_ns = max64(report->of_job->totals.cpu_ns - waste->cpu_ns, 0) /
				max64(report->job.cores, 1);

	waste->wall_ns = scale64(finding_open_ns(report, findings, is_work_of, waste),
				 waste->cpu_ns, cpu_ns);
	waste->saving_ns = min64(waste->wall_ns, report->job.wall_ns - least_wall_ns);
	return finding_is_worthwhile(report, waste->saving_ns);
}

void kernel_waste_claim(const struct report *report, struct findings *findings,
			const struct kernel_waste *waste, struct finding *finding)
{
	finding->subject = finding_subject(report, waste->use->name);
	/* On a busy machine, the work also had to queue. */
	finding->cost_ns = max64(waste->cpu_ns, waste->wall_ns);
	finding->saving_ns = waste->saving_ns;
	/* The replay does not know that one end of a pipe makes the other's work. */
	finding_latest_quote(findings)->is_final = waste->partner;
	/* Where it is the lesser part of the work, the rest may have a cause of its own. */
	int64_t cpu_ns = whole_cpu_ns(waste);
	int64_t part_ns = waste->cpu_ns >= cpu_ns / 2 ? cpu_ns : waste->cpu_ns;

	report_for_each_segment(segment, report)
		if (is_work_of(report, segment, waste))
			claims_add(&findings->claims, segment->start_ns,
				   segment->start_ns + scale64(segment->end_ns - segment->start_ns,
							       part_ns, cpu_ns));
}
