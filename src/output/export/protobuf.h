/* Appends the fields of a protocol buffer. */
#pragma once

#include "base/containers/buffer.h"

void protobuf_number(struct buffer *out, int field, uint64_t value);
void protobuf_double(struct buffer *out, int field, double value);
/* Readers refuse invalid UTF-8, so each such byte becomes U+FFFD. */
void protobuf_text(struct buffer *out, int field, struct bytes text);

/* What is appended between these two is a nested message or a packed list. They nest. */
size_t protobuf_begin(struct buffer *out, int field);
void protobuf_end(struct buffer *out, size_t begun);
