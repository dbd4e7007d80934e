#include "privacy/secret_names.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

/* The longest run of characters that is compared; a longer name is judged by its end. */
#define LONGEST_NAME 63
#define SHORTEST_TOKEN 20

static bool has_secret_word(const char *words)
{
	static const char *const parts[] = {
		"password", "passwd",	 "passphrase", "secret",     "token-",	    "apikey",
		"api-key",  "accesskey", "access-key", "privatekey", "private-key",
	};

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (strstr(words, parts[i]))
			return true;
	return false;
}

static bool ends_in_secret_word(struct bytes last)
{
	if (text_ends_with(last, "pass"))
		return !text_is_one_of(last, "bypass compass askpass subpass multipass");
	if (text_ends_with(last, "key"))
		return !text_is_one_of(last, "monkey donkey turkey hotkey pubkey publickey");
	return text_ends_with(last, "token") || text_ends_with(last, "pwd") ||
	       text_is_one_of(last,
			      "pw passin passout passcode creds auth authorization credential "
			      "credentials cookie signature sig pat");
}

bool name_is_secret(struct bytes name)
{
	char lower[LONGEST_NAME + 1] = "";

	if (text_is_one_of(name, "PWD OLDPWD"))
		return false;
	if (name.size > LONGEST_NAME)
		name = text_after(name, name.size - LONGEST_NAME);
	for (size_t i = 0; i < name.size; i++)
		lower[i] = (char)(isalnum((uint8_t)name.data[i]) ? tolower((uint8_t)name.data[i])
								 : '-');
	const char *words = lower + strspn(lower, "-");
	const char *last_dash = strrchr(words, '-');
	struct bytes first = { words, strcspn(words, "-") };
	struct bytes last = bytes_of(last_dash ? last_dash + 1 : words);

	/* Switches that take no value, and names of where a secret is kept. */
	if ((text_starts_with(name, "-") && text_is_one_of(first, "ask no")) ||
	    text_is_one_of(last, "file path dir stdin fd name") ||
	    (last.size < name.size && name.data[name.size - last.size - 1] == '.' &&
	     text_is_one_of(last, "c cc cpp h o d py go rs js yml")))
		return false;
	return has_secret_word(words) || ends_in_secret_word(last);
}

bool word_is_token(struct bytes word)
{
	static const char *const prefixes[] = { "ghp_",	  "gho_",  "ghs_",  "ghu_", "github_pat_",
						"glpat-", "xoxb-", "xoxp-", "AKIA", "eyJhbGci" };

	for (size_t i = 0; word.size >= SHORTEST_TOKEN && i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(word, prefixes[i]))
			return true;
	return false;
}
