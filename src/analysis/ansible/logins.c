/*
 * The evidence of a login, best first:
 *
 * 1. With ControlPersist, ssh forks a master as soon as it is authenticated.
 * 2. Otherwise it opens a session of its own, which the probe reports.
 * 3. With no probe in ssh, a call that has no master must log in. That is taken to last as long as
 *    the quickest such call to the host that only made, changed or removed a file.
 */
#include "analysis/ansible/logins.h"

#include "base/text.h"

/* What the processes of one round trip showed. */
struct evidence {
	int64_t logged_in_ns; /* or UNKNOWN */
	bool made_master;
	bool was_probed;
};

struct finder {
	struct phases *phases;
	const struct spans *spans;
	const struct tree *tree;
	struct evidence *evidence; /* by stretch */
	uint32_t *trips;	   /* by process: the stretch that it or its ancestor ran for */
	struct map master_by_host; /* the stretch that made the first */
	struct map quickest_by_host;
};

static uint32_t trip_of(const struct finder *finder, const struct process *process)
{
	if (process->parent == NO_ID || process_is_remote(process))
		return NO_ID;
	const struct span *task =
		spans_task_of(finder->spans, finder->tree->processes.items[process->parent].span);

	if (finder->trips[process->parent] != NO_ID || !task || process->parent != task->worker)
		return finder->trips[process->parent];
	/* A scan knows a start only roughly. */
	int64_t end_ns = max64(known_or(process->end_ns, task->end_ns), process->start_ns);
	const struct ssh_stretch *stretch =
		phases_at(finder->phases, finder->spans, task->task,
			  process->start_ns + (end_ns - process->start_ns) / 2);

	return stretch && stretch->activity == SSH_ROUND_TRIP
		       ? (uint32_t)(stretch - finder->phases->stretches.items)
		       : NO_ID;
}

/* A jump host is logged in to first, so the latest login is the one that counts. */
static void note_login(struct evidence *evidence, int64_t time_ns, bool made_master)
{
	if (time_ns < evidence->logged_in_ns)
		return;
	evidence->logged_in_ns = time_ns;
	evidence->made_master = made_master;
}

/*
 * A master forks again to become a daemon, and the recorder may lose it there. So any fork of ssh
 * will do, if a probe would have seen its exec.
 */
static bool is_master(const struct tree *tree, const struct process *process,
		      const struct ssh_stretch *trip)
{
	const struct process *parent = &tree->processes.items[process->parent];
	struct bytes argv = strings_get(tree->strings, parent->argv);

	return process->seen_from_birth && !process->has_execed &&
	       (known_or(process->end_ns, INT64_MAX) >= trip->end_ns ||
		(parent->has_probe &&
		 text_equals(text_basename(text_take_until(&argv, '\0')), "ssh")));
}

static void examine_process(struct finder *finder, process_id id)
{
	const struct process *process = &finder->tree->processes.items[id];
	uint32_t index = finder->trips[id] = trip_of(finder, process);

	if (index == NO_ID)
		return;
	struct ssh_stretch *trip = &finder->phases->stretches.items[index];

	if (finder->trips[process->parent] == NO_ID) {
		trip->process = id;
		finder->evidence[index].was_probed = process->has_probe;
	} else if (is_master(finder->tree, process, trip)) {
		note_login(&finder->evidence[index], process->start_ns, true);
	}
}

/* One that ssh_config asks for is unknown to the worker. */
static bool may_have_master(const struct finder *finder, const struct ssh_stretch *trip)
{
	uint32_t maker = map_get(&finder->master_by_host, trip->host);

	return trip->has_master ||
	       (maker != NO_ID && finder->evidence[maker].logged_in_ns <= trip->start_ns);
}

static bool has_unseen_login(const struct finder *finder, uint32_t index)
{
	const struct ssh_stretch *trip = &finder->phases->stretches.items[index];
	const struct evidence *evidence = &finder->evidence[index];

	return trip->activity == SSH_ROUND_TRIP && !is_known(evidence->logged_in_ns) &&
	       !may_have_master(finder, trip) && (trip->is_cut_short || !evidence->was_probed);
}

