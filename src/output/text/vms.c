/* The text report of virtual machines. */
#include <inttypes.h>

#include "analysis/vms/exits.h"
#include "base/containers/tally.h"
#include "base/text.h"
#include "output/text/sections.h"

#define FIGURE_WIDTH 9
#define COUNT_WIDTH 11
#define CYCLES_WIDTH 19
#define REASONS_OF_ONE_VM 3

static int room_for(const char *figure, int width)
{
	return (int)max64(width, 1 + text_width(bytes_of(figure)));
}

/* Figures of the given widths, which end in 0, at the right margin. The name has what is left. */
static void write_row(struct printer *printer, enum style style, int indent, struct bytes name,
		      const int *widths, const char *const *figures)
{
	int name_end = STANDARD_WIDTH;

	for (int i = 0; widths[i]; i++)
		name_end -= room_for(figures[i], widths[i]);
	printer_move_to(printer, indent);
	print_left(printer, style, (int)max64(name_end - indent, 1), name);
	for (int i = 0; widths[i]; i++)
		print_right(printer, style == STYLE_BOLD ? STYLE_FAINT : style,
			    room_for(figures[i], widths[i]), figures[i]);
	printer_end_line(printer);
}

#define FIGURES(...) ((const char *const[]){ __VA_ARGS__ })

static void write_heading(struct printer *printer, const char *title, const int *widths,
			  const char *const *columns)
{
	printer_end_line(printer);
	write_row(printer, STYLE_BOLD, 0, bytes_of(title), widths, columns);
}

static struct figure percent(int64_t part, int64_t whole)
{
	struct figure figure = { "?" };

	if (is_known(part) && whole > 0)
		snprintf(figure.text, sizeof(figure.text), "%.2f%%", 100 * ratio(part, whole));
	return figure;
}

static struct figure duration(const struct vms *vms, int64_t ticks)
{
	return format_duration(vms_ns(vms, ticks));
}

static struct figure rate(int64_t count, int64_t ns)
{
	double per_second = ratio(count, ns) * SECOND;
	struct figure figure;

