/* A command moved its data in a great many small reads or writes. */
#include "analysis/findings/kernel/kernel_use.h"
#include "base/bytes.h"

#define LEAST_CALLS 10000
/* dd's default. */
#define MOST_BYTES 512
#define SHELLS "sh bash dash ash ksh zsh"

static int64_t bytes_each(struct transfers transfers)
{
	return (transfers.bytes / max64(transfers.count / 2, 1) + 1) / 2;
}

/* The time that the calls took if they were tiny, and a large part of its work; or else 0. */
static int64_t tiny_ns(const struct kernel_use *use, enum kernel_cause cause)
{
	struct transfers transfers = cause == CAUSE_READS ? use->reads : use->writes;

	return transfers.count >= LEAST_CALLS && transfers.bytes >= transfers.count / 2 &&
			       bytes_each(transfers) <= MOST_BYTES &&
			       ratio(use->ns[cause], use->cpu_ns) >= 0.08
		       ? use->ns[cause]
		       : 0;
}

/* A reader with a large buffer makes tiny reads too, if the data comes in tiny writes. */
static bool takes_output(const struct kernel_use *reader, const struct kernel_use *writer)
{
	double bytes = ratio(reader->reads.bytes, writer->writes.bytes);

	return reader != writer && tiny_ns(writer, CAUSE_WRITES) &&
	       reader->reads.count >= LEAST_CALLS &&
	       ratio(reader->reads.count, writer->writes.count) <= 1.05 && bytes >= 0.8 &&
	       bytes <= 1.25;
}

/* Two that exchange requests and replies are both at fault. */
static bool follows(const struct kernel_use *reader, const struct kernel_use *writer)
{
	return takes_output(reader, writer) && !takes_output(writer, reader);
}

static bool is_follower(const kernel_use_list *uses, const struct kernel_use *reader)
{
	vector_for_each(writer, uses)
		if (follows(reader, writer))
			return true;
	return false;
}

static const struct kernel_use *follower_of(const kernel_use_list *uses,
					    const struct kernel_use *writer)
{
	vector_for_each(reader, uses)
		if (follows(reader, writer))
			return reader;
	return NULL;
}

static bool is_shell(const struct report *report, const struct kernel_use *use)
{
	return finding_is_run_of(report, use->name, SHELLS) ||
	       text_ends_with(strings_get(&report->strings, use->name), ".sh");
}

static const char *remedy(const struct report *report, const struct kernel_use *use,
			  bool is_reading)
{
	if (finding_is_run_of(report, use->name, "dd"))
		return "Give it a larger block size, such as `bs=1M`.";
	if (is_shell(report, use))
		return is_reading
			       ? "A shell's `read` takes a byte or a line at a time: do that loop "
				 "in awk, or in another tool that buffers its input."
			       : "A shell writes each `echo` by itself: make that output with one "
				 "command, such as awk.";
	return is_reading
		       ? "Read through a buffer, in blocks of 64 KiB or so."
		       : "Write through a buffer, and do not flush it after each line or record.";
}

static void describe(struct buffer *text, const struct report *report, const struct kernel_use *use,
		     enum call call)
{
	struct transfers transfers = call == CALL_READ ? use->reads : use->writes;
	const struct call_total *total = kernel_top_total(report, use, call);
	AUTO_FREE char *object = kernel_object_of(
		report, total && total->count > transfers.count / 2 ? total : NULL);
	int64_t each = bytes_each(transfers);

	buffer_printf(text, "%s%s %ss of about %s %s each", text->size ? " and " : "",
		      format_count(transfers.count).text, call_name(call), format_count(each).text,
		      plural(each, "byte", "bytes"));
	if (object)
		buffer_printf(text, " %s %s", call == CALL_READ ? "from" : "to", object);
}

static void examine(const struct report *report, struct findings *findings,
		    const kernel_use_list *uses, const struct kernel_use *use)
{
	int64_t reads_ns = tiny_ns(use, CAUSE_READS), writes_ns = tiny_ns(use, CAUSE_WRITES);
	struct kernel_waste waste = { use, follower_of(uses, use) };

	if (!(reads_ns || writes_ns) || is_follower(uses, use))
		return;
	waste.cpu_ns = kernel_with_callers_ns(
		add_known(add_known(reads_ns, writes_ns),
			  waste.partner ? known_or(waste.partner->system_ns, 0) : 0));
	if (!kernel_waste_is_worthwhile(report, findings, &waste))
		return;
	AUTO(buffer_deinit) struct buffer calls = { 0 };
	AUTO_FREE char *name = finding_quote(report, use->name);
	AUTO_FREE char *place = kernel_place_of(report, use);

	if (reads_ns)
		describe(&calls, report, use, CALL_READ);
	if (writes_ns)
		describe(&calls, report, use, CALL_WRITE);
	kernel_waste_claim(report, findings, &waste,
			   finding_add(findings, waste.wall_ns,
				       "%s made %s%s. These tiny system calls took about %s in the "
				       "kernel. %s",
				       name, buffer_string(&calls), place,
				       format_duration(add_known(reads_ns, writes_ns)).text,
				       remedy(report, use, reads_ns >= writes_ns)));
}

void find_tiny_io(const struct report *report, struct findings *findings)
{
	AUTO(kernel_use_list_deinit) kernel_use_list uses = kernel_uses_of(report);

	vector_for_each(use, &uses)
		examine(report, findings, &uses, use);
}
