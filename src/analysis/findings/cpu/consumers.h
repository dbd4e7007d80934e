/*
 * The commands that ran on the part of the path that no finding has explained yet, and the samples
 * that were taken there. Samples of work beside the path do not count.
 */
#pragma once

#include "analysis/findings/finder.h"

struct path_sample {
	int64_t time_ns;
	int64_t path_ns; /* of the consumer's `busy_ns`, that it stands for */
	stack_id stack;
};

struct consumer {
	uint32_t command;
	program_id program; /* the run that was busy for longest */
	int64_t program_ns; /* for how long */
	int64_t busy_ns;    /* running, or queued for a core */
	int64_t alone_ns;   /* the part of that in which the job wanted about one core */
	int64_t queued_ns;  /* the part of that in which it had no core */
	int64_t parked_ns;  /* besides, blocked on a futex */
	VECTOR(struct path_sample) samples; /* in time order */

	/* Of all its time on the path, explained or not. */
	int64_t running_ns;
	int64_t sampled_ns;
};

struct consumers {
	VECTOR(struct consumer) all; /* only those with enough time for a finding */
};

void consumers_init(struct consumers *consumers, const struct report *report,
		    const struct findings *findings);
void consumers_deinit(struct consumers *consumers);

/* Lets the samples stand for the kernel's time too, which the same code likely caused. */
void consumer_include_kernel(struct consumer *consumer);
/* How long some of its busy time would have been on a quiet machine. */
int64_t consumer_running_part_ns(const struct consumer *consumer, int64_t ns);
/* Of its longest run. */
bool consumer_is_remote(const struct report *report, const struct consumer *consumer);
/* Whether its machine is known to have more than one. */
bool consumer_has_spare_cores(const struct report *report, const struct consumer *consumer);
/* Its label if one run had most of its time, and else the name of its command. */
string_id consumer_name(const struct report *report, const struct consumer *consumer);
/* The wall time that the job would save, if the consumer were busy for `ns` less. */
int64_t consumer_saving_ns(const struct report *report, const struct consumer *consumer,
			   int64_t ns);
/* Claims all its busy time, and perhaps that in which it was parked. */
void consumer_claim(const struct report *report, struct findings *findings,
		    const struct consumer *consumer, bool with_parked);
