#include "output/html/html.h"

#include "output/html/sections.h"

/* Those of the report that the page takes as they are. */
static const struct table *const plain_tables[] = {
	&commands_table,      &stages_table,	    &utilisation_table,
	&slices_table,	      &slowest_tests_table, &tasks_table,
	&roles_table,	      &hosts_table,	    &modules_table,
	&counters_table,      &windows_table,	    &cgroup_commands_table,
	&functions_table,     &vms_table,	    &vm_totals_table,
	&vm_cpus_table,	      &vm_threads_table,    &vm_exits_table,
	&vm_interrupts_table, &findings_table,	    &gaps_table,
	&units_table,	      &headers_table,	    &includes_table,
	&templates_table,     &template_sets_table, &compiled_functions_table,
	&function_sets_table, &build_steps_table,   &extensions_table,
};

/* All of the page but its data, as web/bundle.cmake put it together. */
__asm__(".pushsection .rodata\n"
	"html_shell:\n"
	".incbin \"" HTML_SHELL_PATH "\"\n"
	".byte 0\n"
	".popsection");
extern const char html_shell[] __attribute__((visibility("hidden")));

struct error *html_write(FILE *out, const struct report *report, warning_sink *warn)
{
	AUTO(buffer_deinit) struct buffer json = { 0 };
	struct html_data data;
	struct timeline_forests forests = { 0 };

	html_data_init(&data, &json);
	html_add_summary(&data, report);
	html_add_timeline(&data, report, &forests);
	html_add_ssh(&data, report, &forests);
	html_add_vms(&data, report);
	html_add_samples(&data, report, &forests);
	html_add_series(&data, report);
	for (size_t i = 0; i < ARRAY_SIZE(plain_tables); i++)
		html_data_copy(&data, report, plain_tables[i], NULL);
	html_data_deinit(&data);
	fprintf(out, "%s<script type=\"application/json\" id=\"data\">%s</script>\n", html_shell,
		buffer_string(&json));
	forest_deinit(&forests.processes);
	forest_deinit(&forests.spans);
	return NULL;
}
