#include "output/tables/tables.h"

#include <math.h>
#include <string.h>

#include "output/tables/profile.h"
#include "output/tables/vms.h"
#include "output/tables/windows.h"

#define NO_CELL ((struct cell){ CELL_NULL })

struct cell cell_number(int64_t number)
{
	return (struct cell){ is_known(number) ? CELL_NUMBER : CELL_NULL, .number = number };
}

struct cell cell_decimal(int64_t number, int decimals)
{
	struct cell cell = cell_number(number);

	cell.decimals = decimals;
	return cell;
}

struct cell cell_id(uint32_t id)
{
	return cell_number(id == NO_ID ? UNKNOWN : id);
}

struct cell cell_string(const char *string)
{
	return string ? (struct cell){ CELL_TEXT, .text = bytes_of(string) } : NO_CELL;
}

struct cell cell_interned(const struct report *report, enum cell_type type, string_id id)
{
	return id == NO_ID ? NO_CELL
			   : (struct cell){ type, .text = strings_get(&report->strings, id) };
}

struct cell cell_boolean(bool value)
{
	return (struct cell){ CELL_BOOLEAN, .number = value };
}

static int64_t blocked_ns(const struct process *process)
{
	if (!is_known(process->end_ns) || !is_known(process->own.cpu_ns) ||
	    !is_known(process->runqueue_ns))
		return UNKNOWN;
	return max64(process->end_ns - process->start_ns -
			     add_known(process->own.cpu_ns, process->runqueue_ns),
		     0);
}

/* A fork has its parent's argv, which in a private span is cut down like any other. */
struct cell cell_argv(const struct report *report, const struct process *process)
{
	struct cell cell = cell_interned(report, CELL_TEXT_LIST, process->argv);
	const struct span *span = spans_at(report->spans, process->birth_span);

	if (span && span->is_private && cell.type != CELL_NULL)
		cell.text.size = strlen(cell.text.data);
	return cell;
}

static void write_processes(const struct report *report, struct row_sink *sink)
{
	vector_for_each(process, &report->tree->processes)
		ADD_ROW(sink, cell_number(process - report->tree->processes.items),
			cell_id(process->parent), cell_number(process->pid),
			cell_argv(report, process),
			cell_interned(report, CELL_TEXT, process->label),
			cell_number(process->start_ns), cell_number(process->end_ns),
			cell_number(status_exit_code(process->status)),
			cell_number(status_signal(process->status)),
			cell_number(process->own.cpu_ns), cell_number(process->runqueue_ns),
			cell_number(blocked_ns(process)), cell_number(process->own.minor_faults),
			cell_number(process->own.major_faults),
			cell_number(process->peak_rss_bytes), cell_id(process->span),
			cell_interned(report, CELL_TEXT,
				      report->ranking->commands.items[process->command].name),
			cell_interned(report, CELL_TEXT, process->cwd),
			cell_number(programs_cpu_before_exec(process)),
			cell_number(process->uncertain_cpu_ns));
}

static void write_commands(const struct report *report, struct row_sink *sink)
{
	vector_for_each(command, &report->ranking->commands)
		ADD_ROW(sink, cell_interned(report, CELL_TEXT, command->name),
			cell_number(command->count), cell_number(command->cpu_ns),
			cell_number(command->critical_ns), cell_number(command->peak_rss_bytes),
			cell_number(command->copy_count));
}

static void write_critical_path(const struct report *report, struct row_sink *sink)
{
	const struct thread nobody = { .process = NO_ID, .tid = UNKNOWN };

	report_for_each_segment(segment, report) {
		const struct thread *thread =
			segment->thread == NO_ID ? &nobody
						 : &report->tree->threads.items[segment->thread];

		ADD_ROW(sink, cell_id(thread->process), cell_number(thread->tid),
			cell_id(segment->span), cell_string(state_name(segment->state)),
			cell_string(wait_reason_name(segment->reason)),
			cell_number(segment->start_ns), cell_number(segment->end_ns),
			cell_boolean(segment->is_inferred),
			cell_interned(report, CELL_TEXT,
				      programs_at(report->tree, segment->thread, segment->start_ns)
					      .label));
	}
}

static void write_stages(const struct report *report, struct row_sink *sink)
{
	vector_for_each(stage, &report->of_job->stages) {
		const struct process *process = &report->tree->processes.items[stage->process];

		ADD_ROW(sink, cell_id(stage->process),
			cell_interned(report, CELL_TEXT, stage->label),
			{ stage->folder.size ? CELL_TEXT : CELL_NULL, .text = stage->folder },
			cell_number(process->start_ns), cell_number(process->end_ns),
			cell_number(stage->critical_ns), cell_number(stage->process_count));
	}
}

