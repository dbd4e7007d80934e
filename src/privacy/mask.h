/* Takes secrets out of text before it is stored. The rules are described in docs/privacy.md. */
#pragma once

#include "base/buffer.h"

#define MASK "***"

struct masker;

/* It starts with the secrets of our own environment. */
struct masker *masker_create(void);
void masker_destroy(struct masker *masker);

static inline void masker_destroy_at(struct masker **masker)
{
	masker_destroy(*masker);
}

/* Each takes a list. Of variables, which are NAME=VALUE, only those with secret names count. */
void masker_learn_variables(struct masker *masker, struct bytes variables);
void masker_learn_values(struct masker *masker, struct bytes values);

/* Appends `argv`, a list of NUL-terminated strings, with each secret replaced by MASK. */
void mask_argv(struct masker *masker, struct buffer *out, struct bytes argv);
/* The same for titles such as "Generate key: deploy", in which a colon introduces no value. */
void mask_prose(struct masker *masker, struct buffer *out, struct bytes list);
