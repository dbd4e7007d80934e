#include "cli/push_options.h"

#include "cli/target_options.h"

#define DEFAULT_TIMEOUT (10 * SECOND)

struct error *push_options_apply(struct push_target *target, int option)
{
	if (option == OPTION_PUSH_TIMEOUT)
		return parse_time("--push-timeout", optarg, &target->timeout_ns);
	if (option == OPTION_PUSH)
		target->url = optarg;
	else if (option == OPTION_PUSH_HEADERS)
		target->headers_path = optarg;
	else
		target->ca_path = optarg;
	return NULL;
}

struct error *push_options_finish(struct push_target *target, const struct verb *verb)
{
	if (!target->url && (target->headers_path || target->ca_path || target->timeout_ns))
		return cli_usage_error(verb,
				       "--push-headers, --push-ca and --push-timeout need --push");
	target->timeout_ns = target->timeout_ns ?: DEFAULT_TIMEOUT;
	return NULL;
}
