/* Which names, of options, variables and fields, say that their value is a secret. */
#pragma once

#include "base/core.h"

/* "--db-password" and "authToken" do; "--password-file" and "--ask-pass" do not. */
bool name_is_secret(struct bytes name);
/* Whether a word is itself a credential, by the prefix that its issuer gives them. */
bool word_is_token(struct bytes word);
