/*
 * A job that would have led a process group gets one of its own, so that `kill -- -$$` works. The
 * terminal follows it there, and the relay brings it the signals that our group is sent.
 */
#pragma once

#include "capture/launch/job_state.h"

/* Fills in what `state` says of our group. Call it before forking anything. */
void process_group_plan(struct job_state *state);

/* The job's group; or 0 while it is in ours, or has none. The group may outlast its leader. */
pid_t process_group_of_job(const struct job_state *state);

/*
 * The kernel stops no orphaned group for the terminal's sake, as no shell would continue it. If
 * ours is one, the job's parent leaves the session, so that the job's is one too. Tells if it is.
 */
bool process_group_match_orphaning(const struct job_state *state);

/* If our group is in the foreground, the job's takes its place. Tells whether it did. */
bool terminal_give_to_job(const struct job_state *state);
void terminal_take_back(const struct job_state *state);
