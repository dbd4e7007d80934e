/* Undoes what terminals, editors and web pages do to text. */
#pragma once

#include "base/bytes.h"

/*
 * A copy of decoded text with no NUL, colour or typographic character, in which \n ends every line.
 * The caller frees it. NULL if memory has run out.
 */
char *stat_clean(struct bytes text);
