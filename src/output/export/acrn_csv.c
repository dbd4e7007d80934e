#include "output/export/acrn_csv.h"

#include <inttypes.h>

#include "analysis/vms/exits.h"
#include "base/bytes.h"

#define ALWAYS_LISTED_VMS 16
/* A record has room for two digits. */
#define VM_ID_LIMIT 100

static double seconds(const struct vms *vms, int64_t cycles)
{
	return ratio(cycles, vms->tsc_hz);
}

static double per_second(const struct vms *vms, int64_t count, int64_t cycles)
{
	return cycles > 0 ? (double)count / seconds(vms, cycles) : 0;
}

/* A whole number has no point, as when it is given to acrnalyze.py. */
static struct figure megahertz(const struct vms *vms)
{
	const int64_t million = 1000000;

	return vms->tsc_hz % million ? format_decimal(vms->tsc_hz, 6)
				     : format_decimal(vms->tsc_hz / million, 0);
}

static void for_each_cpu(FILE *out, const struct vms *vms,
			 void (*write)(FILE *out, const struct vms *vms, uint32_t cpu))
{
	for (uint32_t cpu = 0; cpu < vms->cpus.count; cpu++)
		if (is_known(vms->cpus.items[cpu].start))
			write(out, vms, cpu);
}

/* VM_ID_LIMIT for idle, and UNKNOWN for an owner that has no row. */
static int64_t row_of(const struct vms *vms, uint32_t owner)
{
	enum vm_owner_kind kind = vms->owners.items[owner].kind;

	if (kind == OWNER_GUEST)
		return text_to_number(text_after(vms_owner_name(vms, owner), strlen("vm")));
	return kind == OWNER_IDLE ? VM_ID_LIMIT : UNKNOWN;
}

static void write_usage(FILE *out, const struct vms *vms, uint32_t cpu)
{
	int64_t span = vm_cpu_span(&vms->cpus.items[cpu]);
	int64_t cycles[VM_ID_LIMIT + 1];

	for (int row = 0; row <= VM_ID_LIMIT; row++)
		cycles[row] = row < ALWAYS_LISTED_VMS || row == VM_ID_LIMIT ? 0 : UNKNOWN;
	vector_for_each(share, &vms->shares) {
		int64_t row = row_of(vms, share->owner);

		if (share->cpu == cpu && is_known(row))
			cycles[row] = add_known(cycles[row], share->usage.time);
	}
	fprintf(out,
		"Total run time(tsc cycles),Total run time(sec),Freq(MHz)\r\n"
		"%" PRId64 ",%.2f,%s\r\n"
		"PCPU ID,VM_ID,Time Consumed/sec,Time Consumed(tsc cycles),CPU Usage%%\r\n",
		span, seconds(vms, span), megahertz(vms).text);
	for (int row = 0; row <= VM_ID_LIMIT; row++)
		if (is_known(cycles[row]))
			fprintf(out, "%u,%s,%.2f,%" PRId64 ",%.2f\r\n", cpu,
				row == VM_ID_LIMIT ? "Idle" : format_decimal(row, 0).text,
				seconds(vms, cycles[row]), cycles[row],
				100 * ratio(cycles[row], span));
}

struct exit_row {
	int64_t count;
	int64_t cycles;
};

static void add_exits(struct exit_row *row, const struct vm_exits *exits)
{
	row->count += exits->count;
	row->cycles = add_known(row->cycles, vm_exits_handling_time(exits));
}

static void write_exit_row(FILE *out, const struct vms *vms, const char *prefix, const char *name,
			   struct exit_row row, int64_t span)
{
	fprintf(out, "%s%s,%" PRId64 ",%.2f,%" PRId64 ",%.2f\r\n", prefix, name, row.count,
		per_second(vms, row.count, span), row.cycles, 100 * ratio(row.cycles, span));
}

