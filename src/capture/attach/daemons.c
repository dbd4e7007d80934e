#include "capture/attach/daemons.h"

#include <errno.h>

#include "capture/attach/family.h"
#include "capture/attach/targets.h"
#include "capture/privacy/masking.h"
#include "capture/sampling/sampling.h"
#include "capture/sources/bpf/source.h"
#include "capture/sources/perf/source.h"
#include "capture/sources/proc/source.h"

static struct error *iterate_tasks(struct bpf_session *bpf)
{
	AUTO(pid_list_deinit) pid_list unwanted = { 0 };

	return bpf_session_iterate_tasks(bpf, &unwanted);
}

static struct error *attach_bpf(struct bpf_session *bpf, const pid_list *daemons)
{
	vector_for_each(pid, daemons) {
		int failure = bpf_session_add_root(bpf, *pid);

		if (failure && failure != ESRCH)
			return error_from_errno(failure, "cannot follow process %d", *pid);
	}
	return iterate_tasks(bpf);
}

static int64_t attach_perf(const struct sources *sources, const pid_list *daemons)
{
	AUTO(family_deinit) struct family family;
	size_t affordable = attach_affordable_targets();
	int64_t unsampled = 0;

	family_init(&family, daemons);
	for (size_t i = 0; i < family.threads.count; i++)
		unsampled += i >= affordable ||
			     !user_can_inspect(sources->user, family.threads.items[i]) ||
			     !perf_session_add_running_thread(sources->perf->session,
							      family.threads.items[i]);
	return unsampled;
}

struct error *daemons_attach(struct sources *sources, int64_t *unsampled)
{
	AUTO(pid_list_deinit) pid_list daemons = { 0 };

	if (!sources->proc)
		return sources_explain_failure(sources, CAPTURE_PROC);
	descendants_list_daemons(sources->descendants, &daemons);
	/* The job's own argv is stored first, and may hold one of their secrets. */
	vector_for_each(pid, &daemons)
		masking_learn_environment(sources->masker, *pid);
	if (sources->perf)
		*unsampled = attach_perf(sources, &daemons);
	return sources->bpf ? attach_bpf(sources->bpf->session, &daemons) : NULL;
}

void daemons_begin(struct pipeline *pipeline, int64_t unsampled)
{
	AUTO(event_queue_deinit) struct event_queue gaps = { 0 };

	event_queue_add_gap(&gaps, 0, GAP_TARGETS_UNSAMPLED, unsampled);
	writer_add_batch(pipeline->tracker.writer, event_queue_take(&gaps));
	if (pipeline->sources.sampling)
		sampling_keep_between(pipeline->sources.sampling, pipeline->tracker.origin_ns,
				      INT64_MAX);
	pipeline_take_baselines(pipeline, proc_source_scan_daemons);
}

void daemons_end(struct pipeline *pipeline)
{
	/* BPF tells of a thread's accounts only at its exit, unless it is asked. */
	struct error *error =
		pipeline->sources.bpf ? iterate_tasks(pipeline->sources.bpf->session) : NULL;

	if (error)
		pipeline->warn(error);
	error_destroy(error);
}
