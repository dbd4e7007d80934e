/* One process read the same file again and again. */
#include "analysis/findings/kernel/kernel_use.h"

#define LEAST_PASSES 10
/* What it may well cost to open a file and to parse it, in a slow language. */
#define MOST_NS_PER_PASS (30 * MICROSECOND)
#define MOST_NS_PER_BYTE 25

struct rereading {
	const struct call_total *total;
	int64_t size_bytes;
	int64_t passes;
	int64_t bytes;
};

/* Reads through stdio are not timed, so there the opens stand for them. */
static struct rereading rereading_in(const struct report *report, const struct kernel_use *use,
				     const struct call_total *total)
{
	const struct object *file = objects_get(&report->of_job->calls.objects, total->object);
	struct rereading found = { total, file->size_bytes };

	if (total->command != use->command || total->outcome != OUTCOME_DONE ||
	    file->kind != OBJECT_FILE || file->name == NO_ID || file->size_bytes <= 0)
		return (struct rereading){ 0 };
	if (total->call == CALL_READ)
		found.bytes = total->bytes;
	else if (total->call == CALL_OPEN && use->reads.count >= total->count)
		found.bytes = min64(scale64(file->size_bytes, total->count, 1), use->reads.bytes);
	found.passes = found.bytes / file->size_bytes;
	return found.passes / max64(total->process_count, 1) >= LEAST_PASSES
		       ? found
		       : (struct rereading){ 0 };
}

/* What follows a read is not timed. If it could account for all of the CPU, it is taken to. */
static int64_t waste_ns(const struct kernel_use *use, struct rereading found)
{
	int64_t most_ns = add_known(scale64(found.passes, MOST_NS_PER_PASS, 1),
				    scale64(found.bytes, MOST_NS_PER_BYTE, 1));

	return most_ns >= use->cpu_ns && found.bytes >= use->reads.bytes / 2
		       ? use->cpu_ns
		       : kernel_with_callers_ns(found.total->total_ns);
}

static void examine(const struct report *report, struct findings *findings,
		    const struct kernel_use *use)
{
	struct rereading worst = { 0 };
	struct kernel_waste waste = { use };

	vector_for_each(total, &report->of_job->calls.totals) {
		struct rereading found = rereading_in(report, use, total);

		if (found.total && waste_ns(use, found) > waste.cpu_ns) {
			worst = found;
			waste.cpu_ns = waste_ns(use, found);
		}
	}
	if (!worst.total || !kernel_waste_is_worthwhile(report, findings, &waste))
		return;
	AUTO_FREE char *name = finding_quote(report, use->name);
	AUTO_FREE char *file = kernel_object_of(report, worst.total);
	AUTO_FREE char *place = kernel_place_of(report, use);

	kernel_waste_claim(
		report, findings, &waste,
		finding_add(
			findings, waste.wall_ns,
			"%s read the same file, %s, about %s times over: %s from a file of %s. "
			"That likely took %s of its CPU%s. Read it once, and keep the result in "
			"memory.",
			name, file, format_count(worst.passes).text, format_size(worst.bytes).text,
			format_size(worst.size_bytes).text, format_duration(waste.cpu_ns).text,
			place));
}

void find_repeated_reads(const struct report *report, struct findings *findings)
{
	AUTO(kernel_use_list_deinit) kernel_use_list uses = kernel_uses_of(report);

	vector_for_each(use, &uses)
		examine(report, findings, use);
}
