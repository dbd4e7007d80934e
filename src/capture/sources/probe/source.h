/* The probe source: the messages of the library inside the job, which come by ring or by socket. */
#pragma once

#include "capture/sources/listener.h"
#include "capture/sources/probe/clocks.h"
#include "capture/sources/probe/preload.h"
#include "capture/sources/probe/ring.h"
#include "capture/sources/sources.h"

struct probe_source {
	struct preload preload;
	struct ring *ring; /* any of these three may be NULL */
	struct ring *overflow;
	struct listener *listener;
	struct wire_notice notice;
	struct sender_clocks clocks;
	bool is_perf_wanted; /* by the job */
	bool is_root_hidden;
	bool has_lost_sight; /* of some program, by what has arrived */

	int64_t hidden[WIRE_VISIBILITY_END]; /* programs that ran without the probe, by cause */
	int64_t lost_by_senders;
	int64_t malformed;
	int64_t outsiders; /* messages from processes with no known place in the job */

	int64_t test_count; /* by what has arrived */
	int64_t last_test_number;
	struct map brief_tests; /* a set: they are to be dropped when their turn comes */
	int64_t dropped_tests;
};

/* The test that a process is in. */
struct test_state {
	enum wire_test_phase phase;
	int64_t began_ns; /* as its messages give it */
	int64_t number;
	int64_t read_ns; /* when a message of a test last served as a reading */
};

/* For each process and thread. */
struct probe_state {
	int64_t objects[WIRE_SLOTS]; /* that each slot's last message had, or 0 */
	int64_t recipe;		     /* the hash of the one that it runs a line of, or 0 */
	/* Of make: the child that it reaped last, unless it has started another since. */
	track_id reaped;
	int64_t reaped_recipe;
	struct test_state test;
};

/* The first leaves it with no ring or socket. The second opens those too, and finds the probe. */
struct probe_source *probe_source_create(struct sources *sources);
void probe_source_start(struct sources *sources);

/* Sets up a launch and its environment. Tells whether the probe will be inside the command. */
enum wire_visibility probe_source_prepare(struct sources *sources, struct launch *launch,
					  struct environment *environment);
/* Tells the probes what they need to know of a job that is about to start. */
void probe_source_post_notice(struct sources *sources, const struct job_state *job);

/* Whether the job has begun a program whose children only a scan can find. */
bool probe_source_has_lost_sight(const struct sources *sources);
/* For when the next tick is too late. */
void probe_source_drain_ring(struct sources *sources);

/* A WIRE_FORK is queued twice: for the time when the call began, and then as a message. */
enum probe_record_kind {
	PROBE_MESSAGE,
	PROBE_FORK_BEGIN
};

/* calls.c */
void probe_track_begin(struct sources *sources, struct event_queue *gaps);
/* As the message arrives, while whoever held up its sender may still be found. */
void probe_note_calls(struct sources *sources, const struct wire_message *message, int64_t time_ns,
		      struct bytes text);
/* `thread` is NULL if it cannot be tracked. */
void probe_track_calls(struct sources *sources, const struct tracked *process,
		       const struct tracked *thread, const struct wire_message *message,
		       struct bytes text);
void probe_track_thread(struct tracker *tracker, const struct tracked *process,
			const struct wire_message *message);

/* files.c */
uint32_t probe_changes_since_s(const struct files *files);
void probe_track_unseen(struct sources *sources, struct tracked *process);
void probe_track_file(struct sources *sources, struct tracked *process,
		      const struct wire_file *file, struct bytes path);

/* tests.c */
/* As the message arrives, which for the end of a brief test is before its start is tracked. */
void probe_note_test(struct probe_source *probe, const struct wire_message *message);
/* Returns whether its CPU time is worth storing as a reading. */
bool probe_track_test(struct sources *sources, struct tracked *process,
		      const struct wire_message *message, struct bytes text);

/* track.c */
void probe_track_record(struct sources *sources, int kind, struct bytes record);