static void write_waits(const struct report *report, struct row_sink *sink)
{
	AUTO(buffer_deinit) struct buffer stack = { 0 };

	vector_for_each(group, &report->of_job->waits.groups) {
		stack.size = 0;
		profile_list_stack(report->profile, &report->strings, group->stack, &stack);
		ADD_ROW(sink, cell_interned(report, CELL_TEXT, group->label),
			cell_string(wait_reason_name(group->reason)),
			cell_interned(report, CELL_TEXT, group->peer), cell_number(group->count),
			cell_number(group->total_ns), cell_number(group->longest_ns),
			cell_id(group->process),
			{ stack.size ? CELL_TEXT_LIST : CELL_NULL, .text = buffer_bytes(&stack) });
	}
}

static void write_utilisation(const struct report *report, struct row_sink *sink)
{
	for (int i = 0; i < report->of_job->utilisation.count; i++) {
		const struct interval *interval = &report->of_job->utilisation.intervals[i];

		ADD_ROW(sink, cell_number(interval->start_ns), cell_number(interval->end_ns),
			cell_number(interval->cpu_ns),
			cell_number(is_known(report->of_job->totals.runqueue_ns)
					    ? interval->runnable_ns
					    : UNKNOWN));
	}
}

#define LOAD_COLUMNS                                                                               \
	"cpu_ns", "process_count", "runqueue_ns", "peak_rss_bytes", "critical_ns", "slot_wait_ns", \
		"host_wait_ns"
#define LOAD_CELLS(load)                                                             \
	cell_number((load).cpu_ns), cell_number((load).process_count),               \
		cell_number((load).runqueue_ns), cell_number((load).peak_rss_bytes), \
		cell_number((load).critical_ns), cell_number((load).slot_wait_ns),   \
		cell_number((load).host_wait_ns)

static struct cell text_cell(const struct report *report, const struct span *span,
			     enum span_text text)
{
	return cell_interned(report, CELL_TEXT, span->texts[text]);
}

static void write_span(const struct report *report, struct row_sink *sink, span_id id,
		       const struct span *span)
{
	bool has_thread = span->thread != NO_ID;

	ADD_ROW(sink, cell_id(id), cell_id(span->parent), cell_string(span_kind_name(span->kind)),
		text_cell(report, span, TEXT_NAME), text_cell(report, span, TEXT_HOST),
		text_cell(report, span, TEXT_STATUS), cell_number(span->start_ns),
		cell_number(span->end_ns), cell_boolean(span->is_unfinished),
		LOAD_CELLS(span->load), text_cell(report, span, TEXT_PATH),
		text_cell(report, span, TEXT_MODULE), cell_boolean(span->is_handler),
		cell_boolean(span->is_inferred), cell_boolean(span->is_private),
		{ CELL_TEXT_LIST, .text = buffer_bytes(&span->attributes) }, cell_id(span->owner),
		cell_number(has_thread ? report->tree->threads.items[span->thread].tid : UNKNOWN),
		cell_boolean(span->is_summary));
}

static void write_spans(const struct report *report, struct row_sink *sink)
{
	for (span_id id = 0; id < report_span_count(report); id++) {
		struct span span = report_span(report, id);

		write_span(report, sink, id, &span);
	}
}

static void write_slices(const struct report *report, struct row_sink *sink)
{
	vector_for_each(total, &report->of_trace->slices.totals)
		ADD_ROW(sink, cell_interned(report, CELL_TEXT, total->name),
			cell_string(span_kind_name(total->is_async ? SPAN_ASYNC : SPAN_SLICE)),
			cell_number(total->count), cell_number(total->self_ns),
			cell_number(total->total_ns), cell_number(total->longest_ns),
			cell_number(total->critical_ns));
}

#define GROUP_COLUMNS "name", "count", "failed_count", "wall_ns", "total_ns", LOAD_COLUMNS

static void write_groups(const struct report *report, struct row_sink *sink, enum grouping grouping)
{
	vector_for_each(group, &report->groups->by[grouping]) {
		const struct span *first = spans_at(report->spans, group->first);

		/* Only the table of tasks has columns for the last three. */
		ADD_ROW(sink, cell_interned(report, CELL_TEXT, group->name),
			cell_number(group->count), cell_number(group->failed_count),
			cell_number(group->wall_ns), cell_number(group->total_ns),
			LOAD_CELLS(group->load),
			cell_number(group - report->groups->by[grouping].items),
			text_cell(report, first, TEXT_PATH), text_cell(report, first, TEXT_MODULE));
	}
}

