/*
 * The samples of a recording, and the stacks that they name. A stack is its innermost frame and the
 * stack of its caller, which always has a lower id. The outermost frame is the thread's name.
 */
#pragma once

#include "analysis/process/tree.h"
#include "base/containers/id_map.h"
#include "base/containers/spill.h"
#include "model/frame_kind.h"

typedef uint32_t module_id;
typedef uint32_t function_id;
typedef uint32_t frame_id;
typedef uint32_t stack_id;

/* Something that was sampled, such as cycles. */
struct sampled {
	string_id name;
	int64_t interval_ns;
	bool is_clock;
	bool is_user_only;
	bool is_by_cpu;
	bool shared_a_window; /* with samples of another; a lone recording is one window */
	int64_t samples;
	int64_t period;
};

/* Whether its samples stand for a known CPU time. */
static inline bool sampled_is_cpu(const struct sampled *sampled)
{
	return sampled->is_clock || is_known(sampled->interval_ns);
}

/* The CPU time that all its samples stand for, or UNKNOWN. */
static inline int64_t sampled_cpu_ns(const struct sampled *sampled)
{
	if (!sampled_is_cpu(sampled))
		return UNKNOWN;
	return sampled->is_clock ? sampled->period
				 : scale64(sampled->samples, sampled->interval_ns, 1);
}

struct module {
	string_id path;
	string_id build_id; /* may be NO_ID */
};

struct function {
	enum frame_kind kind;
	string_id name;	  /* as "cc1+0x5a3b20" if it has no symbol */
	string_id file;	  /* of its source, or NO_ID */
	module_id module; /* may be NO_ID */
	int64_t address;  /* UNKNOWN if it has a symbol */
};

struct frame {
	function_id function;
	string_id file; /* of the line; a function of a binary may have lines in several */
	int64_t line;
	bool is_inlined;
};

struct stack {
	stack_id caller; /* may be NO_ID */
	frame_id frame;
	uint32_t depth;
};

struct sample {
	int64_t time_ns;
	int64_t period;
	thread_id thread; /* NO_ID if its start was lost */
	stack_id stack;
	uint32_t sampled;
	span_id span; /* NO_ID, until sample_reader_next() fills it in */
};

struct profile {
	VECTOR(struct sampled) sampled; /* what samples name; see event_union.h */
	VECTOR(struct sampled) events;	/* as they were recorded */
	VECTOR(struct module) modules;
	VECTOR(struct function) functions;
	VECTOR(struct frame) frames;
	VECTOR(struct stack) stacks;
	struct spill samples;	/* of struct sample */
	struct spill subsample; /* one in `thinning` of those, if that is more than 1 */
	int64_t thinning;
	int64_t sample_count;
	int64_t complete_count;
	int64_t undefined_count; /* samples whose event or stack was in a part that is lost */

	uint32_t first_in_window; /* the event of the present window's first sample, or NO_ID */
	struct id_map sampled_numbers, module_numbers, frame_numbers, stack_numbers;
	struct strings function_keys;
};

void profile_init(struct profile *profile);
void profile_deinit(struct profile *profile);

/* Ignores events of other kinds. `thread` is what tree_add() returned. Names go into `strings`. */
void profile_add(struct profile *profile, struct strings *strings, const struct event *event,
		 thread_id thread);

/* After the last event: chooses a subsample at random, if there are very many samples. */
void profile_thin(struct profile *profile);

/* Enough of the samples to show where the time went, in no order. Each stands for `thinning`. */
static inline const struct spill *profile_subsample(const struct profile *profile)
{
	return profile->thinning > 1 ? &profile->subsample : &profile->samples;
}

/* The index of what has the most samples, or NO_ID if nothing was sampled. */
uint32_t profile_main_sampled(const struct profile *profile);

/* The same among those that stand for CPU time, if any of those has samples. */
uint32_t profile_cpu_sampled(const struct profile *profile);

/* The CPU time that a sample stands for, or UNKNOWN. */
static inline int64_t profile_cpu_of(const struct profile *profile, const struct sample *sample)
{
	const struct sampled *sampled = &profile->sampled.items[sample->sampled];

	return sampled->is_clock ? sample->period : sampled->interval_ns;
}

static inline function_id profile_function_id_at(const struct profile *profile, stack_id stack)
{
	return profile->frames.items[profile->stacks.items[stack].frame].function;
}

static inline const struct function *profile_function_at(const struct profile *profile,
							 stack_id stack)
{
	return &profile->functions.items[profile_function_id_at(profile, stack)];
}

/* Appends the functions of a stack as a list, innermost first. */
void profile_list_stack(const struct profile *profile, const struct strings *strings,
			stack_id stack, struct buffer *list);

struct spans;

/* Reads the samples from the last to the first, and says which span each was in. */
struct sample_reader {
	struct spill_reader spill;
	const struct tree *tree;
	const struct spans *spans;
	uint32_t *memberships; /* for spans_membership_at() */
};

/* `spans` may be NULL. */
void sample_reader_init(struct sample_reader *reader, const struct profile *profile,
			const struct tree *tree, const struct spans *spans);
void sample_reader_deinit(struct sample_reader *reader);
bool sample_reader_next(struct sample_reader *reader, struct sample *sample);
