#include "agent/metrics/metrics.h"

#include "analysis/counters.h"
#include "base/text.h"
#include "base/units.h"

/* About 6 MB in a scrape. */
#define MOST_SERIES 50000

static const struct family {
	const char *name;
	const char *help;
} families[METRIC_FAMILY_COUNT] = {
	[METRIC_CPU] = { "longpole_cpu_seconds_total", "CPU time counted during windows." },
	[METRIC_EVENTS] = { "longpole_events_total",
			    "Events counted during windows, over all CPUs." },
	[METRIC_MEASURED] = { "longpole_measured_seconds_total",
			      "Time for which an event was counted. Divide rates by the rate of "
			      "this." },
	[METRIC_SAMPLED_CPU] = { "longpole_sampled_cpu_seconds_total",
				 "CPU time that samples stand for, without the cgroups below." },
	[METRIC_SAMPLED] = { "longpole_sampled_seconds_total",
			     "Time for which stacks were sampled." },
	[METRIC_GAPS] = { "longpole_agent_gaps_total",
			  "What was lost, refused or capped, by kind." },
	[METRIC_CYCLES] = { "longpole_agent_cycles_total",
			    "Cycles that have ended, failed or not." },
	[METRIC_FAILURES] = { "longpole_agent_cycle_failures_total",
			      "Cycles in which something failed." },
	[METRIC_MISSED] = { "longpole_agent_missed_cycles_total",
			    "Cycles whose time had passed before they could begin." },
	[METRIC_LAST_SUCCESS] = { "longpole_agent_last_success_timestamp_seconds",
				  "When a cycle last ended with no failure." },
	[METRIC_SAMPLES] = { "longpole_agent_samples_total", "Samples recorded." },
	[METRIC_DROPPED_SAMPLES] = { "longpole_agent_dropped_samples_total",
				     "Samples that came faster than they could be read." },
	[METRIC_DROPPED_SERIES] = { "longpole_agent_dropped_readings_total",
				    "Readings left out because there were too many series." },
	[METRIC_PUSHES] = { "longpole_agent_pushes_total", "Requests that the server accepted." },
	[METRIC_PUSH_FAILURES] = { "longpole_agent_push_failures_total",
				   "Attempts to push that failed." },
	[METRIC_DROPPED_PUSHES] = { "longpole_agent_dropped_pushes_total",
				    "Requests that were given up." },
	[METRIC_FOLDER_SIZE] = { "longpole_agent_folder_bytes",
				 "Size of the files under retention." },
	[METRIC_DELETED_FILES] = { "longpole_agent_deleted_files_total",
				   "Files that retention deleted." },
	[METRIC_RECOVERED] = { "longpole_agent_recovered_windows_total",
			       "Windows found unfinished in the folder, and kept." },
	[METRIC_OWN_CPU] = { "longpole_agent_cpu_seconds_total",
			     "CPU time of the agent and of the windows that have ended." },
	[METRIC_OWN_MEMORY] = { "longpole_agent_resident_memory_bytes",
				"Resident memory of the agent's main process." },
	[METRIC_WINDOW_MEMORY] = { "longpole_agent_window_peak_memory_bytes",
				   "Peak resident memory of the last window's process." },
};

void metrics_deinit(struct metrics *metrics)
{
	strings_deinit(&metrics->names);
	vector_deinit(&metrics->series);
}

/* A byte that is not UTF-8 is spelled out, so that two such names stay apart. */
static void append_label(struct buffer *labels, const char *key, struct bytes value)
{
	if (!value.size)
		return;
	buffer_printf(labels, "%s%s=\"", labels->size ? "," : "", key);
	while (value.size) {
		const char *start = value.data;
		uint32_t character = text_take_character(&value);

		if (character == TEXT_INVALID)
			buffer_printf(labels, "\\\\x%02x", (uint8_t)*start);
		else if (character == '\\' || character == '"' || character == '\n')
			buffer_printf(labels, "\\%c", character == '\n' ? 'n' : *start);
		else
			buffer_append(labels, start, (size_t)(value.data - start));
	}
	buffer_append_byte(labels, '"');
}

/* False if there is no room for it. */
static bool add(struct metrics *metrics, enum metric_family family, struct buffer *labels,
		int64_t amount)
{
	AUTO_FREE char *name = xasprintf("%s{%s}", families[family].name, buffer_string(labels));
	string_id id = strings_find(&metrics->names, bytes_of(name));
	/* The last series is left for the measured time that goes with a count. */
	size_t limit = MOST_SERIES - (family != METRIC_MEASURED);

	if (id == NO_ID && metrics->series.count >= limit) {
		metrics->plain[METRIC_DROPPED_SERIES]++;
		return false;
	}
	if (id == NO_ID) {
		id = strings_intern(&metrics->names, bytes_of(name));
		vector_push(&metrics->series, (struct series){ family });
	}
	metrics->series.items[id].value += (double)known_or(amount, 0);
	metrics->series.items[id].updated_ns = metrics->now_ns;
	return true;
}

