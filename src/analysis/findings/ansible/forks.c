#include "analysis/findings/ansible/forks.h"

#include "analysis/ansible/settings.h"
#include "analysis/findings/ansible/option.h"
#include "analysis/findings/price.h"

int64_t forks_saving_ns(const struct report *report, int64_t forks)
{
	return price_of(report, &(struct scenario){ .forks = forks }, 0);
}

char *forks_advice(const struct report *report, int64_t forks)
{
	static const struct ansible_option option = { "forks", "defaults", "ANSIBLE_FORKS" };
	const struct span *play = NULL;

	vector_for_each(span, &report->spans->all)
		if (span->kind == SPAN_PLAY && !play)
			play = span;
	if (!play || setting_origin(report->spans, play, option.name) == ORIGIN_COMMAND_LINE)
		return xasprintf("Give `--forks %lld`", (long long)forks);
	AUTO_FREE char *value = xasprintf("%lld", (long long)forks);
	AUTO_FREE char *line = option_line(report, play, &option, value);

	return xasprintf("Set %s", line);
}
