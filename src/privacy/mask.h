/* Takes secrets out of text before it is stored. The rules are described in
 * docs/reference/privacy.md. */
#pragma once

#include "base/containers/buffer.h"

#define MASK "***"

struct masker;

/* It starts with the secrets of our own environment, and learns more from what it masks. */
struct masker *masker_create(void);
void masker_destroy(struct masker *masker);

static inline void masker_destroy_at(struct masker **masker)
{
	masker_destroy(*masker);
}

/* Each takes a list. Of variables, which are NAME=VALUE, only those with secret names count. */
void masker_learn_variables(struct masker *masker, struct bytes variables);
void masker_learn_values(struct masker *masker, struct bytes values);
/* While it is off, nothing is learnt, as is right for text that cannot be trusted. */
void masker_set_learning(struct masker *masker, bool is_on);

enum text_kind {
	TEXT_ARGV,     /* a list, which starts with the program's own path */
	TEXT_ARGUMENT, /* or anything that could be one, such as a span's KEY=VALUE */
	TEXT_PROSE,    /* such as "Generate key: deploy", in which a colon introduces no value */
	TEXT_TEST_ID,  /* "TestToken::test_new[--key X]": each of its last two parts is an argument
			*/
	TEXT_PROGRAM,  /* a binary's path, which is not searched for values */
	TEXT_THREAD_NAME, /* which the kernel may have cut short */
};

/* Appends `text` with each secret replaced by MASK. Its NULs stay as they are. */
void mask_text(struct masker *masker, enum text_kind kind, struct bytes text, struct buffer *out);
