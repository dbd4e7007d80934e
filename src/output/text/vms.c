/* The text report of virtual machines. */
#include <inttypes.h>

#include "analysis/vms/exits.h"
#include "output/text/sections.h"

#define REASONS_OF_ONE_VM 3

static void add_more(struct text_table *table, size_t count, size_t shown)
{
	if (count > shown)
		text_table_add_row(table, 2, STYLE_FAINT, more_cell(count - shown));
}

static struct text_cell percent_cell(int64_t part, int64_t whole)
{
	return is_known(part) && whole > 0 ? printf_cell("%.2f%%", 100 * ratio(part, whole))
					   : printf_cell("?");
}

static struct text_cell ticks_cell(const struct vms *vms, int64_t ticks)
{
	return duration_cell(vms_ns(vms, ticks));
}

static struct text_cell rate_cell(int64_t count, int64_t ns)
{
	double per_second = ratio(count, ns) * SECOND;

	if (ns <= 0 || per_second >= 100)
		return count_cell(ns > 0 ? scale64(count, SECOND, ns) : UNKNOWN);
	return printf_cell("%.2f", per_second);
}

static void write_record_counts(struct printer *printer, int64_t records, int64_t switches)
{
	print_paragraph(printer, STYLE_FAINT, "%s %s, %s %s", format_count(records).text,
			plural(records, "record", "records"), format_count(switches).text,
			plural(switches, "switch", "switches"));
}

void section_vm_headline(struct printer *printer, const struct report *report)
{
	AUTO(buffer_deinit) struct buffer line = { 0 };
	const struct vms *vms = report->vms;
	int64_t guests = 0, cpus = 0, records = 0, switches = 0;

	vector_for_each(owner, &vms->owners)
		guests += owner->kind == OWNER_GUEST;
	vector_for_each(cpu, &vms->cpus) {
		cpus += is_known(cpu->start);
		records = add_known(records, cpu->records);
		switches += cpu->switches;
	}
	if (guests)
		buffer_printf(&line, "%s %s on ", format_count(guests).text,
			      plural(guests, "VM", "VMs"));
	buffer_printf(&line, "%s %s for %.3f s", format_count(cpus).text,
		      plural(cpus, "CPU", "CPUs"), ratio(report->job.wall_ns, SECOND));
	if (vms_is_trace(vms))
		buffer_printf(&line, " at %s MHz%s", format_decimal(vms->tsc_hz, 6).text,
			      vms->is_tsc_assumed ? " (assumed)" : "");
	printer_start_headline(printer);
	int indent = printer->column;

	print_paragraph(printer, STYLE_PLAIN, "%s", buffer_string(&line));
	if (!vms_is_trace(vms))
		return;
	printer_move_to(printer, indent);
	write_record_counts(printer, records, switches);
}

/*
 * Steal is what a guest would report: the part of the time for which its mean vCPU waited. Only
 * usage that has `vcpus` shows it.
 */
static void add_usage(struct text_table *table, const struct report *report, int depth,
		      const char *name, struct vm_usage usage, const struct vm_usage *vcpus,
		      size_t vcpu_count)
{
	int64_t wall_ns = report->job.wall_ns;

	if (is_known(usage.time))
		text_table_add_row(table, depth, STYLE_PLAIN, text_cell(bytes_of(name)),
				   duration_cell(usage.time), percent_cell(usage.time, wall_ns),
				   duration_cell(usage.wait_ns),
				   vcpus ? percent_cell(vcpus->wait_ns,
							scale64(wall_ns, (int64_t)vcpu_count, 1))
					 : EMPTY_CELL);
}

static bool is_vcpu_of(const struct vm_thread *thread, uint32_t owner)
{
	return thread->owner == owner && thread->role == VM_ROLE_VCPU;
}

