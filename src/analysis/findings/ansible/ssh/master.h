/* What the findings about logins share. */
#pragma once

#include "analysis/findings/ansible/tasks.h"

static inline bool login_made_connection(const struct ssh_stretch *stretch)
{
	return stretch->activity == SSH_LOGIN && stretch->is_counted;
}

/* The sentence that makes ssh keep a master for so long, such as "60s". The caller frees it. */
char *master_advice(const struct report *report, const struct span *task, const char *time);