	if (ns <= 0 || per_second >= 100)
		return format_count(ns > 0 ? scale64(count, SECOND, ns) : UNKNOWN);
	snprintf(figure.text, sizeof(figure.text), "%.2f", per_second);
	return figure;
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

static const int usage_widths[] = { FIGURE_WIDTH + 1, FIGURE_WIDTH + 1, FIGURE_WIDTH + 1,
				    FIGURE_WIDTH + 1, 0 };

/* Steal is what a guest would report: the part of the time for which its mean vCPU waited. */
static struct figure steal(const struct report *report, int64_t wait_ns, size_t vcpu_count)
{
	return vcpu_count ? percent(wait_ns, scale64(report->job.wall_ns, (int64_t)vcpu_count, 1))
			  : (struct figure){ "?" };
}

static void write_usage(struct printer *printer, const struct report *report, int indent,
			const char *name, struct vm_usage usage, const char *stolen)
{
	if (is_known(usage.time))
		write_row(printer, STYLE_PLAIN, indent, bytes_of(name), usage_widths,
			  FIGURES(format_duration(usage.time).text,
				  percent(usage.time, report->job.wall_ns).text,
				  format_duration(usage.wait_ns).text, stolen));
}

static bool is_vcpu_of(const struct vm_thread *thread, uint32_t owner)
{
	return thread->owner == owner && thread->role == VM_ROLE_VCPU;
}

static void write_guest(struct printer *printer, const struct report *report,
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
	write_usage(printer, report, INDENT, title, total->usage,
		    steal(report, owner->by_role[VM_ROLE_VCPU].wait_ns, vcpu_count).text);
	vector_for_each(thread, &vms->threads) {
		if (!is_vcpu_of(thread, total->owner) || shown++ >= top)
			continue;
		AUTO_FREE char *name = is_known(thread->vcpu)
					       ? xasprintf("vCPU %" PRId64, thread->vcpu)
					       : xasprintf("vCPU thread %" PRId64, thread->tid);

		write_usage(printer, report, 2 * INDENT, name, thread->usage,
			    steal(report, thread->usage.wait_ns, 1).text);
	}
	print_more_rows(printer, 2 * INDENT, vcpu_count, top);
	write_usage(printer, report, 2 * INDENT, "unidentified threads",
		    owner->by_role[VM_ROLE_UNKNOWN], "");
	write_usage(printer, report, 2 * INDENT, "emulator", owner->by_role[VM_ROLE_EMULATOR], "");
	write_usage(printer, report, 2 * INDENT, "I/O", owner->by_role[VM_ROLE_IO], "");
}

void section_vm_threads(struct printer *printer, const struct report *report, size_t top)
{
	size_t count = 0;

	if (vms_is_trace(report->vms))
		return;
	write_heading(printer, "Guests", usage_widths,
		      FIGURES("running", "of a CPU", "waiting", "steal"));
	vector_for_each(total, &report->vms->totals)
		if (report->vms->owners.items[total->owner].kind == OWNER_GUEST && count++ < top)
			write_guest(printer, report, total, top);
	print_more_rows(printer, INDENT, count, top);
}

/* The third column is cycles for a trace, and otherwise the wait. */
static const int share_widths[] = { FIGURE_WIDTH,     FIGURE_WIDTH + 1, CYCLES_WIDTH,
				    FIGURE_WIDTH + 2, FIGURE_WIDTH,	0 };

static void write_share(struct printer *printer, const struct vms *vms,
			const struct vm_share *share, int64_t whole)
{
	bool is_guest = vms->owners.items[share->owner].kind == OWNER_GUEST;
	bool has_slices = share->slices.count;

	write_row(printer, is_guest ? STYLE_PLAIN : STYLE_FAINT, INDENT,
		  vms_owner_name(vms, share->owner), share_widths,
		  FIGURES(percent(share->usage.time, whole).text,
			  duration(vms, share->usage.time).text,
			  vms_is_trace(vms) ? format_count(share->usage.time).text
			  : is_guest	    ? format_duration(share->usage.wait_ns).text
					    : "",
			  has_slices ? duration(vms, lengths_percentile(&share->slices, 50)).text
				     : "",
			  has_slices ? duration(vms, lengths_percentile(&share->slices, 99)).text
				     : ""));
}

/* Guests past the first `top` are summed, so that the column still adds up. */
static void write_shares(struct printer *printer, const struct vms *vms, const char *title,
			 const struct vm_share *shares, size_t count, size_t top)
{
	int64_t whole = shares->cpu == NO_ID ? vms->total : vms->cpus.items[shares->cpu].total;
	size_t guests = 0;
	int64_t rest = 0;

	write_heading(printer, title, share_widths,
		      FIGURES("share", "time", vms_is_trace(vms) ? "cycles" : "waiting",
			      vms->is_polled ? "" : "slice p50", vms->is_polled ? "" : "p99"));
	for (; guests < count && vms->owners.items[shares[guests].owner].kind == OWNER_GUEST;
	     guests++) {
		if (guests < top)
			write_share(printer, vms, &shares[guests], whole);
		else
			rest = add_known(rest, shares[guests].usage.time);
	}
	if (guests > top) {
		AUTO_FREE char *name = xasprintf("%zu more", guests - top);

		write_row(printer, STYLE_FAINT, INDENT, bytes_of(name), share_widths,
			  FIGURES(percent(rest, whole).text, duration(vms, rest).text, "", "", ""));
	}
	for (size_t i = guests; i < count; i++)
		write_share(printer, vms, &shares[i], whole);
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

static const int exit_widths[] = {
	COUNT_WIDTH, FIGURE_WIDTH, FIGURE_WIDTH, FIGURE_WIDTH, FIGURE_WIDTH, FIGURE_WIDTH, 0
};

static void write_exits(struct printer *printer, const struct report *report, int indent,
			struct bytes name, const struct vm_exits *exits)
{
	const struct vms *vms = report->vms;

	write_row(
		printer, STYLE_PLAIN, indent, name, exit_widths,
		FIGURES(format_count(exits->count).text,
			rate(exits->count, report->job.wall_ns).text,
			duration(vms, vm_exits_handling_time(exits)).text,
			duration(vms, lengths_percentile(&exits->handling, 50)).text,
			duration(vms, lengths_percentile(&exits->handling, 99)).text,
			duration(vms, vm_exits_timed(exits) ? exits->switched_out : UNKNOWN).text));
}

static void write_exits_of_owner(struct printer *printer, const struct report *report,
				 const struct vm_exits *sum)
{
	size_t count = 0;

	write_exits(printer, report, INDENT, vms_owner_name(report->vms, sum->owner), sum);
	vector_for_each(exits, &report->vms->exits_by_both)
		if (exits->owner == sum->owner && count++ < REASONS_OF_ONE_VM)
			write_exits(printer, report, 2 * INDENT,
				    bytes_of(vm_exit_name(exits->reason).text), exits);
	print_more_rows(printer, 2 * INDENT, count, REASONS_OF_ONE_VM);
}

void section_vm_exits(struct printer *printer, const struct report *report, size_t top)
{
	static const char *const columns[] = { "count", "a second", "handling",
					       "p50",	"p99",	    "off CPU" };
	const vm_exit_list *reasons = &report->vms->exits_by_reason;
	const vm_exit_list *owners = &report->vms->exits_by_owner;

	if (!reasons->count)
		return;
	write_heading(printer, "Exits by reason", exit_widths, columns);
	for (size_t i = 0; i < reasons->count && i < top; i++)
		write_exits(printer, report, INDENT,
			    bytes_of(vm_exit_name(reasons->items[i].reason).text),
			    &reasons->items[i]);
	print_more_rows(printer, INDENT, reasons->count, top);
	write_heading(printer, "Exits by VM", exit_widths, columns);
	for (size_t i = 0; i < owners->count && i < top; i++)
		write_exits_of_owner(printer, report, &owners->items[i]);
	print_more_rows(printer, INDENT, owners->count, top);
}

void section_vm_interrupts(struct printer *printer, const struct report *report, size_t top)
{
	AUTO(tally_deinit) struct tally vectors = { 0 };

	if (!report->vms->interrupts.count)
		return;
	vector_for_each(row, &report->vms->interrupts)
		tally_add(&vectors, 0, row->vector, row->count);
	tally_sort(&vectors);
	write_heading(printer, "Interrupts", exit_widths,
		      FIGURES("count", "a second", "", "", "", ""));
	for (size_t i = 0; i < vectors.rows.count && i < top; i++) {
		const struct tally_row *row = &vectors.rows.items[i];
		AUTO_FREE char *name = xasprintf("vector 0x%02x", row->item);

		write_row(printer, STYLE_PLAIN, INDENT, bytes_of(name), exit_widths,
			  FIGURES(format_count(row->sum).text,
				  rate(row->sum, report->job.wall_ns).text, "", "", "", ""));
	}
	print_more_rows(printer, INDENT, vectors.rows.count, top);
}
