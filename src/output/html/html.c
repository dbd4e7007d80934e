#include "output/html/html.h"

#include "base/bytes.h"
#include "output/html/parts.h"

/* Those of the report that the page takes as they are. */
#define PLAIN_TABLES                                                                              \
	"findings gaps utilisation commands tasks hosts roles modules slices functions counters " \
	"stages cgroup_commands windows vms vm_totals vm_cpus vm_threads vm_exits vm_interrupts"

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
	struct cast cast = { 0 };

	html_data_init(&data, &json);
	html_add_summary(&data, report);
	html_add_timeline(&data, report, &cast);
	html_add_vms(&data, report);
	html_add_samples(&data, report, &cast);
	html_add_series(&data, report);
	for (const struct table *table = report_tables; table->name; table++)
		if (text_is_one_of(bytes_of(table->name), PLAIN_TABLES))
			html_data_copy_top(&data, report, table);
	html_data_deinit(&data);
	fprintf(out, "%s<script type=\"application/json\" id=\"data\">%s</script>\n", html_shell,
		buffer_string(&json));
	forest_deinit(&cast.processes);
	forest_deinit(&cast.spans);
	return NULL;
}