void metrics_add_count(struct metrics *metrics, const struct event *count)
{
	AUTO(buffer_deinit) struct buffer labels = { 0 };
	const struct count_figures *figures = &count->count;
	struct bytes list = count->text, event = text_take_until(&list, '\0');

	text_take_until(&list, '\0'); /* its name as Mesos spells it */
	struct bytes cgroup = text_take_until(&list, '\0');
	struct bytes scope = text_take_until(&list, '\0');
	bool is_clock = text_equals(text_take_until(&list, '\0'), "ns");
	bool includes_idle = (text_equals(scope, "host") || text_equals(cgroup, "/")) &&
			     !(figures->flags & COUNT_FROM_ACCOUNTS);

	if ((figures->state != COUNT_COUNTED && !count_is_idle(figures)) ||
	    (is_clock && includes_idle))
		return;
	append_label(&labels, "cgroup", cgroup);
	append_label(&labels, "event", event);
	append_label(&labels, "scope", scope);
	/* A cgroup removed at an unknown moment used nothing for the rest of the window. */
	if (add(metrics, is_clock ? METRIC_CPU : METRIC_EVENTS, &labels, figures->value))
		add(metrics, METRIC_MEASURED, &labels,
		    known_or(figures->duration_ns, figures->end_ns));
}

static void add_labelled(struct metrics *metrics, enum metric_family family, const char *key,
			 struct bytes value, int64_t amount)
{
	AUTO(buffer_deinit) struct buffer labels = { 0 };

	append_label(&labels, key, value);
	add(metrics, family, &labels, amount);
}

void metrics_add_gap(struct metrics *metrics, struct bytes kind, int64_t count)
{
	add_labelled(metrics, METRIC_GAPS, "kind", kind, count);
	if (text_equals(kind, "samples_lost"))
		metrics->plain[METRIC_DROPPED_SAMPLES] += count;
}

void metrics_add_sampled_cpu(struct metrics *metrics, struct bytes cgroup, int64_t cpu_ns)
{
	add_labelled(metrics, METRIC_SAMPLED_CPU, "cgroup",
		     cgroup.size ? cgroup : bytes_of("(unknown)"), cpu_ns);
}

static bool is_stale(const struct series *series, int64_t before_ns)
{
	return series->updated_ns < before_ns && series->family != METRIC_GAPS;
}

void metrics_expire(struct metrics *metrics, int64_t before_ns)
{
	struct series *all = metrics->series.items;
	struct strings names = { 0 };
	bool has_stale = false;

	vector_for_each(series, &metrics->series)
		has_stale |= is_stale(series, before_ns);
	if (!has_stale)
		return;
	for (string_id id = 0; id < metrics->series.count; id++)
		if (!is_stale(&all[id], before_ns))
			all[strings_intern(&names, strings_get(&metrics->names, id))] = all[id];
	strings_deinit(&metrics->names);
	metrics->names = names;
	metrics->series.count = names.ends.count;
}

static void append_heading(struct buffer *out, const struct family *family)
{
	buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", family->name, family->help, family->name,
		      text_ends_with(bytes_of(family->name), "_total") ? "counter" : "gauge");
}

static void append_sample(struct buffer *out, const struct family *family, const char *name,
			  double value)
{
	bool is_time = strstr(family->name, "_seconds");

	buffer_printf(out, "%s %.*f\n", name, is_time ? 6 : 0, is_time ? value / SECOND : value);
}

void metrics_append(struct buffer *out, const struct metrics *metrics)
{
	for (enum metric_family index = 0; index < METRIC_FAMILY_COUNT; index++) {
		const struct family *family = &families[index];
		size_t written = 0;

		if (index >= METRIC_FIRST_PLAIN && is_known(metrics->plain[index])) {
			append_heading(out, family);
			append_sample(out, family, family->name, (double)metrics->plain[index]);
		}
		for (string_id id = 0; index < METRIC_FIRST_PLAIN && id < metrics->series.count;
		     id++) {
			if (metrics->series.items[id].family != index)
				continue;
			if (!written++)
				append_heading(out, family);
			append_sample(out, family, strings_get(&metrics->names, id).data,
				      metrics->series.items[id].value);
		}
	}
}
