/* For the processes that the recorder forks to help it. */
#pragma once

/* Replaces ours, in argv too, so that `pkill longpole` reaches the recorder alone. */
void helper_take_name(const char *name);
