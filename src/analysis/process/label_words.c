#include "analysis/process/label_words.h"

#include <ctype.h>

#include "privacy/marked_text.h"
#include "privacy/mask.h"
#include "privacy/words.h"

/* Too short to be a secret: qc, rm, 120. */
#define LONGEST_SHORT_WORD 3
#define LONGEST_ORDINAL 2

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
