/* The path waited for the network: for names, for connections, and for replies. */
#include "analysis/findings/waits/servers.h"
#include "base/text.h"

#define NETWORK (REASON(SOCKET) | REASON(OUTSIDER))
#define LEAST_REQUESTS 10
#define LEAST_QUICK_REQUESTS 100
/* A reply that takes longer is mostly the server's work, or the distance to it. */
#define LONGEST_QUICK_REPLY (2 * MILLISECOND)
/* A distant server may take this long to reach. */
#define LONGEST_ROUND_TRIP (100 * MILLISECOND)
/* Calls this large are of a stream. */
#define LEAST_BULK (8 * KIB)
/* Linux delays an ACK for 40 ms, rounded up to a tick. */
#define SHORTEST_DELAYED_ACK (38 * MILLISECOND)
#define LONGEST_DELAYED_ACK (48500 * MICROSECOND)

static bool is_socket(enum object_kind kind)
{
	return kind == OBJECT_TCP || kind == OBJECT_UNIX || kind == OBJECT_UDP;
}

static bool is_lookup(const struct report *report, struct wait *wait)
{
	const struct object *object = wait_object(report, wait);

	return wait->call == CALL_LOOKUP ||
	       (object->kind == OBJECT_UDP && object->name != NO_ID &&
		text_ends_with(strings_get(&report->strings, object->name), ":53"));
}

static int64_t explain_lookups(const struct cause *cause, struct buffer *message)
{
	buffer_printf(message, "%s waited %s for name lookups (DNS)", cause->who, cause->time);
	if (cause->what)
		buffer_printf(message, " %s %s", cause->main.call == CALL_LOOKUP ? "of" : "from",
			      cause->what);
	cause_append_lengths(cause, "lookups", message);
	buffer_printf(message, ". %s, or put it in /etc/hosts.",
		      plural(cause->count, "Check the resolver, use the address",
			     "Look each name up once and keep the address"));
	return cause->count > 1 ? cause->wall_ns - cause->each_ns : cause->wall_ns;
}

WAIT_FINDER(name_lookup, { FROM_CALLS, NETWORK, .knows = is_lookup, .explain = explain_lookups })

static bool is_connect(const struct report *report, struct wait *wait)
{
	return wait->call == CALL_CONNECT;
}

static int64_t explain_connects(const struct cause *cause, struct buffer *message)
{
	buffer_printf(message, "%s waited %s to connect to %s", cause->who, cause->time,
		      cause->what ?: "a server");
	cause_append_lengths(cause, "connects", message);
	if (cause->count >= LEAST_REQUESTS) {
		buffer_append_string(message, ". Keep one connection open, and reuse it.");
		return cause->wall_ns - cause->each_ns;
	}
	/* Linux sends a SYN again after 1 s. */
	if (cause->main.count == 1 && llabs(cause->main.waited_ns - SECOND) <= 2 * AT_ONCE &&
	    !cause->main.has_timed_out) {
		buffer_append_string(message,
				     ". After 1 s a SYN is sent again, so the first was likely "
				     "dropped: raise the server's backlog in `listen`, or have it "
				     "accept sooner.");
		return cause->wall_ns;
	}
	buffer_append_string(message, ". Check that the address can be reached, and that the "
				      "server's backlog of connections is not full.");
	return cause->wall_ns;
}

static bool is_for_reply(const struct report *report, struct wait *wait)
{
	const struct object *object = wait_object(report, wait);

	/* A pair of Unix sockets may be no more than a pipe. */
	if (object->kind == OBJECT_UNIX && object->name == NO_ID &&
	    !wait_is_for_outsider(report, wait))
		return false;
	return is_socket(object->kind) && !object->writes && !wait->has_timed_out &&
	       wait->call != CALL_WRITE && wait->call != CALL_CONNECT && wait->call != CALL_ACCEPT;
}

static bool is_bulk(const struct cause *cause)
{
	struct call_sum reads = cause_sum_calls(cause, cause->program.command, CALL_READ);

	return reads.count && reads.bytes / reads.count >= LEAST_BULK;
}

static struct program far_program(const struct cause *cause)
{
	return programs_at(cause->report->tree, cause->main.waker, cause->main.end_ns - 1);
}

/* "`postgres` (127.0.0.1:5432)", whether it is in the job or not. The caller frees it. */
static char *describe_server(const struct cause *cause)
{
	if (cause->main.waker == NO_ID)
		return xstrdup(cause->what ?: "a server");
	AUTO_FREE char *name = finding_quote(cause->report, far_program(cause).label);

	return cause->what ? xasprintf("%s (%s)", name, cause->what) : xstrdup(name);
}

