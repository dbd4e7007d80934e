/* A script or a plugin took long to list the hosts, before the playbook could start. */
#include "analysis/ansible/settings.h"
#include "analysis/findings/price.h"
#include "base/text.h"

struct script_runs {
	const char *option;
	bool *is_in_run; /* by process */
	int64_t count;
	string_id script;
};

/* The word before the option, if a controller ran it before its playbook; or nothing. */
static struct bytes script_of(const struct report *report, const struct process *process,
			      const char *option)
{
	struct bytes rest = strings_get(&report->strings, process->argv), before = { 0 };
	const struct span *span = spans_at(report->spans, process->span);

	if (process->parent == NO_ID ||
	    report->of_job->playbook.parts[process->parent] != PART_CONTROLLER ||
	    (span && span->owner == process->parent))
		return before;
	for (struct bytes word; text_take_item(&rest, &word); before = word)
		if (text_equals(word, option))
			return text_basename(before);
	return (struct bytes){ 0 };
}

static void find_runs(struct script_runs *runs, const struct report *report)
{
	for (process_id id = 0; id < report->tree->processes.count; id++) {
		const struct process *process = &report->tree->processes.items[id];
		struct bytes script = script_of(report, process, runs->option);

		runs->is_in_run[id] = script.size || (process->parent != NO_ID &&
						      runs->is_in_run[process->parent]);
		if (script.size && !runs->count++) {
			AUTO_FREE char *copy = xasprintf("%.*s", BYTES(script));

			runs->script = strings_intern(report->tree->strings, bytes_of(copy));
		}
	}
}

static bool is_in_script(const struct report *report, const struct segment *segment,
			 const void *runs)
{
	return segment->thread != NO_ID &&
	       ((const struct script_runs *)runs)
		       ->is_in_run[segment_process(report->tree, segment)];
}

static double without_script(const struct report *report, const struct process *process,
			     const void *runs)
{
	return !((const struct script_runs *)runs)
			->is_in_run[process - report->tree->processes.items];
}

static bool is_slow(const struct report *report, int64_t cost_ns)
{
	return cost_ns >= 3 * LEAST_COST && finding_is_worthwhile(report, cost_ns);
}

static void examine_script(const struct report *report, struct findings *findings,
			   bool is_for_each_host)
{
	AUTO_FREE bool *is_in_run = xcalloc(report->tree->processes.count, sizeof(bool));
	struct script_runs runs = { is_for_each_host ? "--host" : "--list", is_in_run };

	find_runs(&runs, report);
	int64_t cost_ns = runs.count ? finding_open_ns(report, findings, is_in_script, &runs) : 0;

	if (!is_slow(report, cost_ns))
		return;
	AUTO_FREE char *name = finding_quote(report, runs.script);
	struct finding *finding =
		is_for_each_host
			? finding_add(
				  findings, cost_ns,
				  "The inventory script %s ran %s %s with `--host`, for %s. Have "
				  "`--list` give each host's variables under `_meta.hostvars`.",
				  name, format_count(runs.count).text,
				  plural(runs.count, "time", "times"),
				  finding_time(report, cost_ns).text)
			: finding_add(
				  findings, cost_ns,
				  "The inventory script %s took %s to list the hosts, and Ansible "
				  "caches no script. Keep its answer with `ansible-inventory "
				  "--list "
				  "--yaml --output hosts.yml`, and give `-i hosts.yml`.",
				  name, finding_time(report, cost_ns).text);

	finding->subject = finding_subject(report, runs.script);
	finding_claim(report, findings, is_in_script, &runs);
	finding_set_price(findings, price_of_processes(report, without_script, &runs, cost_ns));
}

/* A plugin runs in the controller, which has no other cause to wait before its playbook. */
static bool is_plugins_wait(const struct report *report, const struct segment *segment,
			    const void *context)
{
	const struct span *playbook = context;

	return segment->end_ns <= playbook->start_ns && segment->state == STATE_BLOCKED &&
	       segment_process(report->tree, segment) == playbook->owner &&
	       (segment->reason == WAIT_SOCKET || segment->reason == WAIT_POLL ||
		segment->reason == WAIT_TIMER || segment->reason == WAIT_OUTSIDER);
}

static void examine_plugin(const struct report *report, struct findings *findings,
			   const struct span *play)
{
	const struct span *playbook = spans_at(report->spans, play->playbook);
	int64_t cost_ns = finding_open_ns(report, findings, is_plugins_wait, playbook);

	if (!is_slow(report, cost_ns))
		return;
	string_id plugin = strings_intern(report->tree->strings,
					  setting_text(report->spans, play, SETTING_INVENTORY));
	AUTO_FREE char *name = finding_quote(report, plugin);

	finding_add(
		findings, cost_ns,
		"Ansible waited %s before the playbook began, and the inventory plugin %s has "
		"no cache. Add `cache = true`, `cache_plugin = jsonfile` and `cache_connection = "
		"~/.ansible/inventory_cache` under `[inventory]` in ansible.cfg.",
		finding_time(report, cost_ns).text, name)
		->subject = finding_subject(report, plugin);
	finding_claim(report, findings, is_plugins_wait, playbook);
	/* Nothing else runs in the controller meanwhile. */
	finding_set_price(findings, cost_ns);
}

void find_slow_inventory(const struct report *report, struct findings *findings)
{
	examine_script(report, findings, true);
	examine_script(report, findings, false);
	vector_for_each(play, &report->spans->all) {
		if (play->kind == SPAN_PLAY && play->playbook != NO_ID &&
		    setting_toggle(report->spans, play, SETTING_INVENTORY) == TOGGLE_ON &&
		    setting_toggle(report->spans, play, SETTING_INVENTORY_CACHE) == TOGGLE_OFF) {
			examine_plugin(report, findings, play);
			return;
		}
	}
}
