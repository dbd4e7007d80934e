#include "analysis/waits/requests.h"

#include "base/containers/sorted.h"

/* A client that reads a daemon's progress is back this soon. */
#define LONGEST_PAUSE (20 * MILLISECOND)
/* As far as a scan may be out in when a process started or ended. */
#define SCAN_ERROR (20 * MILLISECOND)
#define MOST_IN_SEARCH 1024

static process_id daemon_behind(const struct tree *tree, const struct calls *calls,
				const struct call_record *call)
{
	struct peer_list peers =
		objects_peers_at(&calls->objects, call->object,
				 tree->threads.items[call->thread].process, call->end_ns);

	for (size_t i = 0; i < peers.count; i++)
		if (peers.items[i].process != NO_ID &&
		    process_is_of_daemon(&tree->processes.items[peers.items[i].process]))
			return tree->processes.items[peers.items[i].process].daemon;
	return NO_ID;
}

static bool extend(struct daemon_request *request, const struct daemon_request *next)
{
	if (request->daemon != next->daemon || next->start_ns - request->end_ns > LONGEST_PAUSE ||
	    request->start_ns - next->end_ns > LONGEST_PAUSE)
		return false;
	request->start_ns = min64(request->start_ns, next->start_ns);
	request->end_ns = max64(request->end_ns, next->end_ns);
	return true;
}

static void gather(struct requests *requests, const struct tree *tree, const struct calls *calls)
{
	AUTO(map_deinit) struct map latest_by_client = { 0 };

	spill_for_each(struct call_record, call, &calls->log) {
		if (call->object == NO_ID ||
		    process_is_of_daemon(tree_process_of(tree, call->thread)))
			continue;
		struct daemon_request request = { call->start_ns, call_return_ns(call),
						  .client =
							  tree->threads.items[call->thread].process,
						  .daemon = daemon_behind(tree, calls, call) };
		uint32_t latest = map_get(&latest_by_client, request.client);

		if (request.daemon != NO_ID &&
		    (latest == NO_ID || !extend(&requests->all.items[latest], &request)))
			map_put(&latest_by_client, request.client,
				(uint32_t)vector_push(&requests->all, request));
	}
}

/* Of the requests that span the life of a process, the shortest is most likely to be its cause. */
static process_id choose_client(const struct requests *requests, const struct tree *tree,
				process_id id)
{
	const struct process *process = &tree->processes.items[id];
	int64_t shortest_ns = INT64_MAX;
	process_id client = NO_ID;

	if (!is_known(process->end_ns) || !process->start_ns)
		return NO_ID;
	requests_for_each_in(request, requests, process->start_ns, process->end_ns) {
		int64_t length_ns = request->end_ns - request->start_ns;

		if (request->daemon != process->daemon || request->client > id ||
		    request->start_ns - process->start_ns > SCAN_ERROR ||
		    process->end_ns - request->end_ns > SCAN_ERROR || length_ns >= shortest_ns)
			continue;
		shortest_ns = length_ns;
		client = request->client;
	}
	return client;
}

static bool has_daemon(const struct tree *tree)
{
	vector_for_each(process, &tree->processes)
		if (process_is_of_daemon(process))
			return true;
	return false;
}

static int by_start(const void *left, const void *right)
{
	const struct daemon_request *a = left, *b = right;

	return compare64(a->start_ns, b->start_ns) ?: compare64(a->client, b->client);
}

void requests_init(struct requests *requests, const struct tree *tree, const struct calls *calls)
{
	int64_t horizon_ns = 0;

	*requests = (struct requests){ 0 };
	if (has_daemon(tree))
		gather(requests, tree, calls);
	if (!requests->all.count)
		return;
	vector_sort(&requests->all, by_start);
	vector_for_each(request, &requests->all)
		request->horizon_ns = horizon_ns = max64(horizon_ns, request->end_ns);
	requests->clients = ids_create(tree->processes.count);
	for (process_id id = 0; id < tree->processes.count; id++) {
		const struct process *process = &tree->processes.items[id];

		if (process_is_of_daemon(process) && process->parent != NO_ID)
			requests->clients[id] = requests_share(requests, tree, process->parent)
							? choose_client(requests, tree, id)
							: requests->clients[process->parent];
	}
}

void requests_deinit(struct requests *requests)
{
	vector_deinit(&requests->all);
	free(requests->clients);
}

process_id requests_caller_of(const struct requests *requests, const struct tree *tree,
			      process_id id)
{
	process_id parent = tree->processes.items[id].parent;
	process_id client = requests_client_of(requests, id);

	return client != NO_ID && requests_share(requests, tree, parent) ? client : parent;
}

struct request_cursor requests_seek(const struct requests *requests, int64_t start_ns,
				    int64_t end_ns)
{
	size_t begun =
		sorted_lower_bound(&requests->all, &(struct daemon_request){ end_ns }, by_start);

	return (struct request_cursor){ requests, start_ns, begun,
					begun > MOST_IN_SEARCH ? begun - MOST_IN_SEARCH : 0 };
}

const struct daemon_request *request_cursor_next(struct request_cursor *cursor)
{
	while (cursor->next > cursor->last) {
		const struct daemon_request *request = &cursor->requests->all.items[--cursor->next];

		if (request->horizon_ns <= cursor->start_ns)
			break;
		if (request->end_ns > cursor->start_ns)
			return request;
	}
	return NULL;
}
