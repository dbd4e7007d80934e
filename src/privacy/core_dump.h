/* Keeps secrets out of core dumps. */
#pragma once

/*
 * Keeps all of this process's memory out of its core dumps, since secrets pass through its heap and
 * its stack. A child would inherit that even across exec, so call this after the job is forked.
 */
void core_dump_omit_memory(void);
