#include "analysis/findings/cpu/consumers.h"

/* A runtime's helper threads take a little beside the work. */
#define MOST_THREADS_ALONE 1.5
/* Where samples cover less of the CPU time than this, the rest was likely in the kernel. */
#define GOOD_COVERAGE 0.7
/* With less than this, they say nothing of the rest. */
#define LEAST_COVERAGE 0.25

/* A time for which the path stayed with one thread of a consumer. */
struct stay {
	int64_t start_ns;
	int64_t end_ns;
	thread_id thread;
	uint32_t consumer;
};

struct gathering {
	const struct report *report;
	const struct claims *claims;
	struct consumers *consumers;
	struct map consumer_by_command;
	int64_t *busy_ns;	   /* by program */
	bool *is_sampled;	   /* by thread */
	VECTOR(struct stay) stays; /* of sampled threads, in time order */
};

static void gathering_deinit(struct gathering *gathering)
{
	map_deinit(&gathering->consumer_by_command);
	free(gathering->busy_ns);
	free(gathering->is_sampled);
	vector_deinit(&gathering->stays);
}

static int64_t time_alone_ns(const struct report *report, const struct segment *segment)
{
	const struct utilisation *utilisation = &report->of_job->utilisation;
	int64_t alone_ns = 0;

	if (segment_is_remote(report->tree, segment))
		return segment->end_ns - segment->start_ns;
	utilisation_for_each_in(interval, utilisation, segment->start_ns, segment->end_ns)
		if (interval_load(interval) <= MOST_THREADS_ALONE)
			alone_ns +=
				interval_overlap_ns(interval, segment->start_ns, segment->end_ns);
	return alone_ns;
}

/* Scans miss a short wait, and then cannot give its reason. */
static bool is_parked(const struct segment *segment)
{
	return segment->state == STATE_BLOCKED &&
	       (segment->reason == WAIT_LOCK || segment->reason == WAIT_UNKNOWN ||
		segment->call == CALL_CONDITION || segment->call == CALL_FUTEX);
}

static void add_stay(struct gathering *gathering, const struct segment *segment, uint32_t consumer)
{
	struct stay *last =
		gathering->stays.count ? &gathering->stays.items[gathering->stays.count - 1] : NULL;

	if (last && last->end_ns == segment->start_ns && last->thread == segment->thread &&
	    last->consumer == consumer)
		last->end_ns = segment->end_ns;
	else if (gathering->is_sampled[segment->thread])
		vector_push(&gathering->stays, (struct stay){ segment->start_ns, segment->end_ns,
							      segment->thread, consumer });
}

static void add_segment(struct gathering *gathering, const struct segment *segment)
{
	const struct report *report = gathering->report;
	program_id id = programs_id_at(report->tree, segment->thread, segment->start_ns);
	struct program program = programs_get(report->tree, id);
	uint32_t index = map_get(&gathering->consumer_by_command, program.command);

	if (index == NO_ID || finding_is_of_ansible(report, program.process) ||
	    finding_blames_straggler(report, segment))
		return;
	struct consumer *consumer = &gathering->consumers->all.items[index];
	int64_t length_ns = segment->end_ns - segment->start_ns;
	int64_t open_ns = claims_open_ns(gathering->claims, segment->start_ns, segment->end_ns);

	/* Without switch records the states are in no true order, so a sample may fall in any. */
	add_stay(gathering, segment, index);
	if (segment->state == STATE_RUNNING)
		consumer->running_ns += length_ns;
	if (is_parked(segment))
		consumer->parked_ns += open_ns;
	if (!segment_is_busy(segment))
		return;
	consumer->busy_ns += open_ns;
	consumer->queued_ns += segment->state == STATE_RUNNABLE ? open_ns : 0;
	consumer->alone_ns += scale64(time_alone_ns(report, segment), open_ns, length_ns);
	gathering->busy_ns[id] += open_ns;
	if (gathering->busy_ns[id] >= consumer->program_ns) {
		consumer->program = id;
		consumer->program_ns = gathering->busy_ns[id];
	}
}

static int compare_time_to_stay(const void *key, const void *item)
{
	const struct stay *stay = item;
	int64_t time_ns = *(const int64_t *)key;

	return (time_ns >= stay->end_ns) - (time_ns < stay->start_ns);
}

