#include "analysis/findings/claims.h"

#include "base/containers/sorted.h"

struct stretch {
	int64_t start_ns;
	int64_t end_ns;
	int64_t before_ns; /* the length of all the earlier ones, once it is settled */
};

void claims_deinit(struct claims *claims)
{
	vector_deinit(&claims->settled);
	vector_deinit(&claims->fresh);
}

static void add(struct claims *claims, int64_t start_ns, int64_t end_ns)
{
	struct stretch *last =
		claims->fresh.count ? &claims->fresh.items[claims->fresh.count - 1] : NULL;

	if (last && last->end_ns == start_ns)
		last->end_ns = max64(end_ns, start_ns);
	else if (start_ns < end_ns)
		vector_push(&claims->fresh, (struct stretch){ start_ns, end_ns });
}

void claims_add(struct claims *claims, int64_t start_ns, int64_t end_ns)
{
	add(claims, start_ns, end_ns);
	if (claims->copy)
		add(claims->copy, start_ns, end_ns);
}

void claims_add_settled(struct claims *claims, const struct claims *others)
{
	vector_for_each(stretch, &others->settled)
		claims_add(claims, stretch->start_ns, stretch->end_ns);
}

void claims_settle(struct claims *claims)
{
	int64_t length_ns = 0, reached_ns = UNKNOWN;

	if (!claims->fresh.count)
		return;
	vector_for_each(stretch, &claims->settled)
		vector_push(&claims->fresh, *stretch);
	vector_sort(&claims->fresh, compare64_at);
	claims->settled.count = 0;
	vector_for_each(stretch, &claims->fresh) {
		if (stretch->end_ns <= reached_ns)
			continue;
		int64_t start_ns = max64(stretch->start_ns, reached_ns);

		vector_push(&claims->settled,
			    (struct stretch){ start_ns, stretch->end_ns, length_ns });
		length_ns += stretch->end_ns - start_ns;
		reached_ns = stretch->end_ns;
	}
	claims->fresh.count = 0;
}

/* The last that starts before a time, or NULL. */
static const struct stretch *stretch_before(const struct claims *claims, int64_t time_ns)
{
	size_t count = sorted_lower_bound(&claims->settled, &time_ns, compare64_at);

	return count ? &claims->settled.items[count - 1] : NULL;
}

static int64_t claimed_until(const struct stretch *last, int64_t time_ns)
{
	return last ? last->before_ns + min64(last->end_ns, time_ns) - last->start_ns : 0;
}

int64_t claims_open_ns(const struct claims *claims, int64_t start_ns, int64_t end_ns)
{
	if (end_ns <= start_ns)
		return 0;
	const struct stretch *last = stretch_before(claims, end_ns);
	const struct stretch *first =
		last && last->start_ns > start_ns ? stretch_before(claims, start_ns) : last;

	return end_ns - start_ns - (claimed_until(last, end_ns) - claimed_until(first, start_ns));
}
