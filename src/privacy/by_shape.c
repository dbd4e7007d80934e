#include "privacy/by_shape.h"

#include "privacy/words.h"

#define SHORTEST_REST 8
#define SHORTEST_LIKELY_REST 16
#define SHORTEST_WITH_MIDDLE 32
/* A token is judged by this much of it, so that no text is slow to search. */
#define LONGEST_JUDGED 128
/* Shorter than this, a name before the @ of a URL is a token only if it is alone and random. */
#define SHORTEST_URL_TOKEN 20
#define TOKEN_PUNCTUATION "_-.+/=~"

enum shape_kind {
	SHAPE_TOKEN,
	SHAPE_LIKELY_TOKEN,
	SHAPE_TOKEN_MIDDLE,
	SHAPE_TAIL,
	SHAPE_BLOCK,
	SHAPE_URL,
	SHAPE_ADDRESS,
};

struct shape {
	enum shape_kind kind;
	struct bytes sign;
	const char *end; /* of a block */
};

static const struct shape_rule {
	enum shape_kind kind;
	const char *signs;
	const char *end;
} rules[] = {
#define TOKENS(signs) { SHAPE_TOKEN, signs },
#define LIKELY_TOKENS(signs) { SHAPE_LIKELY_TOKEN, signs },
#define TOKEN_MIDDLES(signs) { SHAPE_TOKEN_MIDDLE, signs },
#define TAILS(signs) { SHAPE_TAIL, signs },
#define BLOCK(start, end) { SHAPE_BLOCK, start, end },
#include "privacy/rules/shapes.def"
	{ SHAPE_URL, "://" },
	{ SHAPE_ADDRESS, "@" },
};

void shape_index_init(struct shape_index *index)
{
	*index = (struct shape_index){ 0 };
	for (const struct shape_rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++)
		for (struct bytes rest = bytes_of(rule->signs); rest.size;) {
			struct bytes sign = text_take_until(&rest, rule->end ? '\0' : ' ');
			struct shape shape = { rule->kind, sign, rule->end };

			vector_push(&index->by_start[false][(uint8_t)*sign.data], shape);
			if (rule->kind != SHAPE_TOKEN && rule->kind != SHAPE_LIKELY_TOKEN)
				vector_push(&index->by_start[true][(uint8_t)*sign.data], shape);
		}
}

void shape_index_deinit(struct shape_index *index)
{
	for (size_t i = 0; i < ARRAY_SIZE(*index->by_start); i++) {
		vector_deinit(&index->by_start[false][i]);
		vector_deinit(&index->by_start[true][i]);
	}
}

/* Where `sign` ends if it stands at `at`; else NULL. A space may be a break between arguments. */
static const char *match(struct marked_text text, const char *at, struct bytes sign)
{
	for (size_t i = 0; i < sign.size; i++) {
		if (at + 1 == end_of(text.list))
			return NULL;
		if (sign.data[i] == '*')
			while (is_alphanumeric(*at))
				at++;
		else if (*at == sign.data[i] || (!*at && sign.data[i] == ' '))
			at++;
		else
			return NULL;
	}
	return at;
}

static bool is_of_token(char character)
{
	return is_alphanumeric(character) || is_in(character, TOKEN_PUNCTUATION);
}

static struct bytes token_from(const char *start, size_t longest)
{
	struct bytes token = { start, 0 };

	while (token.size < longest && is_of_token(start[token.size]))
		token.size++;
	return token;
}

static const char *back_over(struct marked_text text, const char *at, const char *others)
{
	for (int i = 0; i < LONGEST_JUDGED && at > text.list.data &&
			(is_alphanumeric(at[-1]) || is_in(at[-1], others));
	     i++)
		at--;
	return at;
}

static struct bytes find_token(struct marked_text text, enum shape_kind kind, struct bytes sign)
{
	struct bytes rest = token_from(end_of(sign), LONGEST_JUDGED), name = rest;
	const char *start = sign.data;
	bool is_token = rest.size >= SHORTEST_REST;

