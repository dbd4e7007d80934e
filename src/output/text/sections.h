/* The parts of the text report. Each that has nothing to show writes nothing. */
#pragma once

#include "output/text/summary.h"

void section_path(struct page *page, const struct report *report, size_t top);
void section_stages(struct page *page, const struct report *report);
void section_waits(struct page *page, const struct report *report, size_t top);
void section_playbook(struct page *page, const struct report *report,
		      struct summary_options options);
/* BY_NAME has the spans that a job made with `longpole span` or the like. */
void section_spans(struct page *page, const struct report *report, enum grouping grouping,
		   size_t top);
void section_commands(struct page *page, const struct report *report, size_t top);
/* With the name of the `parent`, page faults are given in detail. */
void section_forks(struct page *page, const struct forks *forks, const char *parent, int64_t cpu_ns,
		   int64_t wall_ns);
void section_profile(struct page *page, const struct report *report,
		     struct summary_options options);
/* All that is particular to an imported trace. */
void section_trace(struct page *page, const struct report *report, size_t top);
void section_vm_headline(struct page *page, const struct report *report);
void section_vm_threads(struct page *page, const struct report *report, size_t top);
void section_vm_shares(struct page *page, const struct report *report, size_t top);
void section_vm_exits(struct page *page, const struct report *report, size_t top);
void section_vm_interrupts(struct page *page, const struct report *report, size_t top);
/* The headline of several recordings that were read as one, and their course over time. */
void section_windows(struct page *page, const struct report *report, size_t top);
void section_counter_totals(struct page *page, const struct report *report, size_t top);
void section_cgroups(struct page *page, const struct report *report, size_t top);
void section_findings(struct page *page, const finding_list *findings);
void section_gaps(struct page *page, const gap_list *gaps);
