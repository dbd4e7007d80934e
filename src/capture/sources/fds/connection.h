/* What is known of a socket's far end, whatever its family. */
#pragma once

#include "base/core.h"

/* The inodes are 0 where there is no such socket on this machine. */
struct connection {
	bool is_listening;
	bool is_remote;		/* the far end is on another machine, or in another namespace */
	int64_t peer_inode;	/* 0 too until the server has accepted the connection */
	int64_t listener_inode; /* that it connected to */
};
