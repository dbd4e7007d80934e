/* A command spent its time on the names of files: to stat, open, list, make or remove them. */
#include "analysis/findings/kernel/kernel_use.h"

#define LEAST_CALLS 5000
#define LEAST_CALLS_PER_RUN 500

struct storm {
	const struct call_total *top;
	const struct call_total *named; /* the top one whose object has a name, or NULL */
	int64_t counts[CALL_END];
	int64_t count;
	int64_t failed_count;
};

static struct storm storm_of(const struct report *report, const struct kernel_use *use)
{
	struct storm storm = { 0 };

	vector_for_each(total, &report->of_job->calls.totals) {
		if (total->command != use->command || total->is_inferred ||
		    !kernel_call_is_lookup(total->call))
			continue;
		storm.top = storm.top ?: total;
		if (!storm.named && total->count >= LEAST_CALLS_PER_RUN &&
		    objects_get(&report->of_job->calls.objects, total->object)->name != NO_ID)
			storm.named = total;
		storm.counts[total->call] = add_known(storm.counts[total->call], total->count);
		storm.count = add_known(storm.count, total->count);
		if (total->outcome == OUTCOME_FAILED)
			storm.failed_count = add_known(storm.failed_count, total->count);
	}
	return storm;
}

static const char *remedy(const struct report *report, const struct storm *storm)
{
	enum call call = storm->top->call;

	if (storm->failed_count > storm->count / 2 && (call == CALL_OPEN || call == CALL_STAT))
		return "It is likely searching a long path, such as PATH, PYTHONPATH or the `-I` "
		       "folders: shorten that, put the right folder first, or remember what was "
		       "not found.";
	if (call == CALL_UNLINK || call == CALL_RENAME || call == CALL_MKDIR)
		return "Make fewer and larger files, or keep them in a tmpfs.";
	if (objects_get(&report->of_job->calls.objects, storm->top->object)->kind == OBJECT_FILE)
		return "Keep the file open, or remember the answer.";
	return "Visit each file once and remember the answer, and leave out the folders that do "
	       "not matter.";
}

static char *describe(const struct report *report, const struct storm *storm)
{
	struct buffer text = { 0 };

	for (enum call call = 0; call < CALL_END; call++)
		if (storm->counts[call] > storm->count / 10 || call == storm->top->call)
			buffer_printf(&text, "%s%s calls of %s", text.size ? " and " : "",
				      format_count(storm->counts[call]).text, call_name(call));
	if (storm->named) {
		AUTO_FREE char *name = kernel_object_of(report, storm->named);
		bool is_most = storm->named->count > storm->counts[storm->named->call] / 2;
		enum object_kind kind =
			objects_get(&report->of_job->calls.objects, storm->named->object)->kind;

		buffer_printf(&text, ", %s %s %s", is_most ? "most" : "some",
			      kind == OBJECT_FOLDER ? "in" : "on", name);
	}
	if (storm->failed_count > storm->count / 10)
		buffer_printf(&text, ", and %s of them failed",
			      format_share(storm->failed_count, storm->count).text);
	return buffer_detach(&text);
}

static void examine(const struct report *report, struct findings *findings,
		    const struct kernel_use *use)
{
	struct kernel_waste waste = { use, NULL, kernel_with_callers_ns(use->ns[CAUSE_LOOKUPS]) };

	if (ratio(use->ns[CAUSE_LOOKUPS], use->cpu_ns) < 0.15 || kernel_use_is_copier(report, use))
		return;
	struct storm storm = storm_of(report, use);

	if (storm.count < LEAST_CALLS || storm.count / use->run_count < LEAST_CALLS_PER_RUN ||
	    !kernel_waste_is_worthwhile(report, findings, &waste))
		return;
	AUTO_FREE char *name = finding_quote(report, use->name);
	AUTO_FREE char *calls = describe(report, &storm);
	AUTO_FREE char *place = kernel_place_of(report, use);

	kernel_waste_claim(report, findings, &waste,
			   finding_add(findings, waste.wall_ns,
				       "%s made %s. They took %s in the kernel%s. %s", name, calls,
				       format_duration(use->ns[CAUSE_LOOKUPS]).text, place,
				       remedy(report, &storm)));
}

void find_file_lookups(const struct report *report, struct findings *findings)
{
	AUTO(kernel_use_list_deinit) kernel_use_list uses = kernel_uses_of(report);

	vector_for_each(use, &uses)
		examine(report, findings, use);
}
