/* Many steps each read or parsed the same large file. */
#include "analysis/findings/code.h"
#include "analysis/findings/starts/start_costs.h"
#include "base/patterns.h"
#include "base/text.h"

#define LEAST_SIZE (256 * KIB)
#define FEWEST_READERS 4
#define MOST_CANDIDATES 4

#define HEADERS "*.h *.hh *.hpp *.hxx *.inc"
/* These are mapped or indexed, and only a small part of each is read. */
#define BINARIES                                                                               \
	"*.so *.so.* *.a *.o *.rlib *.rmeta *.jar *.jsa *.pyc *.gch *.pch *.pcm *.pack *.idx " \
	"*.db *.sqlite*"
#define SYSTEM_FILES "/usr/* /lib* /etc/* /nix/* */site-packages/* */node_modules/* */.rustup/*"

/* What the readers of one file lost to it. */
struct input {
	const struct object *object;
	float *shares; /* of each process's CPU */
	bool is_header;
	uint32_t command;
	int64_t count;
	int64_t cpu_ns;
	int64_t readers_cpu_ns;
	struct gain gain;
};

static void input_deinit(struct input *input)
{
	free(input->shares);
}

static bool is_large_input(const struct report *report, enum call call, object_id id)
{
	const struct object *object = objects_get(&report->of_job->calls.objects, id);

	return (call == CALL_OPEN || call == CALL_READ) && object->kind == OBJECT_FILE &&
	       !object->writes && object->size_bytes >= LEAST_SIZE;
}

/* A file that was not worth a name has only its number. */
static uint64_t key_of(const struct report *report, object_id id)
{
	string_id name = objects_get(&report->of_job->calls.objects, id)->name;

	return name == NO_ID ? (UINT64_C(1) << 32) + id : name;
}

/* By process: its time in the calls on a file, or UNKNOWN if it made none. */
static int64_t *find_readers(const struct report *report, object_id file)
{
	const struct calls *calls = &report->of_job->calls;
	int64_t *in_calls_ns = xcalloc(report->tree->processes.count, sizeof(*in_calls_ns));

	for (process_id id = 0; id < report->tree->processes.count; id++)
		in_calls_ns[id] = UNKNOWN;
	spill_for_each(struct call_record, record, &calls->log) {
		int64_t *sum_ns = &in_calls_ns[report->tree->threads.items[record->thread].process];

		if (is_large_input(report, record->call, record->object) &&
		    key_of(report, record->object) == key_of(report, file))
			*sum_ns = add_known(*sum_ns, record->total_ns);
	}
	return in_calls_ns;
}

static struct input weigh(const struct report *report, const struct subtree *subtrees,
			  const struct start_cost *costs, const struct call_total *total)
{
	const struct object *object = objects_get(&report->of_job->calls.objects, total->object);
	const struct tree *tree = report->tree;
	AUTO_FREE int64_t *in_calls_ns = find_readers(report, total->object);
	struct bytes name = strings_get(&report->strings, object->name);
	bool is_named = object->name != NO_ID && !object->is_withheld;
	bool is_header = is_named ? patterns_match(HEADERS, name)
				  : command_matches(report, total->command, "cc1* clang*");
	bool is_parsed =
		is_header || (is_named && !patterns_match(BINARIES " " SYSTEM_FILES, name));
	struct input input = { object, xcalloc(tree->processes.count, sizeof(float)), is_header };
	int64_t most_ns = scale64(object->size_bytes, SLOWEST_BYTE_NS, 1), least_ns = INT64_MAX;

	for (process_id id = 0; id < tree->processes.count; id++)
		if (is_known(in_calls_ns[id]) && is_known(tree->processes.items[id].own.cpu_ns))
			least_ns = min64(least_ns, tree->processes.items[id].own.cpu_ns);
	/* What every reader pays, whatever else it does, is at most what a cheap one used. */
	most_ns = is_parsed ? min64(most_ns, scale64(least_ns, 5, 4)) : 0;
	for (process_id id = 0; id < tree->processes.count; id++) {
		const struct process *process = &tree->processes.items[id];
		int64_t cpu_ns = known_or(process->own.cpu_ns, 0);

		if (!is_known(in_calls_ns[id]) || finding_is_of_ansible(report, id))
			continue;
		int64_t start_ns = costs[start_cost_index(process)].start_ns;
		int64_t lost_ns =
			min64(max64(min64(most_ns, cpu_ns) - start_ns, in_calls_ns[id]), cpu_ns);

		input.command = process->command;
		input.count++;
		input.cpu_ns = add_known(input.cpu_ns, lost_ns);
		input.readers_cpu_ns = add_known(input.readers_cpu_ns, cpu_ns);
		/* The rest is then mostly its start, which the same remedy saves. */
		input.shares[id] = lost_ns > cpu_ns / 2 ? 1 : (float)ratio(lost_ns, cpu_ns);
		gain_add(&input.gain, report, id, subtrees[id].own_work_ns);
	}
	return input;
}