static void examine_hosts(struct finder *finder)
{
	const struct ssh_stretch *all = finder->phases->stretches.items;
	size_t count = finder->phases->stretches.count;

	for (uint32_t i = 0; i < count; i++)
		if (finder->evidence[i].made_master &&
		    map_get(&finder->master_by_host, all[i].host) == NO_ID)
			map_put(&finder->master_by_host, all[i].host, i);
	for (uint32_t i = 0; i < count; i++) {
		uint32_t quickest = map_get(&finder->quickest_by_host, all[i].host);
		bool is_trivial = all[i].phase == SSH_PREPARE || all[i].phase == SSH_CLEAN_UP;

		if (is_trivial && !all[i].is_cut_short && has_unseen_login(finder, i) &&
		    (quickest == NO_ID || ssh_stretch_ns(&all[i]) < ssh_stretch_ns(&all[quickest])))
			map_put(&finder->quickest_by_host, all[i].host, i);
	}
}

/* Its `end_ns` is UNKNOWN if the stretch has no login. It is empty if its length is unknown. */
static struct ssh_stretch login_in(const struct finder *finder, uint32_t index)
{
	const struct ssh_stretch *all = finder->phases->stretches.items, *trip = &all[index];
	const struct evidence *evidence = &finder->evidence[index];
	uint32_t quickest = map_get(&finder->quickest_by_host, trip->host);
	struct ssh_stretch login = *trip;

	login.phase = SSH_CONNECT;
	login.activity = SSH_LOGIN;
	login.is_counted = true;
	login.is_cut_short = false;
	login.is_inferred = !evidence->made_master;
	if (is_known(evidence->logged_in_ns)) {
		login.end_ns = clamp64(evidence->logged_in_ns, trip->start_ns, trip->end_ns);
	} else if (!has_unseen_login(finder, index)) {
		login.end_ns = UNKNOWN;
	} else if (trip->is_cut_short) {
		login.is_counted = false;
		login.is_cut_short = true;
		login.is_inferred = !evidence->was_probed;
	} else {
		login.is_guess = true;
		login.end_ns = trip->start_ns +
			       min64(quickest == NO_ID ? 0 : ssh_stretch_ns(&all[quickest]),
				     ssh_stretch_ns(trip));
	}
	return login;
}

void logins_split_off(struct phases *phases, const struct spans *spans, const struct tree *tree)
{
	AUTO_FREE struct evidence *evidence = xcalloc(phases->stretches.count, sizeof(*evidence));
	AUTO_FREE uint32_t *trips = ids_create(tree->processes.count);
	struct finder finder = { phases, spans, tree, evidence, trips };
	__typeof__(phases->stretches) split = { 0 };

	for (size_t i = 0; i < phases->stretches.count; i++)
		evidence[i].logged_in_ns = UNKNOWN;
	for (process_id id = 0; id < tree->processes.count; id++)
		examine_process(&finder, id);
	vector_for_each(session, &phases->sessions)
		if (trips[session->process] != NO_ID)
			note_login(&evidence[trips[session->process]], session->time_ns, false);
	examine_hosts(&finder);
	for (uint32_t i = 0; i < phases->stretches.count; i++) {
		struct ssh_stretch rest = phases->stretches.items[i], login = login_in(&finder, i);

		if (is_known(login.end_ns)) {
			vector_push(&split, login);
			rest.start_ns = login.end_ns;
			rest.is_inferred = login.is_inferred;
			rest.is_guess = login.is_guess;
		}
		if (!login.is_cut_short)
			vector_push(&split, rest);
	}
	vector_deinit(&phases->stretches);
	phases->stretches = split;
	map_deinit(&finder.master_by_host);
	map_deinit(&finder.quickest_by_host);
}
