/* The sentence that says what bounds a job. */
#include "base/text.h"
#include "output/text/sections.h"

#define LONGEST_NAME 40

/* As a user would type it: "-j4", "--forks 10". */
static void append_option(struct buffer *out, const struct bottleneck *bottleneck, int64_t slots)
{
	buffer_printf(out, "%.*s%s%lld", BYTES(bottleneck->option),
		      text_is_one_of(bottleneck->option, "-j -P") ? "" : " ", (long long)slots);
}

static void append_name(struct buffer *out, const struct report *report, string_id name)
{
	buffer_append_string(out, "`");
	append_end(out, name_or(report, name, "?"), LONGEST_NAME);
	buffer_append_string(out, "`");
}

static void describe_cores(struct buffer *out, const struct bottleneck *bottleneck)
{
	buffer_printf(out, "%s cores would take about %s",
		      format_count(bottleneck->more_cores).text,
		      format_duration(bottleneck->with_more_cores_ns).text);
	if (is_known(bottleneck->least_ns))
		buffer_printf(out, ", and no number less than %s",
			      format_duration(bottleneck->least_ns).text);
	if (is_known(bottleneck->slots_for_more_cores)) {
		buffer_append_string(out, ". Raise the job slots with them: ");
		append_option(out, bottleneck, bottleneck->slots_for_more_cores);
		buffer_printf(out, " for %s cores", format_count(bottleneck->more_cores).text);
	}
}

static void describe_slots(struct buffer *out, const struct report *report,
			   const struct bottleneck *bottleneck)
{
	buffer_printf(out, "Bound by %s, not cores: ",
		      text_equals(bottleneck->option, "--forks") ? "forks" : "job slots");
	append_name(out, report, bottleneck->scheduler);
	buffer_printf(out, " had %s. At ", format_count(bottleneck->slots).text);
	append_option(out, bottleneck, bottleneck->more_slots);
	buffer_printf(out, " it would take about %s",
		      format_duration(bottleneck->with_more_slots_ns).text);
}

static void describe_path(struct buffer *out, const struct report *report,
			  const struct bottleneck *bottleneck)
{
	struct figure share = format_share(bottleneck->path_ns, report->job.wall_ns);

	if (bottleneck->more_cores_help) {
		buffer_printf(out, "Bound by waits, which took %s of its time. Even so, ",
			      share.text);
		describe_cores(out, bottleneck);
		return;
	}
	buffer_append_string(out, "More cores would not help: ");
	if (bottleneck->kind == BOTTLENECK_WAITS) {
		buffer_printf(out, "it is bound by waits, which took %s of its time", share.text);
	} else if (bottleneck->kind == BOTTLENECK_STEP) {
		append_name(out, report, bottleneck->subject);
		buffer_printf(out, " alone took %s of its time", share.text);
	} else {
		buffer_append_string(out, "it is bound by a chain of dependent steps");
		if (is_known(bottleneck->least_ns))
			buffer_printf(out, ". With any number it would take %s",
				      format_duration(bottleneck->least_ns).text);
	}
}

void section_bottleneck(struct printer *printer, const struct report *report, bool follows_findings)
{
	const struct bottleneck *bottleneck = &report->of_job->overview.bottleneck;
	const int64_t cores = report->of_job->replay.cores;
	AUTO(buffer_deinit) struct buffer text = { 0 };

	switch (bottleneck->kind) {
	case BOTTLENECK_UNKNOWN:
		return;
	case BOTTLENECK_CPU:
		buffer_append_string(&text, "CPU-bound: ");
		describe_cores(&text, bottleneck);
		break;
	case BOTTLENECK_SATURATED:
		buffer_printf(&text,
			      "CPU-bound: it filled its %s %s, but nothing shows that it could use "
			      "more",
			      format_count(cores).text, plural(cores, "core", "cores"));
		break;
	case BOTTLENECK_SLOTS:
		describe_slots(&text, report, bottleneck);
		break;
	case BOTTLENECK_CONTENTION:
		buffer_printf(&text, "Bound by %s: it was kept from its cores for %s of its time",
			      bottleneck->path_ns == report->of_job->machine.throttled_ns
				      ? "a CPU quota"
				      : "the machine",
			      format_share(bottleneck->path_ns, report->job.wall_ns).text);
		break;
	default:
		describe_path(&text, report, bottleneck);
	}
	if (!follows_findings)
		printer_end_line(printer);
	print_paragraph(printer, STYLE_BOLD, "%s.", buffer_string(&text));
}
