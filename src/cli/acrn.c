#include "cli/acrn.h"

#include <math.h>

#include "base/bytes.h"
#include "output/export/acrn_csv.h"

/* Anything outside these is in another unit. */
#define LEAST_MHZ 0.001
#define MOST_MHZ 100000

struct error *acrn_apply_frequency(struct read_options *reading, const char *flag,
				   const char *megahertz)
{
	char *end;
	double number = strtod(megahertz, &end);

	if (*end || megahertz[strspn(megahertz, "0123456789.e")] || number < LEAST_MHZ ||
	    number > MOST_MHZ)
		return error_advise(
			error_create(ERROR_USAGE, "%s takes a frequency in MHz above 0, not \"%s\"",
				     flag, megahertz),
			"Divide tsc_hz in the hypervisor's boot log by a million, as in 1881.6.");
	reading->tsc_hz = llround(number * 1e6);
	reading->allows_empty = true;
	return NULL;
}

static bool is_trace(const struct report *report)
{
	return report->vms && vms_is_trace(report->vms);
}

void acrn_warn_of_gaps(const char *path, const struct report *report)
{
	vector_for_each(gap, &report->gaps) {
		/* Damage is reported for every format. */
		if (!is_trace(report) || gap_kind_named(bytes_of(gap->kind)) == GAP_DAMAGED)
			continue;
		AUTO_FREE char *count = xasprintf(" (×%s)", format_count(gap->count).text);

		cli_warn_and_destroy(error_create(ERROR_FORMAT, "%s: not measured: %s%s",
						  input_name_of(path), gap->message,
						  gap->count > 1 ? count : ""));
	}
}

struct error *acrn_expect_trace(const struct report *report)
{
	if (is_trace(report))
		return NULL;
	return error_advise(error_create(ERROR_FORMAT,
					 "the input is in the format %s, and is no ACRN trace",
					 report->format),
			    "For guests on Linux there is `longpole report --csv vms`.");
}

struct error *acrn_export_usage(FILE *out, const struct report *report)
{
	const struct vms *vms = report->vms;
	struct error *error = acrn_expect_trace(report);

	if (error)
		return error;
	vector_for_each(share, &vms->shares)
		if (!acrn_csv_has_row(vms, share->owner))
			cli_warn_and_destroy(error_create(
				ERROR_FORMAT,
				"CPU %u: %s cycles (%.2f%%) are %s%s, and this layout has no row "
				"for them",
				share->cpu, format_count(share->usage.time).text,
				100 * ratio(share->usage.time, vms->cpus.items[share->cpu].total),
				share->owner == VM_NOBODY ? "" : "those of the thread ",
				vms_owner_name(vms, share->owner).data));
	acrn_csv_write_usage(out, vms);
	return NULL;
}
