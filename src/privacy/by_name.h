/* Values that follow a secret's name: NAME=X, NAME: X, --name X, <name>X, and the like. */
#pragma once

#include "privacy/by_value.h"
#include "privacy/command.h"

/* What is plainly a variable's value, or a password, is also added to `values`. */
void mark_by_name(const struct command_line *command, struct secret_values *values);
