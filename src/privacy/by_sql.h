/* Secrets that are literals in SQL statements. */
#pragma once

#include "privacy/marked_text.h"

/* Marks the literals of each SQL statement in `word`. In prose, a verb must be in capitals. */
void mark_sql_literals(struct marked_text text, struct bytes word, bool is_prose);
