/*
 * Tells random names, such as mktemp makes, from names that a person chose. One name alone often
 * cannot show which it is, so they are judged in pairs.
 */
#pragma once

#include "base/containers/buffer.h"

/* Orders names by what is between their words. Only those that are equal in that can match. */
int names_compare_punctuation(struct bytes a, struct bytes b);

/*
 * Whether they are the same but for random parts. `margin_bits` is how much evidence each part
 * needs, beyond the least that will do. A "*" stands for a random part.
 */
bool names_differ_at_random(struct bytes a, struct bytes b, int margin_bits);

/* Appends what two such names share, with "*" for the rest. */
void names_append_shared(struct buffer *out, struct bytes a, struct bytes b);
