#include "analysis/ansible/playbook.h"

#include "analysis/findings/findings.h"
#include "analysis/kinds/job.h"
#include "base/text.h"

static bool is_transport(struct bytes command, struct bytes argv)
{
	/* How Ansible's shell plugin starts each of these. */
	static const char *const commands[] = { "'echo ~", "'( umask 77", "'chmod u+",
						"'rm -f -r " };

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (text_contains(argv, commands[i]))
			return true;
	return text_is_one_of(command, "sftp scp");
}

static bool is_interpreter(const struct tree *tree, const struct process *process,
			   struct bytes command)
{
	struct bytes arguments = strings_get(tree->strings, process->argv);

	if (!text_starts_with(command, "python") || process->parent == NO_ID)
		return false;
	text_take_until(&arguments, '\0');
	/* With pipelining, one of Ansible's shell lines starts it bare and feeds it the module. */
	return text_contains(command, "AnsiballZ_") ||
	       (!arguments.size &&
		text_contains(
			strings_get(tree->strings, tree->processes.items[process->parent].argv),
			"&& sleep 0"));
}

static enum part part_in_task(const struct playbook *playbook, const struct job_report *job,
			      process_id id, const struct span *task)
{
	const struct process *process = &job->tree.processes.items[id];
	const struct strings *strings = job->tree.strings;
	struct bytes argv = strings_get(strings, process->argv);
	struct bytes command =
		strings_get(strings, job->ranking.commands.items[process->command].name);
	enum part above = process->parent == NO_ID ? PART_SHARED : playbook->parts[process->parent];

	if (id == task->worker)
		return PART_WORKER;
	if (above == PART_TRANSPORT || (above == PART_WORKER && is_transport(command, argv)))
		return PART_TRANSPORT;
	return is_interpreter(&job->tree, process, command) ? PART_INTERPRETER : PART_COMMAND;
}

static void assign_parts(struct playbook *playbook, const struct job_report *job)
{
	for (process_id id = 0; id < job->tree.processes.count; id++) {
		const struct process *process = &job->tree.processes.items[id];
		const struct span *task = spans_task_of(&job->spans, process->span);
		int64_t *cpu_ns = &playbook->command_cpu_ns;

		if (playbook->parts[id] == PART_CONTROLLER) {
			playbook->controller_cpu_ns =
				add_known(playbook->controller_cpu_ns, process->own.cpu_ns);
			if (process->has_probe)
				playbook->fork_ns =
					add_known(playbook->fork_ns, process->fork_cost_ns);
		} else if (task) {
			playbook->parts[id] = part_in_task(playbook, job, id, task);
			if (!process_is_remote(process))
				playbook->runqueue_ns =
					add_known(playbook->runqueue_ns, process->runqueue_ns);
			*cpu_ns = add_known(*cpu_ns, process->unattributed_cpu_ns);
			if (playbook->parts[id] == PART_WORKER)
				cpu_ns = &playbook->worker_cpu_ns;
			*cpu_ns = add_known(*cpu_ns, process->own.cpu_ns);
		} else if (process->span != NO_ID &&
			   spans_at(&job->spans, process->span)->playbook != NO_ID) {
			playbook->serving_cpu_ns =
				add_known(playbook->serving_cpu_ns, process->own.cpu_ns);
		}
	}
	int64_t tied_ns = add_known(playbook->controller_cpu_ns,
				    add_known(playbook->worker_cpu_ns, playbook->command_cpu_ns));

	if (is_known(playbook->worker_cpu_ns))
		playbook->blocked_ns =
			max64(playbook->task_ns - add_known(add_known(playbook->worker_cpu_ns,
								      playbook->command_cpu_ns),
							    playbook->runqueue_ns),
			      0);
	if (is_known(job->totals.cpu_ns))
		playbook->shared_cpu_ns =
			max64(totals_whole_cpu_ns(job->totals) - known_or(tied_ns, 0), 0);
}

enum row_kind {
	ROW_TASK,
	ROW_START_UP,
	ROW_CONTROLLER,
	ROW_OTHER
};

struct row_builder {
	struct playbook *playbook;
	const struct job_report *job;
	struct map by_key;
	struct tally hosts;
	struct tally runs;
	struct tally causes;
	string_id phase_titles[SSH_PHASE_END];
	int64_t *booted_ns; /* by process: when it, or the controller above it, began a playbook */
};

