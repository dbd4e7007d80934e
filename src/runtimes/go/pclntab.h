/* The tables by which Go's runtime prints its own stack traces. */
#pragma once

#include "symbols/code_table.h"

extern const struct code_table_format go_pclntab;