	name = text_take_until(&name, '/');
	if (kind == SHAPE_LIKELY_TOKEN)
		is_token = rest.size >= SHORTEST_LIKELY_REST && word_looks_random(name);
	if (kind == SHAPE_TOKEN_MIDDLE) {
		start = back_over(text, start, "_-.~");
		is_token = end_of(rest) - start >= SHORTEST_WITH_MIDDLE &&
			   word_looks_random(between(start, end_of(rest)));
	}
	if (!is_token || (word_has_known_extension(name) && !word_looks_random(name)))
		return (struct bytes){ 0 };
	return between(start, end_of(token_from(end_of(sign), SIZE_MAX)));
}

/* `start` is just after "://". The last @ counts, as passwords often hold one. */
static struct bytes find_in_url(const char *start)
{
	struct bytes url = { start, 0 };

	while (start[url.size] && !is_in(start[url.size], BLANKS) &&
	       strncmp(start + url.size, "://", 3) != 0)
		url.size++;
	struct bytes host = between(start, memchr(start, '/', url.size) ?: end_of(url));
	const char *colon = memchr(start, ':', host.size);
	const char *sign = memrchr(start, '@', host.size);

	/* A slash may be part of the password, unless the colon is that of a port or of IPv6. */
	if (!sign && colon && *start != '[' &&
	    colon + 1 + strspn(colon + 1, DIGITS) != end_of(host))
		sign = memchr(start, '@', url.size);
	if (!sign)
		return (struct bytes){ 0 };
	struct bytes user = between(start, colon && colon < sign ? colon : sign);
	bool is_alone = end_of(user) == sign, is_random = word_looks_random(user);
	bool is_token =
		user.size >= SHORTEST_URL_TOKEN ? is_alone || is_random : is_alone && is_random;

	return between(is_token ? start : end_of(user) + (end_of(user) < sign), sign);
}

/* USER:PASSWORD@HOST with no scheme. A port, a path or a bracket tells it from user:ann@a.org. */
static struct bytes find_in_address(struct marked_text text, const char *sign)
{
	const char *start = back_over(text, sign, "_-.:!#$%^&*+~?");
	const char *colon = memchr(start, ':', (size_t)(sign - start)), *end = sign + 1;

	while (is_alphanumeric(*end) || is_in(*end, "-."))
		end++;
	if (!colon || !is_in(*end, ":/(") || (end == sign + 1 && *end != '(') ||
	    text_starts_with(between(sign, end), "@sha"))
		return (struct bytes){ 0 };
	return between(colon + 1, sign);
}

static struct bytes find_tail(const char *start)
{
	struct bytes tail = { start, strcspn(start, BLANKS QUOTES) };

	return tail.size >= SHORTEST_REST ? tail : (struct bytes){ 0 };
}

static struct bytes find_block(struct marked_text text, const char *start, const char *end)
{
	struct bytes rest = between(start + strspn(start, "-"), end_of(text.list));

	return between(rest.data, memmem(rest.data, rest.size, end, strlen(end)) ?: end_of(rest));
}

/* Empty if what stands around `sign` is no secret after all. */
static struct bytes find_secret(struct marked_text text, const struct shape *shape,
				struct bytes sign)
{
	switch (shape->kind) {
	case SHAPE_TAIL:
		return find_tail(end_of(sign));
	case SHAPE_BLOCK:
		return find_block(text, end_of(sign), shape->end);
	case SHAPE_URL:
		return find_in_url(end_of(sign));
	case SHAPE_ADDRESS:
		return find_in_address(text, sign.data);
	default:
		return find_token(text, shape->kind, sign);
	}
}

/* Returns where to go on. */
static const char *mark_shapes_at(const struct shape_index *index, struct marked_text text,
				  const char *at)
{
	bool is_inside_word = at > text.list.data && is_alphanumeric(at[-1]);

	vector_for_each(shape, &index->by_start[is_inside_word][(uint8_t)*at]) {
		const char *end = match(text, at, shape->sign);
		struct bytes secret =
			end ? find_secret(text, shape, between(at, end)) : (struct bytes){ 0 };

		if (!secret.size)
			continue;
		mark(text, secret);
		return end_of(secret) > at ? end_of(secret) : at + 1;
	}
	return at + 1;
}

void mark_shapes(const struct shape_index *index, struct marked_text text)
{
	for (const char *at = text.list.data; at < end_of(text.list);)
		at = (uint8_t)*at < ARRAY_SIZE(*index->by_start) ? mark_shapes_at(index, text, at)
								 : at + 1;
}