static uint32_t row_for(struct row_builder *builder, enum row_kind kind, uint32_t id,
			string_id label)
{
	uint64_t key = (uint64_t)kind << 32 | id;

	if (map_get(&builder->by_key, key) == NO_ID)
		map_put(&builder->by_key, key,
			(uint32_t)vector_push(&builder->playbook->path_rows,
					      (struct task_row){ .time = { .label = label } }));
	return map_get(&builder->by_key, key);
}

static uint32_t row_named(struct row_builder *builder, enum row_kind kind, const char *name)
{
	return row_for(builder, kind, 0,
		       strings_intern(builder->job->tree.strings, bytes_of(name)));
}

static uint32_t row_of(struct row_builder *builder, const struct segment *segment, process_id id)
{
	struct playbook *playbook = builder->playbook;
	const struct job_report *job = builder->job;
	const struct span *span = spans_at(&job->spans, segment->span);
	const struct span *task = spans_task_of(&job->spans, segment->span);
	string_id label = programs_at(&job->tree, segment->thread, segment->start_ns).label;

	if (task && playbook->parts[id] != PART_CONTROLLER) {
		uint32_t group = groups_index_of(&job->groups, task);

		return row_for(builder, ROW_TASK, group,
			       job->groups.by[BY_TASK].items[group].label);
	}
	if (segment->start_ns < builder->booted_ns[id])
		return row_named(builder, ROW_START_UP, "start-up");
	if (playbook->parts[id] == PART_CONTROLLER || (span && span->playbook != NO_ID))
		return row_named(builder, ROW_CONTROLLER, "controller");
	return row_for(builder, ROW_OTHER, label, label);
}

/* "ssh" says nothing, unlike the name of a lookup's command, or of a process on the host. */
static bool is_named_by_phase(const struct job_report *job, const struct ssh_stretch *stretch,
			      process_id id)
{
	return stretch && !process_is_remote(&job->tree.processes.items[id]) &&
	       (stretch->activity != SSH_LOCAL_WORK || job->playbook.parts[id] == PART_WORKER);
}

static void add_segment(struct row_builder *builder, const struct segment *segment)
{
	struct playbook *playbook = builder->playbook;
	const struct job_report *job = builder->job;
	int64_t length_ns = segment->end_ns - segment->start_ns;
	const struct span *task = spans_task_of(&job->spans, segment->span);
	process_id id =
		segment->thread == NO_ID ? NO_ID : job->tree.threads.items[segment->thread].process;
	uint32_t index = id == NO_ID ? row_for(builder, ROW_OTHER, NO_ID, NO_ID)
				     : row_of(builder, segment, id);
	struct path_row *row = &playbook->path_rows.items[index].time;

	path_row_add_segment(row, segment);
	if (id == NO_ID || playbook->parts[id] == PART_CONTROLLER)
		return;
	string_id label = programs_at(&job->tree, segment->thread, segment->start_ns).label;
	enum part part = playbook->parts[id];
	const struct ssh_stretch *stretch =
		phases_at(&job->phases, &job->spans, segment->span, segment->start_ns);

	if (task) {
		tally_add(&builder->hosts, index, task->texts[TEXT_HOST], length_ns);
		tally_add(&builder->runs, index, task->task, length_ns);
	}
	if (is_named_by_phase(job, stretch, id))
		tally_add(&builder->causes, index, builder->phase_titles[stretch->phase],
			  length_ns);
	else if ((part == PART_COMMAND || part == PART_SHARED) && label != row->label)
		tally_add(&builder->causes, index, label, length_ns);
}

static string_id majority(struct tally_view view, int64_t whole)
{
	return view.count && view.rows[0].sum > whole / 2 ? view.rows[0].item : NO_ID;
}

static span_id longest_run(const struct spans *spans, struct tally_view runs, string_id host)
{
	for (size_t i = 0; i < runs.count; i++)
		if (host == NO_ID || spans_at(spans, runs.rows[i].item)->texts[TEXT_HOST] == host)
			return runs.rows[i].item;
	return NO_ID;
}

static int64_t *find_boot_ends(const struct job_report *job)
{
	int64_t *booted_ns = xcalloc(job->tree.processes.count, sizeof(*booted_ns));

	vector_for_each(span, &job->spans.all)
		if (span->kind == SPAN_PLAYBOOK && !booted_ns[span->owner])
			booted_ns[span->owner] = span->start_ns;
	for (process_id id = 0; id < job->tree.processes.count; id++) {
		process_id parent = job->tree.processes.items[id].parent;

		if (!booted_ns[id] && parent != NO_ID)
			booted_ns[id] = booted_ns[parent];
	}
	return booted_ns;
}

