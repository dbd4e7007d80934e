#include "capture/counting/counting.h"

#include <errno.h>
#include <poll.h>

#include "base/system/rlimit.h"
#include "capture/launch/stop_signals.h"
#include "counters/failure.h"
#include "perf/count_events.h"

static struct error *start_sampler(const struct longpole_request *request,
				   struct longpole_sampler **result)
{
	struct longpole_error cause;

	rlimit_raise(RLIMIT_NOFILE);
	int errnum = longpole_sampler_start(request, result, &cause);

	return errnum ? error_from_library(errnum, &cause, NULL) : NULL;
}

/* Leaves `result` NULL if none is due. */
static struct error *read_sampler(struct longpole_sampler *sampler, struct longpole_counts **result,
				  bool *is_over)
{
	struct longpole_error cause;
	int errnum = longpole_sampler_read(sampler, result, &cause);

	*is_over = errnum == ENODATA;
	return errnum && errnum != EAGAIN && !*is_over ? error_from_library(errnum, &cause, NULL)
						       : NULL;
}

static void aim_at_job(struct longpole_request *request, const struct job *job)
{
	request->pids = &job->pid;
	request->pid_count = 1;
	request->options |= LONGPOLE_CHILDREN;
}

static void stop_with_job(const struct job *job, struct longpole_sampler *sampler)
{
	longpole_sampler_reaped(sampler, job->pid, &job->rusage);
	longpole_sampler_cancel(sampler);
}

struct error *counting_start_for_job(const struct job *job, const char *events,
				     struct longpole_sampler **result)
{
	struct longpole_request request = { sizeof(request), events };

	aim_at_job(&request, job);
	return start_sampler(&request, result);
}

struct error *counting_end_for_job(const struct job *job, struct longpole_sampler *sampler,
				   struct longpole_counts **result)
{
	bool is_over;

	stop_with_job(job, sampler);
	return read_sampler(sampler, result, &is_over);
}

/* `wake_fd` tells of the job, or if that is NULL of a signal to stop. */
static struct error *follow(struct counting *counting, struct longpole_sampler *sampler,
			    struct job *job, int wake_fd)
{
	struct pollfd fds[] = { { longpole_sampler_fd(sampler), POLLIN }, { wake_fd, POLLIN } };
	struct error *error = NULL;

	for (bool is_over = false; !is_over && !error;) {
		struct longpole_counts *counts = NULL;

		poll(fds, ARRAY_SIZE(fds), -1);
		if (job)
			job_poll(job, NULL, NULL);
		if (job && job->has_ended)
			stop_with_job(job, sampler);
		else if (!job && fds[1].revents)
			longpole_sampler_cancel(sampler);
		error = read_sampler(sampler, &counts, &is_over);
		if (counts)
			error = counting->result(counting->context, counts);
	}
	return error;
}

static struct error *count(struct counting *counting, struct job *job, int wake_fd)
{
	struct longpole_sampler *sampler = NULL;
	struct error *error =
		start_sampler(&counting->request, &sampler) ?: counting->started(counting->context);

	if (!error) {
		counting->has_started = true;
		if (job)
			job_start_command(job);
		error = follow(counting, sampler, job, wake_fd);
	}
	longpole_sampler_free(sampler);
	return error;
}

static struct error *count_beside_command(struct counting *counting, struct job *job)
{
	struct longpole_request *request = &counting->request;
	struct error *error = job_fork(job);

	if (!request->pid_count && !request->cgroup_count && !request->whole_host)
		aim_at_job(request, job);
	request->options |= LONGPOLE_OUTLAST_TARGETS;
	error = error ?: count(counting, job, job->signal_fd);
	request->pids = NULL;
	if (!counting->has_started)
		return error;
	job_wait(job);
	return error ?: job_exec_error(job);
}

static struct error *count_until_signal(struct counting *counting)
{
	AUTO_CLOSE int signal_fd = stop_signals_listen();

	return signal_fd < 0 ? error_from_errno(errno, "cannot create a signalfd")
			     : count(counting, NULL, signal_fd);
}

struct error *counting_run(struct counting *counting, struct job *job)
{
	struct error *error =
		job ? count_beside_command(counting, job) : count_until_signal(counting);

	return error && error->errnum == EMFILE ? error_advise(error, DESCRIPTOR_ADVICE) : error;
}