static void add_guest(struct text_table *table, const struct report *report,
		      const struct vm_share *total, size_t top)
{
	const struct vms *vms = report->vms;
	const struct vm_owner *owner = &vms->owners.items[total->owner];
	const char *monitor = strings_get(vms->strings, owner->monitor).data;
	AUTO_FREE char *title =
		xasprintf("%s (%s%spid %" PRId64 ")", vms_owner_name(vms, total->owner).data,
			  monitor ?: "", monitor ? ", " : "", owner->pid);
	size_t vcpu_count = 0, shown = 0;

	vector_for_each(thread, &vms->threads)
		vcpu_count += is_vcpu_of(thread, total->owner);
	add_usage(table, report, 1, title, total->usage, &owner->by_role[VM_ROLE_VCPU], vcpu_count);
	vector_for_each(thread, &vms->threads) {
		if (!is_vcpu_of(thread, total->owner) || shown++ >= top)
			continue;
		AUTO_FREE char *name = is_known(thread->vcpu)
					       ? xasprintf("vCPU %" PRId64, thread->vcpu)
					       : xasprintf("vCPU thread %" PRId64, thread->tid);

		add_usage(table, report, 2, name, thread->usage, &thread->usage, 1);
	}
	add_more(table, vcpu_count, top);
	add_usage(table, report, 2, "unidentified threads", owner->by_role[VM_ROLE_UNKNOWN], NULL,
		  0);
	add_usage(table, report, 2, "emulator", owner->by_role[VM_ROLE_EMULATOR], NULL, 0);
	add_usage(table, report, 2, "I/O", owner->by_role[VM_ROLE_IO], NULL, 0);
}

static void write_guests(struct printer *printer, const struct report *report, size_t top)
{
	size_t count = 0;

	if (vms_is_trace(report->vms))
		return;
	TEXT_TABLE(table, { "Guests" }, { "running", 10 }, { "of a CPU", 10 }, { "waiting", 10 },
		   { "steal", 10 });

	vector_for_each(total, &report->vms->totals)
		if (report->vms->owners.items[total->owner].kind == OWNER_GUEST && count++ < top)
			add_guest(&table, report, total, top);
	print_table(printer, &table);
	print_more_rows(printer, INDENT, count, top);
}

static void add_share(struct text_table *table, const struct vms *vms, const struct vm_share *share,
		      int64_t whole)
{
	bool is_guest = vms->owners.items[share->owner].kind == OWNER_GUEST;
	bool has_slices = share->slices.count;

	text_table_add_row(table, 1, is_guest ? STYLE_PLAIN : STYLE_FAINT,
			   text_cell(vms_owner_name(vms, share->owner)),
			   percent_cell(share->usage.time, whole),
			   ticks_cell(vms, share->usage.time),
			   vms_is_trace(vms) ? count_cell(share->usage.time)
			   : is_guest	     ? duration_cell(share->usage.wait_ns)
					     : EMPTY_CELL,
			   has_slices ? ticks_cell(vms, distribution_percentile(&share->slices, 50))
				      : EMPTY_CELL,
			   has_slices ? ticks_cell(vms, distribution_percentile(&share->slices, 99))
				      : EMPTY_CELL);
}

/* Guests past the first `top` are summed, so that the column still adds up. */
static void write_shares(struct printer *printer, const struct vms *vms, const char *title,
			 const struct vm_share *shares, size_t count, size_t top)
{
	int64_t whole = shares->cpu == NO_ID ? vms->total : vms->cpus.items[shares->cpu].total;
	size_t guests = 0;
	int64_t rest = 0;
	TEXT_TABLE(table, { title }, { "share", 9 }, { "time", 10 },
		   { vms_is_trace(vms) ? "cycles" : "waiting", 19 },
		   { vms->is_polled ? "" : "slice p50", 11 }, { vms->is_polled ? "" : "p99", 9 });

	for (; guests < count && vms->owners.items[shares[guests].owner].kind == OWNER_GUEST;
	     guests++) {
		if (guests < top)
			add_share(&table, vms, &shares[guests], whole);
		else
			rest = add_known(rest, shares[guests].usage.time);
	}
	if (guests > top)
		text_table_add_row(&table, 1, STYLE_FAINT, printf_cell("%zu more", guests - top),
				   percent_cell(rest, whole), ticks_cell(vms, rest));
	for (size_t i = guests; i < count; i++)
		add_share(&table, vms, &shares[i], whole);
	print_table(printer, &table);
}

static void write_cpu(struct printer *printer, const struct vms *vms, const struct vm_share *shares,
		      size_t count, size_t top)
{
	AUTO_FREE char *title = xasprintf("CPU %u", shares->cpu);
	const struct vm_cpu *cpu = &vms->cpus.items[shares->cpu];

	write_shares(printer, vms, title, shares, count, top);
	if (!vms_is_trace(vms))
		return;
	printer_move_to(printer, INDENT);
	print_paragraph(printer, STYLE_FAINT, "TSC %" PRId64 " to %" PRId64 ": %s cycles",
			cpu->start, cpu->end, format_count(vm_cpu_span(cpu)).text);
	printer_move_to(printer, INDENT);
	write_record_counts(printer, cpu->records, cpu->switches);
}

