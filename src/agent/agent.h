/* The agent's main process: one loop for the schedule, signals, HTTP clients and pushes. */
#pragma once

#include "agent/plan.h"

struct job;

/*
 * Runs until SIGTERM, SIGINT or SIGHUP; with a `job`, those are passed on, and it runs until that
 * ends. Once it has started, the only error is that the command could not be executed.
 */
MUST_USE struct error *agent_run(const struct agent_plan *plan, struct job *job, bool *has_started);
