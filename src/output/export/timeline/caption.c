/* The name and details of each bar, which are the same in every trace format. */
#include "base/text.h"
#include "output/export/timeline/bars.h"

void caption_deinit(struct caption *caption)
{
	buffer_deinit(&caption->name);
	buffer_deinit(&caption->category);
	vector_deinit(&caption->details);
}

static void add(struct caption *caption, const char *key, struct cell value)
{
	if (value.type != CELL_NULL)
		vector_push(&caption->details, (struct detail){ bytes_of(key), value });
}

static void add_flag(struct caption *caption, const char *key, bool is_set)
{
	if (is_set)
		add(caption, key, cell_boolean(true));
}

static void set_title(struct caption *caption, const char *category, struct bytes name)
{
	buffer_append_string(&caption->category, "longpole.");
	buffer_append_string(&caption->category, category);
	buffer_append(&caption->name, name.data, name.size);
}

static void add_status(struct caption *caption, int64_t status)
{
	add(caption, "exit_code", cell_number(status_exit_code(status)));
	add(caption, "signal", cell_number(status_signal(status)));
	caption->has_failed = status > 0;
	caption->has_succeeded = status == 0;
}

static void fill_job(struct caption *caption, const struct report *report)
{
	const struct tree *tree = report->tree;

	set_title(caption, "job", bytes_of("job"));
	if (tree && tree->root != NO_ID && report->job.argv != NO_ID)
		buffer_printf(
			&caption->name, ": %s",
			strings_get(tree->strings, programs_main_of(tree, tree->root).label).data);
	add(caption, "argv", cell_list(report, report->job.argv));
	add(caption, "selection", cell_text(report, report->part.title));
	add_status(caption, report->job.status);
	add(caption, "cpu_ns", cell_number(totals_whole_cpu_ns(report_totals(report))));
	add(caption, "remote_cpu_ns", cell_number(report_totals(report).remote_cpu_ns));
	add(caption, "cores", cell_number(report->job.cores));
	add_flag(caption, "unfinished", !report->job.is_complete);
	vector_for_each(gap, &report->gaps)
		add(caption, gap->kind, cell_string(gap->message));
}

/* A job may have given one of our keys a meaning of its own, and ours wins. */
static void add_attributes(struct caption *caption, struct bytes list)
{
	for (struct bytes item; text_take_item(&list, &item);) {
		struct attribute attribute = attribute_from(item);

		if (attribute.key.size &&
		    !text_is_one_of(attribute.key,
				    "span parent unfinished cpu_ns critical_ns process_count"))
			vector_push(&caption->details,
				    (struct detail){ attribute.key,
						     { CELL_TEXT, .text = attribute.value } });
	}
}

static void fill_span(struct caption *caption, const struct report *report, span_id id)
{
	struct span span = report_span(report, id);
	struct bytes status = strings_get(&report->strings, span.texts[TEXT_STATUS]);

	set_title(caption,
		  span.is_summary   ? "summary"
		  : span.task == id ? "task"
				    : span_kind_name(span.kind),
		  strings_get(&report->strings, span.label));
	add(caption, "span", cell_id(id));
	add(caption, "parent", cell_id(span.parent));
	add(caption, "host", cell_text(report, span.texts[TEXT_HOST]));
	add(caption, "status", cell_text(report, span.texts[TEXT_STATUS]));
	add(caption, "path", cell_text(report, span.texts[TEXT_PATH]));
	add(caption, "module", cell_text(report, span.texts[TEXT_MODULE]));
	add(caption, "cpu_ns", cell_number(span.load.cpu_ns));
	add(caption, "critical_ns", cell_number(span.load.critical_ns));
	add(caption, "process_count", cell_number(span.load.process_count));
	add_flag(caption, "unfinished", span.is_unfinished);
	add_flag(caption, "inferred", span.is_inferred);
	add_attributes(caption, buffer_bytes(&span.attributes));
	caption->has_failed = text_is_one_of(status, "failed unreachable");
	caption->has_succeeded = text_is_one_of(status, "ok changed");
}

static void fill_process(struct caption *caption, const struct report *report, process_id id)
{
	const struct process *process = &report->tree->processes.items[id];

	set_title(caption, "process", strings_get(&report->strings, process->label));
	add(caption, "process", cell_id(id));
	add(caption, "parent", cell_id(process->parent));
	add(caption, "host", cell_text(report, process->host));
	add(caption, "pid", cell_number(process->pid));
	add(caption, "argv", cell_argv(report, process));
	add(caption, "span", cell_id(process->span));
	add_status(caption, process->status);
	add(caption, "cpu_ns", cell_number(process->own.cpu_ns));
	add(caption, "cpu_before_exec_ns",
	    cell_number(programs_cpu_before_exec(process) ?: UNKNOWN));
	add(caption, "runqueue_ns", cell_number(process->runqueue_ns));
	add(caption, "peak_rss_bytes", cell_number(process->peak_rss_bytes));
	add_flag(caption, "unfinished", process_is_unfinished(process));
	add_flag(caption, "daemon", process_is_of_daemon(process));
}

static void fill_segment(struct caption *caption, const struct report *report,
			 const struct segment *segment)
{
	const struct span *span = spans_at(report->spans, segment->span);
	string_id name = programs_at(report->tree, segment->thread, segment->start_ns).label;

	if (span && report->kind == REPORT_TRACE)
		name = span->label;
	set_title(caption, "path",
		  name != NO_ID ? strings_get(&report->strings, name)
				: bytes_of(report_is_narrowed(report) ? "nothing selected"
								      : "nothing recorded"));
	buffer_printf(&caption->name, " (%s)",
		      segment->state == STATE_UNKNOWN ? "on path" : state_name(segment->state));
	add(caption, "process", cell_id(process_of(report, segment->thread)));
	add(caption, "span", cell_id(segment->span));
	add(caption, "state", cell_string(state_name(segment->state)));
	add(caption, "reason", cell_string(wait_reason_name(segment->reason)));
	add_flag(caption, "inferred", segment->is_inferred);
}

static void fill_slice(struct caption *caption, const struct report *report, uint32_t id)
{
	const struct vms *vms = report->vms;
	const struct vm_thread *thread = &vms->threads.items[id];

	set_title(caption, "vm", vms_owner_name(vms, thread->owner));
	if (!vms_is_trace(vms)) {
		add(caption, "role", cell_string(vm_role_name(thread->role)));
		add(caption, "vcpu", cell_number(thread->vcpu));
		add(caption, "tid", cell_number(thread->tid));
	}
	add_flag(caption, "inferred", vms->is_polled);
}

void caption_fill(struct caption *caption, const struct bars *bars, const struct bar *bar)
{
	caption->name.size = caption->category.size = caption->details.count = 0;
	caption->has_failed = caption->has_succeeded = false;
	switch (bar->kind) {
	case BAR_JOB:
		fill_job(caption, bars->report);
		break;
	case BAR_SPAN:
		fill_span(caption, bars->report, bar->id);
		break;
	case BAR_PROCESS:
		fill_process(caption, bars->report, bar->id);
		break;
	case BAR_PATH:
		fill_segment(caption, bars->report, &bars->path.items[bar->id]);
		break;
	case BAR_VM_SLICE:
		fill_slice(caption, bars->report, bar->id);
		break;
	}
}