static void write_exits(FILE *out, const struct vms *vms, uint32_t number)
{
	/* In acrnalyze.py's order. Other reasons come after its rows, so that the total adds up. */
	static const uint8_t listed[] = { 0x00, 0x01, 0x07, 0x0a, 0x10, 0x12, 0x1c, 0x1e,
					  0x1f, 0x20, 0x30, 0x31, 0x33, 0x38, 0x2c, 0x2d };
	const struct vm_cpu *cpu = &vms->cpus.items[number];
	int64_t span = is_known(cpu->first_exit) ? max64(cpu->last_entry - cpu->first_exit, 0) : 0;
	struct exit_row rows[VM_REASON_COUNT] = { 0 }, unhandled = { 0 }, total = { 0 };

	vector_for_each(exits, &vms->exits) {
		if (exits->cpu != number)
			continue;
		add_exits(exits->is_unhandled ? &unhandled : &rows[exits->reason], exits);
		add_exits(&total, exits);
	}
	fprintf(out,
		"Run time(cycles),Run time(Sec),Freq(MHz)\r\n"
		"%" PRId64 ",%.3f,%s\r\n"
		"Exit_Reason,NR_Exit,NR_Exit/Sec,Time Consumed(cycles),Time Percentage\r\n",
		span, seconds(vms, span), megahertz(vms).text);
	for (size_t i = 0; i < ARRAY_SIZE(listed); i++)
		write_exit_row(out, vms, "VMEXIT_", vm_exit_name(listed[i]).text, rows[listed[i]],
			       span);
	write_exit_row(out, vms, "VMEXIT_", "UNHANDLED", unhandled, span);
	for (int reason = 0; reason < VM_REASON_COUNT; reason++)
		if (rows[reason].count && !memchr(listed, reason, sizeof(listed)))
			write_exit_row(out, vms, "VMEXIT_", vm_exit_name((uint32_t)reason).text,
				       rows[reason], span);
	write_exit_row(out, vms, "", "Total", total, span);
}

void acrn_csv_write_exits(FILE *out, const struct vms *vms)
{
	for_each_cpu(out, vms, write_exits);
}

static void write_interrupts(FILE *out, const struct vms *vms, uint32_t cpu)
{
	fputs("Vector,NR_Exit,NR_Exit/Sec\r\n", out);
	vector_for_each(row, &vms->interrupts)
		if (row->cpu == cpu)
			fprintf(out, "0x%08x,%" PRId64 ",%.2f\r\n", row->vector, row->count,
				per_second(vms, row->count, vm_cpu_span(&vms->cpus.items[cpu])));
}

void acrn_csv_write_interrupts(FILE *out, const struct vms *vms)
{
	for_each_cpu(out, vms, write_interrupts);
}

struct error *acrn_csv_check(const struct report *report)
{
	if (report->vms && vms_is_trace(report->vms))
		return NULL;
	return error_advise(error_create(ERROR_FORMAT,
					 "the input is in the format %s, and is no ACRN trace",
					 report->format),
			    "For guests on Linux there is `longpole report --csv vms`.");
}

static struct error *write_acrn_csv(FILE *out, const struct report *report, warning_sink *warn)
{
	const struct vms *vms = report->vms;
	struct error *error = acrn_csv_check(report);

	if (error)
		return error;
	vector_for_each(share, &vms->shares)
		if (!is_known(row_of(vms, share->owner)))
			warn(error_create(
				ERROR_FORMAT,
				"CPU %u: %s cycles (%.2f%%) are %s%s, and this layout has no row "
				"for them",
				share->cpu, format_count(share->usage.time).text,
				100 * ratio(share->usage.time, vms->cpus.items[share->cpu].total),
				share->owner == VM_NOBODY ? "" : "those of the thread ",
				vms_owner_name(vms, share->owner).data));
	for_each_cpu(out, vms, write_usage);
	return NULL;
}

const struct export_format acrn_csv_format = {
	.name = "acrn-csv",
	.help = "CPU usage by VM of an ACRN trace, as acrnalyze.py writes it",
	.is_of_totals = true,
	.write = write_acrn_csv,
};
