#include "analysis/findings/starts/start_costs.h"

#include "analysis/profile/frame_search.h"
#include "base/patterns.h"
#include "base/text.h"

/* A fork, an exec, the loader and an exit. */
#define LEAST_START (2 * MILLISECOND)
#define USUAL_START (3 * MILLISECOND)
#define FEWEST_SAMPLES 10
/* What a cold cache or an interrupt may add to the odd run. */
#define NOISE (20 * MILLISECOND)

/*
 * Upper bounds, for a slow machine and a script that imports a few modules. The first row that fits
 * the command or its interpreter is used.
 */
static const struct {
	const char *programs;
	int64_t ms;
	bool has_runtime;
} usual_starts[] = {
	{ "mvn* gradle* sbt kotlinc scalac", 2000, true },
	{ "javac java?*.java aws az gcloud conda pwsh ansible*", 700, true },
	{ "npm* npx* yarn* pnpm* tsc eslint* prettier* pip pip3* pytest* python*?-m?pytest "
	  "python*?-m?pip flake8 pylint black bundle rake Rscript R julia",
	  400, true },
	{ "java dotnet jar", 150, true },
	{ "node nodejs deno ruby*", 80, true },
	{ "jq php* kubectl docker helm terraform", 40, false },
	{ "python* pypy*", 30, true },
	{ "curl wget psql mysql openssl gpg cmake convert", 10, false },
	{ "perl*", 6, true },
	{ "git", 4, false },
};

/* The loader, the start and end of each runtime, and its loading of code. */
#define START_FUNCTIONS                                                                         \
	"_dl_start* _dl_init _dl_sysdep_start dl_main _dl_relocate_object *sys_execve do_exit " \
	"Py_InitializeFromConfig Py_FinalizeEx _find_and_load JNI_CreateJavaVM "                \
	"*Threads::create_vm* *SystemDictionary::resolve* *node::InitializeOncePerProcess* "    \
	"*node::NewIsolate* *node::CreateEnvironment* *Snapshot::Initialize* ruby_setup "       \
	"ruby_process_options rb_require* perl_parse"

struct runs {
	VECTOR(int64_t) cpu_ns;
	process_id example;
	int64_t total_ns;
	int64_t samples;
	int64_t start_samples;
};

static bool is_of_start(const struct profile *profile, const struct strings *strings,
			const struct function *function, const void *context)
{
	return patterns_match(START_FUNCTIONS, strings_get(strings, function->name));
}

static void count_samples(const struct report *report, struct runs *all)
{
	AUTO(frame_search_deinit) struct frame_search search;
	uint32_t sampled = profile_cpu_sampled(report->profile);

	frame_search_init(&search, report->profile, &report->strings, is_of_start, NULL);
	spill_for_each(struct sample, sample, profile_subsample(report->profile)) {
		if (sample->sampled != sampled || sample->thread == NO_ID)
			continue;
		struct runs *runs =
			&all[start_cost_index(tree_process_of(report->tree, sample->thread))];

		runs->samples++;
		runs->start_samples +=
			runs->cpu_ns.count > 1 && frame_search_in(&search, sample->stack) != NO_ID;
	}
}

static struct start_cost usual_for(const struct report *report, const struct process *process)
{
	struct bytes argv = strings_get(&report->strings, process->argv);
	struct bytes program = argv.size ? text_basename(text_take_until(&argv, '\0')) : argv;

	for (size_t i = 0; i < ARRAY_SIZE(usual_starts) && process->has_execed; i++)
		if (command_matches(report, process->command, usual_starts[i].programs) ||
		    patterns_match(usual_starts[i].programs, program))
			return (struct start_cost){ .usual_ns = usual_starts[i].ms * MILLISECOND,
						    .has_runtime = usual_starts[i].has_runtime };
	return (struct start_cost){ .usual_ns = USUAL_START };
}

static struct start_cost estimate(const struct report *report, struct runs *runs)
{
	struct start_cost cost = usual_for(report, &report->tree->processes.items[runs->example]);
	int64_t sampled_ns = scale64(runs->total_ns / (int64_t)runs->cpu_ns.count,
				     runs->start_samples, runs->samples);

	vector_sort(&runs->cpu_ns, compare64_at);
	int64_t cheap_ns = runs->cpu_ns.items[runs->cpu_ns.count / 10];
	int64_t costly_ns = runs->cpu_ns.items[runs->cpu_ns.count - 1 - runs->cpu_ns.count / 10];

	/* No start costs more than a cheap run, but for noise. */
	cost.start_ns = clamp64(scale64(cheap_ns, 5, 4), LEAST_START, cost.usual_ns);
	cost.is_sampled = runs->samples >= FEWEST_SAMPLES && sampled_ns > cost.start_ns;
	if (cost.is_sampled)
		cost.start_ns = sampled_ns;
	if (start_is_most_of(&cost, costly_ns))
		cost.noise_ns = NOISE;
	return cost;
}

struct start_cost *start_costs_estimate(const struct report *report)
{
	size_t count = 2 * report->ranking->commands.count;
	struct start_cost *costs = xcalloc(count, sizeof(*costs));
	AUTO_FREE struct runs *all = xcalloc(count, sizeof(*all));

	for (process_id id = 0; id < report->tree->processes.count; id++) {
		const struct process *process = &report->tree->processes.items[id];
		struct runs *runs = &all[start_cost_index(process)];

		if (!is_known(process->own.cpu_ns))
			continue;
		vector_push(&runs->cpu_ns, process->own.cpu_ns);
		runs->total_ns = add_known(runs->total_ns, process->own.cpu_ns);
		runs->example = id;
	}
	count_samples(report, all);
	for (size_t i = 0; i < count; i++) {
		if (all[i].cpu_ns.count)
			costs[i] = estimate(report, &all[i]);
		vector_deinit(&all[i].cpu_ns);
	}
	return costs;
}
