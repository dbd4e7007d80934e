/* A command spent its time having the kernel give it fresh pages. */
#include "analysis/findings/kernel/kernel_use.h"

/* Below this, the faults are those of starting a program, or of a fork. */
#define LEAST_BYTES_PER_RUN (256 * MIB)
#define LEAST_TURNOVER 3

static void examine(const struct report *report, struct findings *findings,
		    const struct kernel_use *use)
{
	int64_t touched_bytes = max64(scale64(use->faults, report->of_job->machine.page_bytes, 1),
				      use->peak_rss_bytes);
	int64_t peak_bytes = use->peak_rss_bytes / use->run_count;
	bool is_churn = peak_bytes && touched_bytes / LEAST_TURNOVER >= use->peak_rss_bytes;
	/* Memory that is really needed can only be had more cheaply. */
	struct kernel_waste waste = { use, NULL, use->ns[CAUSE_FAULTS] / (is_churn ? 1 : 2) };

	/* Where they are most of the system time, no other finding explains the rest of it. */
	int64_t kernel_ns = use->ns[CAUSE_FAULTS] > use->system_ns / 2
				    ? max64(use->ns[CAUSE_FAULTS], use->system_ns)
				    : use->ns[CAUSE_FAULTS];

	/* After each fork, a parent faults on every page that it writes. */
	if (!peak_bytes || touched_bytes / use->run_count < LEAST_BYTES_PER_RUN ||
	    ratio(kernel_ns, use->cpu_ns) < (is_churn ? 0.2 : 0.5) ||
	    use->ns[CAUSE_FORKS] > use->ns[CAUSE_FAULTS] / 10 ||
	    !kernel_waste_is_worthwhile(report, findings, &waste))
		return;
	AUTO_FREE char *name = finding_quote(report, use->name);
	AUTO_FREE char *place = kernel_place_of(report, use);
	AUTO_FREE char *cause =
		is_churn
			? xasprintf(
				  "It touched %s of fresh memory, but held only %s at once, so it "
				  "likely allocates and frees memory over and over, as when a "
				  "string or an array is copied for each piece or call. Reuse the "
				  "buffers, or join the pieces once. With glibc's malloc, a higher "
				  "`MALLOC_MMAP_THRESHOLD_` and `MALLOC_TRIM_THRESHOLD_` also "
				  "help.",
				  format_size(touched_bytes).text, format_size(peak_bytes).text)
			: xasprintf("It touched %s of memory for the first time. Allocate or map "
				    "only what it needs, or work on one piece at a time.",
				    format_size(touched_bytes).text);

	kernel_waste_claim(report, findings, &waste,
			   finding_add(findings, waste.wall_ns,
				       "%s spent about %s in the kernel on %s page faults%s. %s",
				       name, format_duration(use->ns[CAUSE_FAULTS]).text,
				       format_count(use->faults).text, place, cause));
}

void find_page_faults(const struct report *report, struct findings *findings)
{
	AUTO(kernel_use_list_deinit) kernel_use_list uses = kernel_uses_of(report);

	vector_for_each(use, &uses)
		examine(report, findings, use);
}
