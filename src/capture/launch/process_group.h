/*
 * The job stays in our process group where it can, since only then does all that is done to the
 * group reach it at once. If it would have led the group, the probe makes `kill -- -$$` work.
 *
 * A job with no probe gets a group of its own instead. The terminal follows it there, and the relay
 * and the watcher bring it the signals that ours is sent.
 *
 * So does a remote command, if we lead the session that sshd made for it. Nothing else is in that
 * session, and nobody signals our group. So it needs no watcher, and no helper stays after it.
 */
#pragma once

#include "capture/launch/job_state.h"

/* Fills in what `state` says of our group. Call it before forking anything. */
void process_group_plan(struct job_state *state);
/* For the parent of a job at its gate. It does nothing if the job or others would lose by it. */
void process_group_make_for_job(struct job_state *state);

/* The job's group; or 0 while it is in ours, or has none. The group may outlast its leader. */
pid_t process_group_of_job(const struct job_state *state);
/* A member that is no zombie and none of ours, or 0. `hint` is tried first. */
pid_t process_group_find_member(const struct job_state *state, pid_t group, pid_t hint);

/* The kernel stops no orphaned group for the terminal's sake, as no shell would continue it. */
bool process_group_is_orphaned(const struct job_state *state);

/* If our group is in the foreground, the job's takes its place. Tells whether it did. */
bool terminal_give_to_job(const struct job_state *state);
void terminal_take_back(const struct job_state *state);