void section_vm_shares(struct printer *printer, const struct report *report, size_t top)
{
	const struct vms *vms = report->vms;
	const struct vm_share *shares = vms->shares.items;
	size_t count = vms->shares.count, cpu_count = 0;

	if (count && shares[0].cpu != shares[count - 1].cpu)
		write_shares(printer, vms, "All CPUs", vms->totals.items, vms->totals.count, top);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && shares[end].cpu == shares[first].cpu)
			end++;
		/* A host may have hundreds, and its guests a few of them. */
		if (vms_is_trace(vms) ||
		    (vms->owners.items[shares[first].owner].kind == OWNER_GUEST &&
		     cpu_count++ < top))
			write_cpu(printer, vms, &shares[first], end - first, top);
	}
	if (vms_is_trace(vms))
		return;
	print_more_rows(printer, 0, cpu_count, top);
	printer_end_line(printer);
	print_paragraph(printer, STYLE_FAINT, "Unknown time is that of the host's other work.");
}

#define EXIT_TABLE(name, title)                                                            \
	TEXT_TABLE(name, { title }, { "count", 11 }, { "a second", 9 }, { "handling", 9 }, \
		   { "p50", 9 }, { "p99", 9 }, { "off CPU", 9 })

static void add_exits(struct text_table *table, const struct report *report, int depth,
		      struct bytes name, const struct vm_exits *exits)
{
	const struct vms *vms = report->vms;

	text_table_add_row(table, depth, STYLE_PLAIN, text_cell(name), count_cell(exits->count),
			   rate_cell(exits->count, report->job.wall_ns),
			   ticks_cell(vms, vm_exits_handling_time(exits)),
			   ticks_cell(vms, distribution_percentile(&exits->handling, 50)),
			   ticks_cell(vms, distribution_percentile(&exits->handling, 99)),
			   ticks_cell(vms, vm_exits_timed(exits) ? exits->switched_out : UNKNOWN));
}

static void add_exits_of_owner(struct text_table *table, const struct report *report,
			       const struct vm_exits *sum)
{
	size_t count = 0;

	add_exits(table, report, 1, vms_owner_name(report->vms, sum->owner), sum);
	vector_for_each(exits, &report->vms->exits_by_both)
		if (exits->owner == sum->owner && count++ < REASONS_OF_ONE_VM)
			add_exits(table, report, 2, bytes_of(vm_exit_name(exits->reason).text),
				  exits);
	add_more(table, count, REASONS_OF_ONE_VM);
}

void section_vm_exits(struct printer *printer, const struct report *report, size_t top)
{
	const vm_exit_list *reasons = &report->vms->exits_by_reason;
	const vm_exit_list *owners = &report->vms->exits_by_owner;
	EXIT_TABLE(by_reason, "Exits by reason");
	EXIT_TABLE(by_owner, "Exits by VM");

	for (size_t i = 0; i < reasons->count && i < top; i++)
		add_exits(&by_reason, report, 1,
			  bytes_of(vm_exit_name(reasons->items[i].reason).text),
			  &reasons->items[i]);
	print_top_rows(printer, &by_reason, reasons->count, top);
	for (size_t i = 0; i < owners->count && i < top; i++)
		add_exits_of_owner(&by_owner, report, &owners->items[i]);
	print_top_rows(printer, &by_owner, owners->count, top);
}

void section_vm_interrupts(struct printer *printer, const struct report *report, size_t top)
{
	AUTO(tally_deinit) struct tally vectors = { 0 };

	vector_for_each(row, &report->vms->interrupts)
		tally_add(&vectors, 0, row->vector, row->count);
	tally_sort(&vectors);
	/* Its columns line up with those of the exits. */
	TEXT_TABLE(table, { "Interrupts", 24 }, { "count", 11 }, { "a second", 9 });

	for (size_t i = 0; i < vectors.rows.count && i < top; i++) {
		const struct tally_row *row = &vectors.rows.items[i];

		text_table_add_row(&table, 1, STYLE_PLAIN, printf_cell("vector 0x%02x", row->item),
				   count_cell(row->sum), rate_cell(row->sum, report->job.wall_ns));
	}
	print_top_rows(printer, &table, vectors.rows.count, top);
}

void section_vms(struct printer *printer, const struct report *report, size_t top)
{
	section_vm_headline(printer, report);
	section_findings(printer, &report->findings);
	write_guests(printer, report, top);
	section_vm_shares(printer, report, top);
	section_vm_exits(printer, report, top);
	section_vm_interrupts(printer, report, top);
}
