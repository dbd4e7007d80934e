/*
 * Goes through the elements of an untrusted XML file, with Expat. Few jobs need that library, so it
 * is loaded here rather than at the start of every run. No entity is ever defined or fetched.
 */
#pragma once

#include "base/error.h"

#define XML_DEEPEST 128

struct xml_sink {
	/* `depth` is 0 for the root. `attributes` has names and values in turn, and then NULL. */
	struct error *(*start)(struct xml_sink *sink, int depth, const char *name,
			       const char **attributes);
	struct error *(*end)(struct xml_sink *sink, int depth);
};

MUST_USE struct error *xml_read(struct bytes text, struct xml_sink *sink);

/* Empty if there is none. */
struct bytes xml_attribute(const char **attributes, const char *name);
