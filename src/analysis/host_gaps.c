#include "analysis/host_gaps.h"

#include "base/text.h"
#include "base/units.h"

#define MOST_REASONS_SHOWN 8
#define MOST_HOSTS_SHOWN 3
#define LONGEST_REASON 160
#define LONGEST_HOST 64

void host_gaps_deinit(struct host_gaps *gaps)
{
	strings_deinit(&gaps->reasons);
	strings_deinit(&gaps->hosts);
	tally_deinit(&gaps->counts);
}

/* A reason may quote what a host printed. */
static void append_start(struct buffer *out, struct bytes text, int width)
{
	AUTO(buffer_deinit) struct buffer printable = { 0 };

	text.size = (size_t)min64((int64_t)text.size, (int64_t)width * UTF8_LONGEST);
	text_append_printable(&printable, text);
	struct bytes start = text_prefix(buffer_bytes(&printable), width);

	buffer_append(out, start.data, start.size);
	buffer_append_string(out, start.size < printable.size ? "…" : "");
}

bool gap_is_of_host(const struct event *gap, struct bytes *reason, struct bytes *host)
{
	struct bytes list = gap->text, name;

	return (gap_kinds[gap_kind_of(gap)].flags & GAP_IS_OF_HOST) &&
	       text_take_item(&list, &name) && text_take_item(&list, reason) &&
	       text_take_item(&list, host);
}

bool host_gaps_take(struct host_gaps *gaps, const struct event *event)
{
	AUTO(buffer_deinit) struct buffer key = { 0 };
	struct bytes reason, host;

	if (!gap_is_of_host(event, &reason, &host))
		return false;
	buffer_append_byte(&key, (int)gap_kind_of(event));
	append_start(&key, reason, LONGEST_REASON);
	tally_add(&gaps->counts, strings_intern(&gaps->reasons, buffer_bytes(&key)),
		  strings_intern(&gaps->hosts, host), 1);
	return true;
}

/* "db1", "db1 and db2", or "db1, db2 and 498 more hosts". */
static void append_hosts(struct buffer *out, const struct host_gaps *gaps, struct tally_view hosts)
{
	size_t shown = hosts.count > MOST_HOSTS_SHOWN ? MOST_HOSTS_SHOWN - 1 : hosts.count;

	for (size_t i = 0; i < shown; i++) {
		buffer_append_string(out, !i ? "" : i + 1 == hosts.count ? " and " : ", ");
		append_start(out, strings_get(&gaps->hosts, hosts.rows[i].item), LONGEST_HOST);
	}
	if (shown < hosts.count)
		buffer_printf(out, " and %s more hosts",
			      format_count((int64_t)(hosts.count - shown)).text);
}

static void write_kind(const struct host_gaps *gaps, enum gap_kind kind, gap_list *out)
{
	AUTO(buffer_deinit) struct buffer message = { 0 };
	int64_t count = 0, reason_count = 0;

	buffer_append_string(&message, gap_kinds[kind].message);
	for (string_id id = 0; id < gaps->reasons.ends.count; id++) {
		struct bytes reason = strings_get(&gaps->reasons, id);
		struct tally_view hosts = tally_group(&gaps->counts, id);

		if ((uint8_t)reason.data[0] != kind)
			continue;
		for (size_t i = 0; i < hosts.count; i++)
			count += hosts.rows[i].count;
		if (++reason_count > MOST_REASONS_SHOWN)
			continue;
		buffer_append_string(&message, reason_count > 1 ? "; on " : " on ");
		append_hosts(&message, gaps, hosts);
		buffer_printf(&message, ": %s", reason.data + 1);
	}
	if ((reason_count -= MOST_REASONS_SHOWN) > 0)
		buffer_printf(&message, "; and for %s more %s", format_count(reason_count).text,
			      plural(reason_count, "reason", "reasons"));
	gaps_add(out, bytes_of(gap_kinds[kind].name), count, buffer_bytes(&message));
}

void host_gaps_finish(struct host_gaps *gaps, gap_list *out)
{
	tally_sort(&gaps->counts);
	for (enum gap_kind kind = 0; kind < GAP_UNKNOWN; kind++)
		if (gap_kinds[kind].flags & GAP_IS_OF_HOST)
			write_kind(gaps, kind, out);
}
