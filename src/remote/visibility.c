/* What probe/target.c needs from the rest of the probe. */
#include "remote/visibility.h"

#include "probe/probe.h"

wire_visibility_function longpole_probe_visibility;

static const char *installed_path;

wire_visibility_function *visibility_with(const char *path)
{
	installed_path = path;
	return longpole_probe_visibility;
}

const char *probe_path(void)
{
	return installed_path;
}

bool channel_is_muted(void)
{
	return false;
}

/* The environment that it is asked about has them. */
bool variables_are_hidden(void)
{
	return false;
}
