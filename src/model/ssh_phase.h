/*
 * What the worker of an Ansible task is doing about its SSH host. Recordings store these numbers,
 * so add at the end.
 */
#pragma once

#include "base/core.h"

enum ssh_phase {
	SSH_NO_PHASE,
	SSH_CONNECT,
	SSH_PREPARE,
	SSH_TRANSFER,
	SSH_EXECUTE,
	SSH_CLEAN_UP,
	SSH_PHASE_END
};

#define ssh_for_each_phase(phase) \
	for (enum ssh_phase phase = SSH_CONNECT; (phase) < SSH_PHASE_END; (phase)++)

enum ssh_activity {
	SSH_LOCAL_WORK, /* on the controller */
	SSH_ROUND_TRIP, /* one run of ssh, sftp or scp, or one of Mitogen's calls */
	SSH_LOGIN,
	SSH_RETRY_DELAY, /* between tries, as of `until` */
	SSH_POLL_DELAY,	 /* before each poll of an async task */
	SSH_LOOP_PAUSE,
	SSH_ACTIVITY_END
};

enum ssh_flag {
	SSH_FOR_MODULE = 1 << 0,    /* pipelining would do without this round trip */
	SSH_POLL = 1 << 1,	    /* it asks after an async task */
	SSH_HAS_MASTER = 1 << 2,    /* its control socket existed as it began */
	SSH_AFTER_FAILURE = 1 << 3, /* what came before it did not reach the host, or lost it */
};

/* As the JSON has it. NULL for SSH_NO_PHASE. */
const char *ssh_phase_name(enum ssh_phase phase);
/* As a sentence has it. */
const char *ssh_phase_title(enum ssh_phase phase);
/* Each gives its first value for a name that it does not know. */
enum ssh_phase ssh_phase_named(struct bytes name);
enum ssh_activity ssh_activity_named(struct bytes name);
