#include "analysis/label/words.h"

#include <ctype.h>

#include "base/patterns.h"
#include "privacy/marked_text.h"
#include "privacy/mask.h"
#include "privacy/words.h"

/* Too short to be a secret: qc, rm, 120. */
#define LONGEST_SHORT_WORD 3
#define LONGEST_ORDINAL 2
#define CARGO_HASH_SIZE 16

/* No word that is a well-known password belongs here. */
static const char common_words[] =
	"abort activate after afterwards agent analyze analyse annotate apply archive assemble "
	"assets attach audit backend backup batch before begin bench benchmark bind boot "
	"bootstrap branch build bundle burn cache call cancel check checkout child clean cleanup "
	"clear client clone close cluster collect collectstatic commit compact compare compile "
	"complete compose compress config configure connect consume container convert copy core "
	"count cover coverage create daemon data debug decode decrypt delete deploy deps describe "
	"destroy detach diff disable discover dispatch dist docs done down download drain drop "
	"dump early edit emit enable encode encrypt eval exec execute exit export extract fail "
	"fast fetch files filter final find finish first flush fork format freeze frontend full "
	"fuzz generate graph group head heard help hidden idle image images import index info "
	"ingest init inner inspect install integration invoke join kill last late launch link "
	"lint list listen load local lock log login logout logs loop main make manage merge "
	"migrate migrations mirror monitor mount move next open optimize orphan outer outside "
	"pack package packages parent parse patch pause ping plan poll post prepare preview print "
	"probe process produce profile provision proxy prune publish pull purge push query queue "
	"quick read rebase rebuild receive record refresh register reindex relay release reload "
	"remote remove rename render repair replay report reset resolve restart restore resume "
	"retry revert rollback rollout rotate save scale scan schedule search second seed select "
	"send serve server service setup shell show shown shutdown sign sleep slow smoke snapshot "
	"solve sort spawn spin split stage start stat stats status step stop store stream submit "
	"suite switch sync task tasks teardown test tests thread tidy touch trace train transform "
	"trim undo uninstall unit units unlock unmount unpack update upgrade upload vacuum "
	"validate vendor verify version view visible wait warm watch wheel work worker write";

bool label_word_is_name(struct bytes word)
{
	for (size_t i = 0; i < word.size; i++)
		if (!is_alphanumeric(word.data[i]) && !is_in(word.data[i], "_-./+~*") &&
		    isascii(word.data[i]))
			return false;
	return word.size && word.data[0] != '-' && !text_contains(text_basename(word), MASK);
}

struct bytes label_word_extension(struct bytes word)
{
	const char *dot = word.size ? memrchr(word.data, '.', word.size) : NULL;

	return dot ? between(dot + 1, end_of(word)) : (struct bytes){ 0 };
}

struct bytes label_word_without_hash(struct bytes path)
{
	struct bytes name = text_basename(path), stem = name;

	stem = text_take_until(&stem, '.');
	const char *dash = stem.size ? memrchr(stem.data, '-', stem.size) : NULL;

	if (!dash || dash == stem.data)
		return name;
	struct bytes hash = between(dash + 1, end_of(stem));
	/* `diff` has put a star in its place. */
	bool is_hash = text_equals(hash, "*")
			       ? patterns_match("*/deps/* */debug/build/* */release/build/*", path)
			       : hash.size == CARGO_HASH_SIZE &&
					 text_count_leading(hash, DIGITS "abcdef") == hash.size;

	return is_hash ? between(name.data, dash) : name;
}

bool label_word_has_hash(struct bytes path)
{
	return path.size && label_word_without_hash(path).size < text_basename(path).size;
}

bool label_word_is_temporary(struct bytes path)
{
	return text_contains(path, "/cc") && patterns_match("*tmp*/cc??????.* *tmp*/cc?.*", path);
}

/* As in prettier@3.1 or vite@latest. */
static struct bytes without_release(struct bytes name)
{
	struct bytes release = name, package = text_take_until(&release, '@');

	return text_is_one_of(release, "latest next") || text_count_leading(release, DIGITS "^~")
		       ? package
		       : name;
}

struct bytes label_name_in(struct bytes word)
{
	if (!word.size || text_contains(word, "=") || text_contains(word, ":"))
		return (struct bytes){ 0 };
	/* Each of CMake's checks has a random name, and together they are one piece of work. */
	if (text_starts_with(word, "cmTC_") || text_starts_with(text_basename(word), "cmTC_"))
		return bytes_of("cmTC_*");
	struct bytes name = without_release(label_word_without_hash(word));

	if (text_starts_with(name, "TryCompile-"))
		return bytes_of("TryCompile-*");
	return label_word_is_name(name) && *name.data != '/' ? name : (struct bytes){ 0 };
}

bool label_word_is_program(struct bytes word)
{
	struct bytes name = label_name_in(word);

	return text_equals(word, "[") || (name.size && !label_word_is_random(name) &&
					  (name.size < word.size || !word_looks_random(name)));
}

bool label_word_is_random(struct bytes word)
{
	size_t changes = 0;

	for (size_t i = 1; i < word.size; i++) {
		uint8_t before = (uint8_t)word.data[i - 1], now = (uint8_t)word.data[i];

		changes += (islower(before) && isupper(now)) || (isalpha(before) && isdigit(now)) ||
			   (isdigit(before) && isalpha(now));
	}
	return changes * 4 >= word.size && word_looks_random(word);
}

bool label_word_is_file(struct bytes word)
{
	struct bytes rest = word;

	if (!label_word_is_name(word))
		return false;
	if (word_has_known_extension(word) || text_is_one_of(word, ". .."))
		return true;
	struct bytes top = text_take_until(&rest, '/');

	/* A key in base64 may start with a slash too. */
	return (!top.size || text_is_one_of(top, ". .. ~")) && word_is_path(word) &&
	       !word_looks_random(text_basename(word));
}

bool label_word_is_small_number(struct bytes word)
{
	struct bytes whole = text_take_until(&word, '.');

	return whole.size && whole.size <= LONGEST_SHORT_WORD && is_known(text_to_number(whole)) &&
	       word.size <= LONGEST_SHORT_WORD && (!word.size || is_known(text_to_number(word)));
}

/* As in "web1". */
static struct bytes without_ordinal(struct bytes word)
{
	for (int i = 0; i < LONGEST_ORDINAL && word.size && is_in(end_of(word)[-1], DIGITS); i++)
		word.size--;
	return word;
}

bool label_word_is_common(struct bytes word)
{
	int short_words = 0;

	if (!word.size || !islower((uint8_t)word.data[0]) || !word_is_made_of(word, "-_:.*") ||
	    text_contains(word, MASK))
		return false;
	for (const char *start = word.data, *end; start < end_of(word); start = end + 1) {
		for (end = start; end < end_of(word) && is_alphanumeric(*end);)
			end++;
		struct bytes part = without_ordinal(between(start, end));

		if (end > start && !text_is_one_of(part, common_words) &&
		    (part.size > LONGEST_SHORT_WORD || short_words++))
			return false;
	}
	return true;
}
