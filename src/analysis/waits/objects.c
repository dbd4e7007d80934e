#include "analysis/waits/objects.h"

#include "base/containers/sorted.h"

#include <inttypes.h>

void objects_deinit(struct objects *objects)
{
	vector_deinit(&objects->all);
	vector_deinit(&objects->peers);
	id_map_deinit(&objects->numbers);
}

const struct object *objects_get(const struct objects *objects, object_id id)
{
	static const struct object unknown = { .name = NO_ID,
					       .inode = UNKNOWN,
					       .size_bytes = UNKNOWN };

	return id == NO_ID ? &unknown : &objects->all.items[id];
}

static void define(struct objects *objects, struct strings *strings, const struct event *event)
{
	if ((uint64_t)event->object.kind >= OBJECT_KIND_END)
		return;
	if (id_map_add(&objects->numbers, event->object.number))
		vector_push(&objects->all, *objects_get(objects, NO_ID));
	object_id id = id_map_find(&objects->numbers, event->object.number);

	if (id == NO_ID)
		return;
	struct object *object = &objects->all.items[id];

	object->kind = (enum object_kind)event->object.kind;
	object->writes = event->object.writes == 1;
	object->is_withheld = event->object.is_withheld == 1;
	object->inode = event->object.inode;
	object->size_bytes = max64(object->size_bytes, event->object.size_bytes);
	if (object->is_withheld) {
		AUTO_FREE char *number = xasprintf("#%" PRId64, event->object.number);

		object->name = strings_intern(strings, bytes_of(number));
	} else if (event->text.size) {
		object->name = strings_intern(strings, event->text);
	}
}

static void add_peer(struct objects *objects, struct tree *tree, const struct event *event,
		     thread_id waiter)
{
	thread_id thread = tree_thread_of(tree, event->peer.track);
	struct peer peer = {
		.time_ns = event->time,
		.object = id_map_find(&objects->numbers, event->peer.object),
		.waiter = tree->threads.items[waiter].process,
		.process = thread == NO_ID ? NO_ID : tree->threads.items[thread].process,
		.outsider = strings_intern_unless_empty(tree->strings, event->text),
		.pid = (int32_t)clamp64(event->peer.pid, 0, INT32_MAX),
		.can_be_joined = event->peer.can_be_joined == 1,
	};

	if (peer.object != NO_ID && (thread != NO_ID || event->peer.track == TRACK_JOB))
		vector_push(&objects->peers, peer);
}

void objects_add(struct objects *objects, struct tree *tree, const struct event *event,
		 thread_id thread)
{
	if (event->kind == EVENT_OBJECT)
		define(objects, tree->strings, event);
	else if (event->kind == EVENT_PEER && thread != NO_ID)
		add_peer(objects, tree, event, thread);
}

static int by_waiter_and_time(const void *left, const void *right)
{
	const struct peer *a = left, *b = right;

	return compare64(a->object, b->object) ?: compare64(a->waiter, b->waiter) ?:
						  compare64(a->time_ns, b->time_ns);
}

static int by_all(const void *left, const void *right)
{
	const struct peer *a = left, *b = right;

	return by_waiter_and_time(a, b) ?: compare64(a->process, b->process) ?:
					   compare64(a->outsider, b->outsider);
}

void objects_finish(struct objects *objects)
{
	vector_sort(&objects->peers, by_all);
}

static int likeness(const struct objects *objects, size_t index, const struct peer *key)
{
	if (index >= objects->peers.count || objects->peers.items[index].object != key->object)
		return 0;
	return objects->peers.items[index].waiter == key->waiter ? 2 : 1;
}

struct peer_list objects_peers_at(const struct objects *objects, object_id object,
				  process_id waiter, int64_t time_ns)
{
	struct peer key = { time_ns, object, waiter };
	size_t after = sorted_upper_bound(&objects->peers, &key, by_waiter_and_time);
	size_t nearest = likeness(objects, after - 1, &key) >= likeness(objects, after, &key)
				 ? after - 1
				 : after;

	if (!likeness(objects, nearest, &key))
		return (struct peer_list){ 0 };
	key = objects->peers.items[nearest];
	size_t end = sorted_upper_bound(&objects->peers, &key, by_waiter_and_time);

	key.time_ns--;
	size_t first = sorted_upper_bound(&objects->peers, &key, by_waiter_and_time);

	return (struct peer_list){ objects->peers.items + first, end - first };
}