static int64_t wall_of(const struct input *input)
{
	return scale64(gain_ns(input->gain), input->cpu_ns, input->readers_cpu_ns);
}

static void report_input(const struct report *report, struct findings *findings,
			 const struct input *input)
{
	int64_t wall_ns = wall_of(input);
	int64_t saving_ns = scale64(wall_ns, input->count - 1, input->count);
	struct bytes path = strings_get(&report->strings, input->object->name);

	/* Where it explains little of the readers' CPU, the estimate says nothing. */
	if (input->count < FEWEST_READERS || input->cpu_ns < input->readers_cpu_ns / 2 ||
	    !finding_is_worthwhile(report, saving_ns))
		return;
	AUTO_FREE char *file =
		path.size ? xasprintf(", `%.*s`", BYTES(text_basename(path))) : xstrdup("");
	AUTO_FREE char *reader = finding_quote(report, command_name(report, input->command));
	AUTO_FREE char *function =
		finding_hottest_function(report, command_name(report, input->command));
	struct finding *finding = finding_add(
		findings, wall_ns,
		"%s runs of %s each read the same file%s (%s). That likely cost %s of CPU "
		"each, and %s in all (%s)%s%s. %s",
		format_count(input->count).text, reader, file,
		format_size(input->object->size_bytes).text,
		format_duration(input->cpu_ns / input->count).text, format_duration(wall_ns).text,
		finding_share(report, wall_ns).text, function ? "; they were mostly in " : "",
		function ?: "",
		input->is_header
			? "Precompile that header, or include only the parts that each file needs."
			: "Read it once for all of them, or give each only the part that it "
			  "needs.");

	finding->subject = finding_subject(
		report, path.size ? input->object->name : command_name(report, input->command));
	finding->saving_ns = saving_ns;
	subtrees_claim_work(report, findings, input->shares);
}

/* By their size times their readers. The items are indexes of totals. */
static void list_candidates(const struct report *report, struct tally *candidates)
{
	const struct calls *calls = &report->of_job->calls;
	AUTO(map_deinit) struct map by_file = { 0 };

	vector_for_each(total, &calls->totals) {
		const struct object *object = objects_get(&calls->objects, total->object);

		if (!is_large_input(report, total->call, total->object) ||
		    (patterns_match(BINARIES, strings_get(&report->strings, object->name)) &&
		     !finding_is_worthwhile(report, total->total_ns)))
			continue;
		uint64_t key = key_of(report, total->object);

		if (map_get(&by_file, key) == NO_ID)
			map_put(&by_file, key, (uint32_t)(total - calls->totals.items));
		tally_add_row(
			candidates,
			(struct tally_row){ 0, map_get(&by_file, key), total->process_count,
					    scale64(object->size_bytes, total->process_count, 1) });
	}
	tally_sort(candidates);
}

void find_shared_input(const struct report *report, struct findings *findings)
{
	AUTO(tally_deinit) struct tally candidates = { 0 };
	AUTO(input_deinit) struct input best = { 0 };
	AUTO_FREE struct subtree *subtrees = NULL;
	AUTO_FREE struct start_cost *costs = NULL;
	int tried = 0;

	list_candidates(report, &candidates);
	vector_for_each(row, &candidates.rows) {
		if (row->count < FEWEST_READERS || tried++ >= MOST_CANDIDATES)
			continue;
		subtrees = subtrees ?: subtrees_weigh(report, findings);
		costs = costs ?: start_costs_estimate(report);
		struct input input = weigh(report, subtrees, costs,
					   &report->of_job->calls.totals.items[row->item]);
		bool is_better = wall_of(&input) > wall_of(&best);

		input_deinit(is_better ? &best : &input);
		if (is_better)
			best = input;
	}
	if (best.object)
		report_input(report, findings, &best);
}
