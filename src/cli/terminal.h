/* What a stream can show, if it is a terminal. */
#pragma once

#include "output/text/printer.h"

/* 0 if it is no terminal, or does not say. */
int terminal_columns(int fd);

/* Colour is on only for a terminal, and never with NO_COLOR set or TERM=dumb. */
struct printer printer_for(FILE *out);
