#include "runtimes/python/cache_policy.h"

/* After each comparison but the first. */
#define USES_UNCHECKED 31

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

static uint64_t key_of(const struct python_process *process, const struct python_frame *frame)
{
	uint64_t key = mix(mix(0, process->serial), frame->code);

	return mix(mix(key, frame->function), frame->globals);
}

/* Its own, or else the staler of a pair, so that two frames of a stack seldom take turns. */
static struct python_cache_record *record_for(struct python_cache_policy *policy, uint64_t key)
{
	struct python_cache_record *pair =
		&policy->records[key % (ARRAY_SIZE(policy->records) / 2) * 2];

	if (pair[0].key == key || pair[1].key == key)
		return &pair[pair[1].key == key];
	return &pair[pair[1].compared_at < pair[0].compared_at];
}

bool python_cache_policy_may_skip(struct python_cache_policy *policy,
				  const struct python_process *process,
				  const struct python_frame *frame, const struct python_code *code)
{
	if (!code->is_lasting || process->replaces_code)
		return false;
	uint64_t key = key_of(process, frame);
	struct python_cache_record *record = record_for(policy, key);

	/* The cache may now hold what another process has at this address. */
	if (record->key != key || record->digest != code->digest || !record->uses_left)
		return false;
	record->uses_left--;
	return true;
}

void python_cache_policy_note_match(struct python_cache_policy *policy,
				    struct python_process *process,
				    const struct python_frame *frame,
				    const struct python_code *code)
{
	uint64_t key = key_of(process, frame);
	struct python_cache_record *record = record_for(policy, key);

	if (record->key == key && record->digest != code->digest)
		process->replaces_code = true;
	if (!code->is_lasting)
		return;
	record->uses_left = record->key == key ? USES_UNCHECKED : 0;
	record->key = key;
	record->digest = code->digest;
	record->compared_at = ++policy->comparisons;
}