static void write_tasks(const struct report *report, struct row_sink *sink)
{
	write_groups(report, sink, BY_TASK);
}

static void write_roles(const struct report *report, struct row_sink *sink)
{
	write_groups(report, sink, BY_ROLE);
}

static void write_hosts(const struct report *report, struct row_sink *sink)
{
	write_groups(report, sink, BY_HOST);
}

static void write_modules(const struct report *report, struct row_sink *sink)
{
	write_groups(report, sink, BY_MODULE);
}

static void write_task_commands(const struct report *report, struct row_sink *sink)
{
	vector_for_each(row, &report->groups->task_commands.rows)
		ADD_ROW(sink, cell_id(row->group),
			cell_interned(report, CELL_TEXT,
				      report->ranking->commands.items[row->item].name),
			cell_number(row->count), cell_number(row->sum));
}

static void write_counts(const struct report *report, struct row_sink *sink,
			 const counter_list *counters)
{
	vector_for_each(counter, counters) {
		const struct count_figures *figures = &counter->figures;
		bool has_metric = counter->metric && counter->metric_value < 1e12;

		ADD_ROW(sink, cell_interned(report, CELL_TEXT, counter->event),
			cell_interned(report, CELL_TEXT, counter->name),
			cell_interned(report, CELL_TEXT, counter->cgroup),
			cell_interned(report, CELL_TEXT, counter->scope),
			cell_number(figures->end_ns), cell_number(figures->duration_ns),
			cell_decimal(figures->value, (int)figures->decimals),
			cell_string(count_state_name(figures->state)),
			cell_decimal(figures->running_millionths, 6),
			cell_number(figures->running_ns),
			cell_interned(report, CELL_TEXT, counter->unit),
			cell_decimal(figures->variance_millionths, 4), cell_number(figures->cpus),
			cell_boolean(figures->flags & COUNT_PARTIAL),
			cell_boolean(figures->flags & COUNT_USER_ONLY),
			cell_boolean(figures->flags & COUNT_FROM_ACCOUNTS),
			cell_string(has_metric ? counter->metric->name : NULL),
			cell_decimal(has_metric ? llround(counter->metric_value * 1e6) : UNKNOWN,
				     6));
	}
}

static void write_counters(const struct report *report, struct row_sink *sink)
{
	write_counts(report, sink, &report->counters);
}

static void write_counter_totals(const struct report *report, struct row_sink *sink)
{
	write_counts(report, sink, &report->of_samples->windows.counter_totals);
}

#define COUNTER_COLUMNS                                                                          \
	"event", "name", "cgroup", "scope", "time_ns", "duration_ns", "value", "state",          \
		"running_fraction", "running_ns", "unit", "variance_percent", "cpus", "partial", \
		"user_only", "from_accounts", "metric", "metric_value"

static void write_findings(const struct report *report, struct row_sink *sink)
{
	vector_for_each(finding, &report->findings)
		ADD_ROW(sink, cell_string(finding->kind), cell_string(finding->message),
			cell_number(finding->cost_ns), cell_number(finding->wall_ns));
}

static void write_gaps(const struct report *report, struct row_sink *sink)
{
	vector_for_each(gap, &report->gaps)
		ADD_ROW(sink, cell_string(gap->kind), cell_number(gap->count),
			cell_string(gap->message));
}

