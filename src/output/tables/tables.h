/* The lists of a report as rows of typed cells, so that JSON and CSV cannot drift apart. */
#pragma once

#include "output/tables/cell.h"

/* Each is a `const struct table`. The JSON report has them in this order. */
/* clang-format off */
#define TABLES(each) \
	each(processes_table) \
	each(commands_table) \
	each(critical_path_table) \
	each(stages_table) \
	each(steps_table) \
	each(dependencies_table) \
	each(folders_table) \
	each(waits_table) \
	each(pending_waits_table) \
	each(calls_table) \
	each(utilisation_table) \
	each(spans_table) \
	each(slowest_tests_table) \
	each(slices_table) \
	each(units_table) \
	each(headers_table) \
	each(includes_table) \
	each(templates_table) \
	each(template_sets_table) \
	each(compiled_functions_table) \
	each(function_sets_table) \
	each(build_steps_table) \
	each(extensions_table) \
	each(tasks_table) \
	each(task_commands_table) \
	each(ssh_phases_table) \
	each(ssh_hosts_table) \
	each(roles_table) \
	each(hosts_table) \
	each(modules_table) \
	each(settings_table) \
	each(counters_table) \
	each(counter_totals_table) \
	each(windows_table) \
	each(cgroups_table) \
	each(cgroup_commands_table) \
	each(cgroup_functions_table) \
	each(functions_table) \
	each(command_functions_table) \
	each(span_functions_table) \
	each(thread_names_table) \
	each(binaries_table) \
	each(vms_table) \
	each(vm_totals_table) \
	each(vm_cpus_table) \
	each(vm_threads_table) \
	each(vm_exits_table) \
	each(vm_exit_reasons_table) \
	each(vm_exit_owners_table) \
	each(vm_interrupts_table) \
	each(findings_table) \
	each(gaps_table)
/* clang-format on */

struct row_sink {
	/* `cells` holds one for each of the table's columns. */
	void (*add)(struct row_sink *sink, const struct cell *cells);
	const struct table *table; /* set by table_write_rows() */
};

#define ADD_ROW(sink, ...) (sink)->add(sink, (const struct cell[]){ __VA_ARGS__ })
#define COLUMNS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Sets of enum report_kind. */
#define KIND(kind) (1U << (kind))
#define PATH_KINDS (KIND(REPORT_JOB) | KIND(REPORT_TRACE))
#define PROFILE_KINDS (KIND(REPORT_JOB) | KIND(REPORT_SAMPLES))
#define PROCESS_KINDS (PATH_KINDS | PROFILE_KINDS)
#define ALL_KINDS (~0U)

struct table {
	const char *name;
	unsigned kinds;		    /* in a report of another, it has no rows */
	const char *const *columns; /* ends in NULL */
	void (*write_rows)(const struct report *report, struct row_sink *sink);
	int grouping; /* tells apart the tables that share `write_rows` */
};

#define DECLARE_TABLE(name) extern const struct table name;
TABLES(DECLARE_TABLE)
/* It is a part of the JSON report's `profile`. */
extern const struct table sampled_events_table;

/* Ends in NULL. */
extern const struct table *const report_tables[];

const struct table *table_named(const char *name);
void table_write_rows(const struct table *table, const struct report *report,
		      struct row_sink *sink);
