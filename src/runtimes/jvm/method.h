/* The names and lines of Java methods. */
#pragma once

#include "base/cursor.h"
#include "runtimes/jvm/reader.h"

/* NULL unless a Method is at that address. Valid until the next call. */
const struct jvm_method *jvm_method_at(struct jvm_reader *reader, uint64_t address);

/* `bci` is an index into its bytecodes, or negative if that is not known. */
void jvm_method_append(const struct jvm_reader *reader, const struct jvm_method *method,
		       int64_t bci, struct buffer *frames);

/* A number in HotSpot's UNSIGNED5, in which line tables and scopes are written. */
uint32_t jvm_take_number(struct cursor *cursor, uint32_t version);

/* Appends what a Java programmer calls the class that the VM calls `name`. */
void jvm_class_name_append(struct buffer *out, struct bytes name);
