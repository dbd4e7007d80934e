#include "analysis/ansible/host_order.h"

#include "analysis/ansible/settings.h"
#include "base/text.h"

/* These run once for all hosts, or change what the others see. */
#define SHARED_MODULES "pause add_host group_by"

static bool has_ordering_setting(const struct spans *spans, const struct span *task)
{
	static const enum setting settings[] = {
		SETTING_SERIAL,	     SETTING_MAX_FAIL_PERCENTAGE,
		SETTING_META,	     SETTING_HOSTVARS,
		SETTING_THROTTLE,    SETTING_RUN_ONCE,
		SETTING_DELEGATE_TO, SETTING_ANY_ERRORS_FATAL,
	};

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		if (setting_toggle(spans, task, settings[i]) != TOGGLE_OFF)
			return true;
	return false;
}

struct rounds {
	struct map count_by_host; /* of those that it ran in */
	uint32_t count;
	int64_t start_ns; /* of the latest */
};

/* A host that had no part in an earlier task may need its result, as a web server a database. */
static bool follows_other_hosts(struct rounds *rounds, const struct span *task)
{
	uint32_t own = map_get(&rounds->count_by_host, task->texts[TEXT_HOST]);

	rounds->count += task->round_start_ns != rounds->start_ns;
	rounds->start_ns = task->round_start_ns;
	map_put(&rounds->count_by_host, task->texts[TEXT_HOST], rounds->count);
	return (own == NO_ID ? 0 : own) + 1 < rounds->count;
}

bool host_order_may_matter(const struct spans *spans, const struct strings *strings,
			   const struct span *play)
{
	struct rounds rounds = { .start_ns = UNKNOWN };
	bool may_matter = false, has_local = false, has_remote = false;

	/* Its tasks come after it. Under `serial`, each batch is a play, and the first task
	 * decides. */
	for (const struct span *task = play;
	     !may_matter && task < spans->all.items + spans->all.count; task++) {
		if (task->kind != SPAN_TASK || task->play != play->play)
			continue;
		struct bytes connection = setting_text(spans, task, SETTING_CONNECTION);

		may_matter |= has_ordering_setting(spans, task) ||
			      text_is_one_of(strings_get(strings, task->texts[TEXT_MODULE]),
					     SHARED_MODULES);
		if (!text_equals(strings_get(strings, task->texts[TEXT_STATUS]), "skipped"))
			may_matter |= follows_other_hosts(&rounds, task);
		if (connection.data)
			*(text_equals(connection, "local") ? &has_local : &has_remote) = true;
	}
	map_deinit(&rounds.count_by_host);
	/* `connection: local` on a task delegates it in all but name. */
	return may_matter || (has_local && has_remote);
}
