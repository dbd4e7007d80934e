/* The proc source: readings of the job's live processes. One that has been idle costs one call. */
#pragma once

#include "capture/sources/proc/blocked.h"
#include "capture/sources/sources.h"

/* Parents come before their children, and a process's threads before the process. */
enum reading_kind {
	READING_PROCESS, /* followed by its argv, once for each program */
	READING_THREAD,	 /* of one that is new or has run; followed by its object's name */
	READING_THREAD_END,
	READING_EVENT,	     /* followed by its text */
	READING_NEW_PROCESS, /* its first reading once more, ahead of those of its threads */
};

struct process_reading {
	int64_t time_ns; /* taken before anything was read */
	pid_t pid;
	struct procfs_stat stat; /* with own CPU to the nanosecond */
	int64_t age_ns;
	int64_t runqueue_ns;
	int64_t peak_rss_bytes;
	bool is_of_daemon;
	bool was_found;	   /* in a daemon, as the job began */
	bool is_idle;	   /* nothing has changed since the last reading */
	bool is_new_image; /* it has exec'd since the last reading */
};

struct thread_reading {
	int64_t time_ns;
	pid_t pid;
	pid_t tid;
	bool has_siblings; /* or has had */
	int64_t age_ns;	   /* of a new one, or else the time since the last scan */
	int64_t cpu_ns;
	int64_t runqueue_ns;
	struct {
		int64_t arrivals;
		int64_t busy_ns;
	} gain; /* since the last scan, or UNKNOWN */
	struct blocked blocked;
	int64_t waited_ns; /* on its object, that this reading stands for */
	char name[16];	   /* empty unless it is news */
};

/* Figures that need no more than a time and a track. */
struct event_reading {
	pid_t pid; /* 0 for the job */
	struct event event;
};

void proc_source_start(struct sources *sources);
/* Queues a reading of each process. It does nothing if the source is off. */
void proc_source_scan(struct sources *sources);
/* The same for the daemons alone, before the job starts. */
void proc_source_scan_daemons(struct sources *sources);
void proc_source_push_event(struct sources *sources, pid_t pid, int64_t time_ns,
			    struct event event);

/* track.c */
void proc_track_begin(struct sources *sources, struct event_queue *gaps);
void proc_track_reading(struct sources *sources, int kind, struct bytes record);