const struct table report_tables[] = {
	{ "processes", PROCESS_KINDS,
	  COLUMNS("id", "parent", "pid", "argv", "label", "start_ns", "end_ns", "exit_code",
		  "signal", "cpu_ns", "runqueue_ns", "blocked_ns", "minor_faults", "major_faults",
		  "peak_rss_bytes", "span", "command", "cwd", "cpu_before_exec_ns",
		  "uncertain_cpu_ns"),
	  write_processes },
	{ "commands", PROCESS_KINDS,
	  COLUMNS("name", "count", "cpu_ns", "critical_ns", "peak_rss_bytes", "fork_count"),
	  write_commands },
	{ "critical_path", PATH_KINDS,
	  COLUMNS("process", "tid", "span", "state", "reason", "start_ns", "end_ns", "inferred",
		  "label"),
	  write_critical_path },
	{ "stages", KIND(REPORT_JOB),
	  COLUMNS("process", "label", "folder", "start_ns", "end_ns", "critical_ns",
		  "process_count"),
	  write_stages },
	{ "waits", KIND(REPORT_JOB),
	  COLUMNS("label", "reason", "peer", "count", "total_ns", "longest_ns", "process", "stack"),
	  write_waits },
	{ "utilisation", KIND(REPORT_JOB), COLUMNS("start_ns", "end_ns", "cpu_ns", "runnable_ns"),
	  write_utilisation },
	{ "spans", PATH_KINDS,
	  COLUMNS("id", "parent", "kind", "name", "host", "status", "start_ns", "end_ns",
		  "unfinished", LOAD_COLUMNS, "path", "module", "handler", "inferred", "private",
		  "attributes", "process", "tid", "summary"),
	  write_spans },
	{ "slices", KIND(REPORT_TRACE),
	  COLUMNS("name", "kind", "count", "self_ns", "total_ns", "longest_ns", "critical_ns"),
	  write_slices },
	{ "tasks", PATH_KINDS, COLUMNS(GROUP_COLUMNS, "id", "path", "module"), write_tasks },
	{ "task_commands", PATH_KINDS, COLUMNS("task", "command", "count", "cpu_ns"),
	  write_task_commands },
	{ "roles", PATH_KINDS, COLUMNS(GROUP_COLUMNS), write_roles },
	{ "hosts", PATH_KINDS, COLUMNS(GROUP_COLUMNS), write_hosts },
	{ "modules", PATH_KINDS, COLUMNS(GROUP_COLUMNS), write_modules },
	{ "counters", ALL_KINDS, COLUMNS(COUNTER_COLUMNS), write_counters },
	{ "counter_totals", KIND(REPORT_SAMPLES), COLUMNS(COUNTER_COLUMNS), write_counter_totals },
	{ "windows", KIND(REPORT_SAMPLES), COLUMNS(WINDOW_COLUMNS), table_write_windows },
	{ "cgroups", KIND(REPORT_SAMPLES), COLUMNS("name", "samples", "cpu_ns"),
	  table_write_cgroups },
	{ "cgroup_commands", KIND(REPORT_SAMPLES),
	  COLUMNS("cgroup", "command", "samples", "cpu_ns"), table_write_cgroup_commands },
	{ "cgroup_functions", KIND(REPORT_SAMPLES), COLUMNS("cgroup", FUNCTION_COLUMNS),
	  table_write_cgroup_functions },
	{ "functions", PROFILE_KINDS, COLUMNS("event", FUNCTION_COLUMNS), table_write_functions },
	{ "command_functions", PROFILE_KINDS, COLUMNS("command", FUNCTION_COLUMNS),
	  table_write_command_functions },
	{ "span_functions", PROFILE_KINDS, COLUMNS("span", FUNCTION_COLUMNS),
	  table_write_span_functions },
	{ "thread_names", PROFILE_KINDS, COLUMNS("event", "name", "samples", "period"),
	  table_write_thread_names },
	{ "binaries", PROFILE_KINDS, COLUMNS("path", "build_id"), table_write_binaries },
	{ "vms", KIND(REPORT_VMS), COLUMNS("cpu", VM_SHARE_COLUMNS), table_write_vms },
	{ "vm_totals", KIND(REPORT_VMS), COLUMNS(VM_SHARE_COLUMNS, VM_OWNER_COLUMNS),
	  table_write_vm_totals },
	{ "vm_cpus", KIND(REPORT_VMS), COLUMNS(VM_CPU_COLUMNS), table_write_vm_cpus },
	{ "vm_threads", KIND(REPORT_VMS), COLUMNS(VM_THREAD_COLUMNS), table_write_vm_threads },
	{ "vm_exits", KIND(REPORT_VMS), COLUMNS("owner", "reason", "name", VM_EXIT_COLUMNS),
	  table_write_vm_exits },
	{ "vm_exit_reasons", KIND(REPORT_VMS), COLUMNS("reason", "name", VM_EXIT_COLUMNS),
	  table_write_vm_exit_reasons },
	{ "vm_exit_owners", KIND(REPORT_VMS), COLUMNS("owner", VM_EXIT_COLUMNS),
	  table_write_vm_exit_owners },
	{ "vm_interrupts", KIND(REPORT_VMS), COLUMNS("cpu", "vector", "count", "per_second"),
	  table_write_vm_interrupts },
	{ "findings", ALL_KINDS, COLUMNS("kind", "message", "cost_ns", "wall_ns"), write_findings },
	{ "gaps", ALL_KINDS, COLUMNS("kind", "count", "message"), write_gaps },
	{ NULL },
};

const struct table *table_named(const char *name)
{
	for (const struct table *table = report_tables; table->name; table++)
		if (!strcmp(table->name, name))
			return table;
	return NULL;
}

void table_write_rows(const struct table *table, const struct report *report, struct row_sink *sink)
{
	if (table->kinds & KIND(report->kind))
		table->write_rows(report, sink);
}
