/*
 * Tells whether a thread has our thread-local variables. One from a raw clone() may have other data
 * in their place, or no memory at all. If it shares its creator's, it can only upset their counts.
 */
#include "probe/calls/calls.h"

#define CANARY UINT64_C(0x9d2c5680b5026f5a)
#define READABLE_BITS 8

/* The loader copies this into each thread that it sets up. */
static THREAD_LOCAL volatile uint64_t canary = CANARY;
/* Hashes of the places at which a canary has been found, so that a thread asks the kernel once. */
static uint32_t readable[1 << READABLE_BITS];

/* On x86 this holds for all our variables only since each is found by way of thread_pointer(). */
bool has_our_storage(void)
{
	uint64_t hash = (uintptr_t)&canary * UINT64_C(0x9e3779b97f4a7c15);
	uint32_t *known = &readable[hash >> (64 - READABLE_BITS)];
	uint32_t tag = (uint32_t)(hash >> (32 - READABLE_BITS)) | 1;

	if (*known == tag)
		return canary == CANARY;
	if (!thread_pointer() || (uintptr_t)&canary % sizeof(canary) || !channel_is_open() ||
	    !is_readable((const void *)&canary) || canary != CANARY)
		return false;
	*known = tag;
	return true;
}