static void add_samples(struct gathering *gathering)
{
	const struct profile *profile = gathering->report->profile;
	uint32_t sampled = profile_cpu_sampled(profile);

	spill_for_each(struct sample, sample, profile_subsample(profile)) {
		const struct stay *stay =
			bsearch(&sample->time_ns, gathering->stays.items, gathering->stays.count,
				sizeof(*stay), compare_time_to_stay);
		int64_t cpu_ns = profile_cpu_of(profile, sample);

		if (!stay || stay->thread != sample->thread || sample->sampled != sampled ||
		    cpu_ns <= 0)
			continue;
		struct consumer *consumer = &gathering->consumers->all.items[stay->consumer];

		consumer->sampled_ns =
			add_known(consumer->sampled_ns, scale64(cpu_ns, profile->thinning, 1));
		if (!claims_cover(gathering->claims, sample->time_ns))
			vector_push(&consumer->samples,
				    (struct path_sample){ sample->time_ns, cpu_ns, sample->stack });
	}
}

/* Samples give the shares, and the path gives the time. */
static void weigh_samples(struct consumer *consumer, double least_coverage)
{
	int64_t covered_ns =
		ratio(consumer->sampled_ns, consumer->running_ns) >= least_coverage
			? consumer->busy_ns
			: scale64(consumer->busy_ns, consumer->sampled_ns, consumer->running_ns);
	int64_t open_ns = 0;

	vector_for_each(sample, &consumer->samples)
		open_ns = add_known(open_ns, sample->path_ns);
	vector_for_each(sample, &consumer->samples)
		sample->path_ns = scale64(covered_ns, sample->path_ns, open_ns);
	vector_sort(&consumer->samples, compare64_at);
}

void consumers_init(struct consumers *consumers, const struct report *report,
		    const struct findings *findings)
{
	AUTO(gathering_deinit)
	struct gathering gathering = { report, &findings->claims, consumers };

	*consumers = (struct consumers){ 0 };
	for (uint32_t i = 0; i < report->ranking->commands.count; i++)
		if (finding_is_worthwhile(report, report->ranking->commands.items[i].critical_ns))
			map_put(&gathering.consumer_by_command, i,
				(uint32_t)vector_push(&consumers->all,
						      (struct consumer){ i, NO_ID }));
	if (!consumers->all.count)
		return;
	gathering.busy_ns = xcalloc(programs_count(report->tree), sizeof(int64_t));
	gathering.is_sampled = xcalloc(report->tree->threads.count, sizeof(bool));
	spill_for_each(struct sample, sample, profile_subsample(report->profile))
		if (sample->thread != NO_ID)
			gathering.is_sampled[sample->thread] = true;
	report_for_each_segment(segment, report)
		add_segment(&gathering, segment);
	if (gathering.stays.count)
		add_samples(&gathering);
	vector_for_each(consumer, &consumers->all)
		weigh_samples(consumer, GOOD_COVERAGE);
}

void consumers_deinit(struct consumers *consumers)
{
	vector_for_each(consumer, &consumers->all)
		vector_deinit(&consumer->samples);
	vector_deinit(&consumers->all);
}

void consumer_include_kernel(struct consumer *consumer)
{
	weigh_samples(consumer, LEAST_COVERAGE);
}

int64_t consumer_running_part_ns(const struct consumer *consumer, int64_t ns)
{
	return scale64(ns, consumer->busy_ns - consumer->queued_ns, consumer->busy_ns);
}

bool consumer_is_remote(const struct report *report, const struct consumer *consumer)
{
	process_id id = programs_get(report->tree, consumer->program).process;

	return id != NO_ID && process_is_remote(&report->tree->processes.items[id]);
}

bool consumer_has_spare_cores(const struct report *report, const struct consumer *consumer)
{
	return report->job.cores > 1 && !consumer_is_remote(report, consumer);
}

string_id consumer_name(const struct report *report, const struct consumer *consumer)
{
	return consumer->program_ns > consumer->busy_ns / 2
		       ? programs_get(report->tree, consumer->program).label
		       : report->ranking->commands.items[consumer->command].name;
}

int64_t consumer_saving_ns(const struct report *report, const struct consumer *consumer, int64_t ns)
{
	int64_t alone_ns =
		consumer->busy_ns ? scale64(ns, consumer->alone_ns, consumer->busy_ns) : ns;
	int64_t cpu_ns = known_or(report->ranking->commands.items[consumer->command].cpu_ns, 0);

	/* Other commands that ran beside it would take over the path. */
	return alone_ns +
	       scale64(ns - alone_ns, cpu_ns, max64(report->of_job->totals.cpu_ns, cpu_ns));
}

void consumer_claim(const struct report *report, struct findings *findings,
		    const struct consumer *consumer, bool with_parked)
{
	report_for_each_segment(segment, report)
		if ((segment_is_busy(segment) || (with_parked && is_parked(segment))) &&
		    programs_at(report->tree, segment->thread, segment->start_ns).command ==
			    consumer->command)
			claims_add(&findings->claims, segment->start_ns, segment->end_ns);
}