static void find_rows(struct playbook *playbook, const struct job_report *job)
{
	AUTO_FREE int64_t *booted_ns = find_boot_ends(job);
	struct row_builder builder = { playbook, job, .booted_ns = booted_ns };

	ssh_for_each_phase(phase)
		builder.phase_titles[phase] =
			strings_intern(job->tree.strings, bytes_of(ssh_phase_title(phase)));
	spill_for_each(struct segment, segment, &job->path)
		add_segment(&builder, segment);
	tally_sort(&builder.hosts);
	tally_sort(&builder.runs);
	tally_sort(&builder.causes);
	for (uint32_t i = 0; i < playbook->path_rows.count; i++) {
		struct task_row *row = &playbook->path_rows.items[i];
		struct tally_view hosts = tally_group(&builder.hosts, i);

		row->host = majority(hosts, row->time.total_ns);
		row->span = longest_run(&job->spans, tally_group(&builder.runs, i), row->host);
		row->is_shared =
			hosts.count && hosts.rows[0].sum < scale64(row->time.total_ns, 9, 10);
		row->host_count = (int64_t)hosts.count;
		row->cause = majority(tally_group(&builder.causes, i), row->time.total_ns);
	}
	vector_sort(&playbook->path_rows, path_row_by_falling_length);
	map_deinit(&builder.by_key);
	tally_deinit(&builder.hosts);
	tally_deinit(&builder.runs);
	tally_deinit(&builder.causes);
}

static void find_straggler(struct playbook *playbook, const struct spans *spans, int64_t wall_ns)
{
	AUTO(tally_deinit) struct tally lateness = { 0 };

	vector_for_each(span, &spans->all)
		if (span->lateness_ns)
			tally_add(&lateness, 0, span->texts[TEXT_HOST], span->lateness_ns);
	tally_sort(&lateness);
	const struct tally_row *host = tally_group(&lateness, 0).rows;
	const struct span *worst = NULL;

	if (!host || host->sum < 3 * LEAST_COST || !cost_is_notable(host->sum, wall_ns, 0.05))
		return;
	vector_for_each(span, &spans->all)
		if (span->texts[TEXT_HOST] == host->item &&
		    span->lateness_ns > (worst ? worst->lateness_ns : 0))
			worst = span;
	playbook->straggler = (struct straggler){ worst, host->sum };
}

void playbook_init(struct playbook *playbook, const struct job_report *job, int64_t wall_ns)
{
	*playbook = (struct playbook){
		.controller_cpu_ns = UNKNOWN,
		.worker_cpu_ns = UNKNOWN,
		.command_cpu_ns = UNKNOWN,
		.shared_cpu_ns = UNKNOWN,
		.fork_ns = UNKNOWN,
		.runqueue_ns = UNKNOWN,
		.blocked_ns = UNKNOWN,
		.slot_wait_ns = UNKNOWN,
		.host_wait_ns = UNKNOWN,
	};
	vector_for_each(span, &job->spans.all) {
		if (span->kind != SPAN_PLAYBOOK)
			continue;
		if (!playbook->parts)
			playbook->parts = xcalloc(job->tree.processes.count, sizeof(enum part));
		if (playbook->parts[span->owner] != PART_CONTROLLER)
			playbook->startup_ns = add_known(
				playbook->startup_ns,
				span->start_ns - job->tree.processes.items[span->owner].start_ns);
		playbook->parts[span->owner] = PART_CONTROLLER;
	}
	if (!playbook->parts)
		return;
	if (job->spans.is_narrowed)
		playbook->startup_ns = UNKNOWN;
	vector_for_each(host, &job->groups.by[BY_HOST]) {
		playbook->task_ns = add_known(playbook->task_ns, host->total_ns);
		playbook->slot_wait_ns = add_known(playbook->slot_wait_ns, host->load.slot_wait_ns);
		playbook->host_wait_ns = add_known(playbook->host_wait_ns, host->load.host_wait_ns);
	}
	if (!job->groups.by[BY_TASK].count)
		playbook->worker_cpu_ns = playbook->command_cpu_ns = 0;
	assign_parts(playbook, job);
	find_rows(playbook, job);
	find_straggler(playbook, &job->spans, wall_ns);
}

void playbook_deinit(struct playbook *playbook)
{
	free(playbook->parts);
	vector_deinit(&playbook->path_rows);
}
