/* The ways to write a comparison. `top` is the most rows in a table. */
#pragma once

#include "analysis/diff/diff.h"
#include "output/text/printer.h"

void diff_write_text(struct printer *printer, const struct diff *diff, size_t top);
/* The notes and gaps, which end the text. Each line of them is a heading or is indented. */
void diff_write_caveats(struct printer *printer, const struct diff *diff);
/* For a comment on a pull request. Whatever came from a recording is written as code. */
void diff_write_markdown(FILE *out, const struct diff *diff, size_t top);
void diff_write_json(FILE *out, const struct diff *diff);
