/* Each value that a setting had in a job, and how often. */
#pragma once

#include "analysis/ansible/settings.h"

struct setting_row {
	const char *name;
	string_id value; /* "on" and "off" for a switch */
	enum origin origin;
	bool is_of_play;
	bool is_everywhere; /* it has no other value, and is no keyword that some lack */
	int64_t count;	    /* of plays, or else of tasks on a host */
};

typedef VECTOR(struct setting_row) setting_list;

/* Those of one setting are together. The caller deinits the list. */
setting_list settings_in_force(const struct spans *spans, struct strings *strings);
