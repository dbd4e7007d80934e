/* Looks for a command as execvp() will. */
#pragma once

#include "base/error.h"

/* Finds the reason why execvp() would fail, if that can be told beforehand. */
MUST_USE struct error *command_check(const char *command);