static void append_replies(const struct cause *cause, const char *nouns, struct buffer *message)
{
	AUTO_FREE char *server = describe_server(cause);

	buffer_printf(message, "%s waited %s for %s from %s%s", cause->who, cause->time,
		      plural(cause->count, "a reply", "replies"), server,
		      cause->main.waker == NO_ID &&
				      wait_is_for_outsider(cause->report, &cause->main)
			      ? ", outside the job"
			      : "");
	cause_append_lengths(cause, nouns, message);
}

/* In a conversation within the job each side waits for the other, but only one can batch. */
static bool is_server(const struct cause *cause)
{
	const struct tree *tree = cause->report->tree;
	struct program far = far_program(cause);

	if (cause_sum_calls(cause, cause->program.command, CALL_CONNECT).count)
		return false;
	return cause_sum_calls(cause, cause->program.command, CALL_ACCEPT).count ||
	       (far.process != NO_ID &&
		(cause_sum_calls(cause, far.command, CALL_CONNECT).count ||
		 tree->processes.items[cause->program.process].parent == far.process));
}

static bool took_a_delayed_ack(const struct report *report, struct wait *wait)
{
	int64_t each_ns = wait->waited_ns / max64(wait->count, 1);

	return is_for_reply(report, wait) && wait_object(report, wait)->kind == OBJECT_TCP &&
	       !wait->is_scanned && each_ns >= SHORTEST_DELAYED_ACK &&
	       each_ns <= LONGEST_DELAYED_ACK;
}

static int64_t explain_delayed_acks(const struct cause *cause, struct buffer *message)
{
	struct meanwhile meanwhile = cause_meanwhile(cause);
	int64_t span_ns = cause_last_wait(cause)->end_ns - cause->waits.items->start_ns;

	/* Among many replies of all lengths, some are this long by chance. */
	if (cause->count < 4 || cause->wall_ns < span_ns / 3 || is_server(cause) ||
	    meanwhile.busy_ns + meanwhile.asleep_ns > cause->wall_ns / 2)
		return 0;
	append_replies(cause, "round trips", message);
	buffer_append_string(message,
			     ". That length is likely Nagle's algorithm waiting for a delayed ACK. "
			     "Send each message in one write, or set TCP_NODELAY at both ends.");
	return cause->wall_ns;
}

WAIT_FINDER(delayed_ack,
	    { FROM_CALLS, NETWORK, .knows = took_a_delayed_ack, .explain = explain_delayed_acks })

/* On one machine such calls hardly block: their time goes to the kernel, and to switching. */
static bool is_quick_exchange(const struct report *report, struct wait *wait)
{
	enum object_kind kind = wait_object(report, wait)->kind;

	return wait->waited_ns / max64(wait->count, 1) <= LONGEST_QUICK_REPLY &&
	       !wait->has_timed_out && wait->call != CALL_ACCEPT &&
	       (is_socket(kind) || kind == OBJECT_PIPE || kind == OBJECT_FIFO);
}

/* Only a process on this machine has a name. */
static bool is_nearby(const struct cause *cause)
{
	return cause->main.peer != NO_ID || cause->main.waker != NO_ID;
}

/* Whether the time is in what some requests ask of the server, and not in their number. */
static bool are_replies_slow(const struct cause *cause)
{
	const struct server *server = server_of(cause);

	if (cause->typical_ns > max64(scale64(cause->each_ns, 8, 1), AT_ONCE))
		return true;
	return server &&
	       cause->typical_ns > server->usual_ns + (is_nearby(cause) ? 0 : LONGEST_ROUND_TRIP);
}

static int64_t explain_new_connections(const struct cause *cause, struct buffer *message)
{
	int64_t connects = cause_sum_calls(cause, cause->program.command, CALL_CONNECT).count;

	/* Setting up a session takes a few round trips of its own. */
	if (connects < LEAST_REQUESTS || connects < cause->count / 6 ||
	    connects < 2 * cause->process_count || !is_socket(cause->object->kind))
		return 0;
	/* On one machine a connection costs next to nothing, unless it has such a handshake. */
	if (cause->count < 2 * connects &&
	    (are_replies_slow(cause) || (is_nearby(cause) && cause->each_ns > LONGEST_QUICK_REPLY)))
		return 0;
	append_replies(cause, "round trips", message);
	buffer_printf(message,
		      ". It made %s connections, a new one for each request or so. Keep one open "
		      "and reuse it, and batch the requests or send them side by side.",
		      format_count(connects).text);
	return cause->wall_ns;
}

WAIT_FINDER(connections,
	    { FROM_CALLS, NETWORK, .knows = is_quick_exchange, .explain = explain_new_connections },
	    { FROM_PATH, NETWORK, .knows = is_for_reply, .explain = explain_new_connections },
	    { FROM_CALLS, NETWORK, .knows = is_connect, .explain = explain_connects })

