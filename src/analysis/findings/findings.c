#include "analysis/findings/findings.h"

#include "analysis/findings/price.h"
#include "analysis/findings/remote.h"
#include "analysis/findings/tests.h"
#include "base/bytes.h"

/* These judge how work shared the cores and the forks, which a narrowed report does not show. */
#define OF_WHOLE_JOB                                                                       \
	"straggler lockstep too_few_forks too_many_forks slow_inventory "                  \
	"busy_controller short_of_memory affinity "                                        \
	"oversubscribed other_load late_start slow_worker sub_make in_turn needless_wait " \
	"independent_steps gating_step serial slow_templating"

static bool is_job(const struct report *report)
{
	return report->kind == REPORT_JOB;
}

static bool is_playbook(const struct report *report)
{
	return is_job(report) && report->of_job->playbook.parts;
}

static bool is_of_vms(const struct report *report)
{
	return report->kind == REPORT_VMS;
}

#define LIST_FINDER(name, when) { #name, when, find_##name },
static const struct {
	const char *kind;
	bool (*applies)(const struct report *report);
	finder *find;
} finders[] = { FINDINGS(LIST_FINDER) };

static int by_rank(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	return compare64(known_or(b->saving_ns, b->wall_ns), known_or(a->saving_ns, a->wall_ns))
		       ?: strcmp(a->message, b->message);
}

static void finding_deinit(struct finding *finding)
{
	free(finding->subject);
	free(finding->message);
	free(finding->aside.remedy);
}

static void price(const struct report *report, struct finding *finding, const struct quote *quote)
{
	/* It may be an estimate, and the job cannot have lost more than it took. */
	finding->wall_ns = min64(finding->wall_ns, known_or(report->job.wall_ns, INT64_MAX));
	finding->cost_ns = known_or(finding->cost_ns, finding->wall_ns);
	if (is_known(finding->saving_ns) && !quote->is_final)
		finding->saving_ns =
			min64(price_of_claims(report, finding, quote), finding->wall_ns);
	finding->saving_ns = min64(finding->saving_ns, known_or(report->job.wall_ns, INT64_MAX));
}

/* Those of playbooks have shares of their own. */
static bool is_worth_telling(const struct report *report, const struct finding *finding,
			     bool is_of_playbook)
{
	return !is_known(finding->saving_ns) ||
	       (is_of_playbook ? finding->saving_ns >= LEAST_COST
			       : finding_is_worthwhile(report, finding->saving_ns));
}

/* Prices the findings of one kind. One that is dropped leaves its time to the later kinds. */
static void conclude(const struct report *report, struct findings *found, bool are_of_playbook)
{
	for (size_t i = 0; i < found->list.count; i++) {
		struct finding *finding = &found->list.items[i];
		struct quote *quote = &found->quotes.items[i];

		claims_settle(&quote->claims);
		price(report, finding, quote);
		if (is_worth_telling(report, finding, are_of_playbook) &&
		    (are_of_playbook || remote_place_finding(report, finding, &quote->claims))) {
			finding_name_test(report, finding, &quote->claims);
			vector_push(&found->earlier, *finding);
			claims_add_settled(&found->upheld, &quote->claims);
		} else {
			finding_deinit(finding);
		}
		claims_deinit(&quote->claims);
	}
	if (found->list.count) {
		claims_settle(&found->upheld);
		claims_deinit(&found->claims);
		found->claims = (struct claims){ 0 };
		claims_add_settled(&found->claims, &found->upheld);
	}
	claims_settle(&found->claims);
	found->list.count = found->quotes.count = 0;
}

/* The best finding that can take in another as an aside, or NULL. */
static struct finding *host_of(const finding_list *ranked, const struct finding *guest)
{
	if (!guest->aside.remedy)
		return NULL;
	vector_for_each(host, ranked)
		if (host->group == guest->group && !host->aside.remedy &&
		    ratio(host->saving_ns, guest->saving_ns) >= guest->aside.least_share)
			return host;
	return NULL;
}

static void fold_asides(finding_list *ranked)
{
	for (size_t i = 0; i < ranked->count;) {
		struct finding *guest = &ranked->items[i], *host = host_of(ranked, guest);

		if (!host) {
			i++;
			continue;
		}
		AUTO_FREE char *message = host->message;

		host->message =
			xasprintf("%s %s would save up to %s.", message, guest->aside.remedy,
				  format_duration(guest->saving_ns).text);
		finding_deinit(guest);
		memmove(guest, guest + 1, (--ranked->count - i) * sizeof(*guest));
	}
}

static void drop_kind(finding_list *findings, const char *kind)
{
	size_t kept = 0;

	vector_for_each(finding, findings)
		if (strcmp(finding->kind, kind) != 0)
			findings->items[kept++] = *finding;
		else
			finding_deinit(finding);
	findings->count = kept;
}

finding_list findings_find(const struct report *report)
{
	struct findings found = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(finders); i++) {
		if (!finders[i].applies(report) ||
		    (report_is_narrowed(report) &&
		     text_is_one_of(bytes_of(finders[i].kind), OF_WHOLE_JOB)))
			continue;
		finding_pass_over(&found);
		finders[i].find(report, &found);
		vector_for_each(finding, &found.list)
			finding->kind = finders[i].kind;
		conclude(report, &found, finders[i].applies == is_playbook);
	}
	if (remote_explains_straggler(report, &found.upheld))
		drop_kind(&found.earlier, "straggler");
	vector_deinit(&found.list);
	vector_deinit(&found.quotes);
	claims_deinit(&found.claims);
	claims_deinit(&found.upheld);
	vector_sort(&found.earlier, by_rank);
	fold_asides(&found.earlier);
	return found.earlier;
}

void findings_deinit(finding_list *findings)
{
	vector_for_each(finding, findings)
		finding_deinit(finding);
	vector_deinit(findings);
}
