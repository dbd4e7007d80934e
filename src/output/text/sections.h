/* The parts of the text report. Each that has nothing to show writes nothing. */
#pragma once

#include "output/text/summary.h"
#include "output/text/table.h"

static inline struct bytes name_or(const struct report *report, string_id name,
				   const char *fallback)
{
	return name == NO_ID ? bytes_of(fallback) : strings_get(&report->strings, name);
}

/* The first line of a narrowed report. */
void section_selection(struct printer *printer, const struct report *report);
void section_headline(struct printer *printer, const struct report *report);
/* The first findings of a job, each with what it would save. */
void section_advice(struct printer *printer, const struct report *report, size_t top);
void section_bottleneck(struct printer *printer, const struct report *report,
			bool follows_findings);
void section_chart(struct printer *printer, const struct report *report);
void section_folders(struct printer *printer, const struct report *report, size_t top);
void section_top_steps(struct printer *printer, const struct report *report,
		       enum step_ranking ranking, size_t top);
void section_slowest_steps(struct printer *printer, const struct report *report, size_t top);
void section_tests(struct printer *printer, const struct report *report, size_t top);
void section_path(struct printer *printer, const struct report *report, size_t top);
/* A note under the path, if it queued for long behind other work. */
void section_crowding(struct printer *printer, const struct report *report);
void section_stages(struct printer *printer, const struct report *report);
void section_waits(struct printer *printer, const struct report *report, size_t top);
void section_pending_waits(struct printer *printer, const struct report *report, size_t top);
void section_playbook(struct printer *printer, const struct report *report, size_t top);
/* The counts of connections and round trips, and the phases of the critical path. */
void section_ssh(struct printer *printer, const struct report *report);
void section_ssh_tables(struct printer *printer, const struct report *report, size_t top);
/* BY_NAME has the spans that a job made with `longpole span` or the like. */
void section_spans(struct printer *printer, const struct report *report, enum grouping grouping,
		   size_t top);
void section_commands(struct printer *printer, const struct report *report, size_t top);
/* With the name of the `parent`, page faults are given in detail. */
void section_forks(struct printer *printer, const struct forks *forks, const char *parent,
		   int64_t cpu_ns, int64_t wall_ns);
void section_profile(struct printer *printer, const struct report *report,
		     struct summary_options options);
/* Its first table alone, if the samples are many enough, and cover most of the CPU time. */
void section_hottest(struct printer *printer, const struct report *report, size_t top);
/* All that is particular to an imported trace. */
void section_trace(struct printer *printer, const struct report *report, size_t top);
/* All that is particular to virtual machines, and the parts of it that `acrnalyze` prints. */
void section_vms(struct printer *printer, const struct report *report, size_t top);
void section_vm_headline(struct printer *printer, const struct report *report);
void section_vm_shares(struct printer *printer, const struct report *report, size_t top);
void section_vm_exits(struct printer *printer, const struct report *report, size_t top);
void section_vm_interrupts(struct printer *printer, const struct report *report, size_t top);
/* The headline of several recordings that were read as one, and their course over time. */
void section_windows(struct printer *printer, const struct report *report, size_t top);
void section_counter_totals(struct printer *printer, const struct report *report, size_t top);
void section_cgroups(struct printer *printer, const struct report *report, size_t top);
void section_findings(struct printer *printer, const finding_list *findings);
void section_gaps(struct printer *printer, const gap_list *gaps);
void section_serious_gaps(struct printer *printer, const struct report *report, size_t top);

/* The name of a group of spans, with how many of them failed. */
struct text_cell group_name_cell(struct bytes name, const struct group *group);
/* As much of a stack as fits under a row, from the innermost function outward. */
void add_stack_lines(struct text_table *table, const struct report *report, stack_id stack,
		     const struct printer *printer);
