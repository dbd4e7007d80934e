/*
 * The stretches of the critical path that findings have explained. The path tiles the wall time, so
 * a stretch of it is a stretch of time.
 */
#pragma once

#include "base/containers/vector.h"

/* Zeroed at first. */
struct claims {
	VECTOR(struct stretch) settled; /* in order, and apart from each other */
	VECTOR(struct stretch) fresh;
	struct claims *copy; /* if set, it gets all that is added too */
};

void claims_deinit(struct claims *claims);

/* It counts only from the next claims_settle(). */
void claims_add(struct claims *claims, int64_t start_ns, int64_t end_ns);
void claims_add_settled(struct claims *claims, const struct claims *others);
void claims_settle(struct claims *claims);
/* How much of a stretch is still to be explained. */
int64_t claims_open_ns(const struct claims *claims, int64_t start_ns, int64_t end_ns);

static inline int64_t claims_covered_ns(const struct claims *claims, int64_t start_ns,
					int64_t end_ns)
{
	return end_ns - start_ns - claims_open_ns(claims, start_ns, end_ns);
}

static inline bool claims_cover(const struct claims *claims, int64_t time_ns)
{
	return claims_covered_ns(claims, time_ns, add_known(time_ns, 1));
}
