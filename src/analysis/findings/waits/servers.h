/* Well-known servers, and how to find out why a reply of theirs was slow. */
#pragma once

#include "analysis/findings/waits/cause.h"

struct server {
	const char *programs;  /* patterns for its name, which is known only on this machine */
	const char *addresses; /* and for where it usually listens */
	int64_t usual_ns;      /* a simple request takes it less than this */
	const char *remedy;
};

/* The one that a cause waited for, or NULL. */
const struct server *server_of(const struct cause *cause);