/* How many of its kind were under way at a time, on the path or beside it. */
static int64_t count_at_once(const struct cause *cause)
{
	const struct calls *calls = &cause->report->of_job->calls;
	int64_t total_ns = 0;

	vector_for_each(total, &calls->totals)
		if (total->command == cause->program.command && total->call == cause->main.call &&
		    cause->object->name != NO_ID &&
		    objects_get(&calls->objects, total->object)->name == cause->object->name)
			total_ns = add_known(total_ns, total->total_ns);
	return add_known(total_ns, cause->waited_ns / 4) / max64(cause->waited_ns, 1);
}

static void append_overlap(const struct cause *cause, struct buffer *message)
{
	const struct runner *runner = cause_runner(cause);
	int64_t at_once = runner ? 1 : count_at_once(cause);

	if (at_once > 1)
		buffer_printf(message, "About %s were under way at a time: try more workers.",
			      format_count(at_once).text);
	else
		buffer_printf(
			message,
			"They came one after another: if they do not depend on each other, %s.",
			runner ? runner->side_by_side : "send the requests side by side");
}

static int64_t explain_round_trips(const struct cause *cause, struct buffer *message)
{
	if (cause->count < LEAST_REQUESTS || is_bulk(cause) || are_replies_slow(cause))
		return 0;
	append_replies(cause, "round trips", message);
	if (cause->each_ns <= LONGEST_QUICK_REPLY) {
		buffer_append_string(message, ". Batch the requests, or send many before reading "
					      "the replies.");
		return cause->wall_ns / 4 * 3;
	}
	buffer_append_string(message, ". ");
	if (server_of(cause)) {
		buffer_append_string(message, "Batch the requests, on one connection and in one "
					      "transaction.");
		return cause->wall_ns;
	}
	append_overlap(cause, message);
	buffer_append_string(message, is_nearby(cause)
					      ? " Or else make that server answer each sooner."
					      : " Or else batch them into fewer requests.");
	return cause->wall_ns;
}

/* A stage of a pipeline also reads and writes, but a coprocess is at the far end of both. */
static bool talks_to_one_process(const struct cause *cause)
{
	int64_t reads = 0, writes = 0;

	vector_for_each(wait, &cause->waits)
		if (wait->waker != NO_ID && wait->waker == cause->main.waker)
			*(wait->call == CALL_WRITE ? &writes : &reads) += wait->count;
	return reads && writes;
}

static int64_t explain_exchanges(const struct cause *cause, struct buffer *message)
{
	struct call_sum writes = cause_sum_calls(cause, cause->program.command, CALL_WRITE);
	struct call_sum reads = cause_sum_calls(cause, cause->program.command, CALL_READ);

	/* A stream has large writes, or few replies. */
	if (!cause->is_exchange || cause->count < LEAST_QUICK_REQUESTS || is_server(cause) ||
	    writes.bytes / max64(writes.count, 1) >= LEAST_BULK || reads.count < writes.count / 8 ||
	    (!is_socket(cause->object->kind) && !talks_to_one_process(cause)))
		return 0;
	return explain_round_trips(cause, message);
}

WAIT_FINDER(round_trips,
	    { FROM_CALLS, NETWORK, .knows = is_quick_exchange, .explain = explain_exchanges },
	    { FROM_CALLS, REASON(PIPE_READ) | REASON(PIPE_WRITE), .knows = is_quick_exchange,
	      .explain = explain_exchanges },
	    { FROM_PATH, NETWORK, .knows = is_for_reply, .explain = explain_round_trips })

static int64_t explain_slow_reply(const struct cause *cause, struct buffer *message)
{
	if (cause->count >= LEAST_REQUESTS && is_bulk(cause)) {
		buffer_printf(
			message,
			"%s waited %s for data from %s, of which it read %s. Fetch less, or keep "
			"a copy nearer.",
			cause->who, cause->time, cause->what ?: "a server",
			format_size(cause_sum_calls(cause, cause->program.command, CALL_READ).bytes)
				.text);
		return cause->wall_ns;
	}
	append_replies(cause, "waits", message);
	const struct server *server = server_of(cause);

	buffer_printf(message, ". The time went in that server%s. ",
		      is_nearby(cause) ? "" : ", or on the way to it");
	if (server) {
		buffer_append_string(message, server->remedy);
	} else if (cause->typical_ns > cause->wall_ns / 2 ||
		   cause->typical_ns > scale64(cause->each_ns, 8, 1)) {
		buffer_append_string(message, "Profile it, or keep its answer for the next run.");
	} else {
		append_overlap(cause, message);
		buffer_append_string(message, " Or else profile the server.");
	}
	return cause->wall_ns;
}

WAIT_FINDER(slow_reply,
	    { FROM_PATH, NETWORK, .knows = is_for_reply, .explain = explain_slow_reply })
