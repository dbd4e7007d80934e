/*
 * The event: what every source produces and every analysis consumes.
 *
 * An event is a time, a kind, a track, some numbers and some text. Each kind's numbers are a struct
 * of int64_t that overlays `values`, so code that only moves events needs no knowledge of kinds.
 * Any number may be UNKNOWN. The enum values and field orders here are those of the recording
 * format (docs/internals/recording-format.md): add at the end, and never renumber.
 */
#pragma once

#include "base/core.h"
#include "model/call.h"
#include "model/file_use.h"

/*
 * Threads get tracks of our own, from 1, because the kernel reuses its ids. A process is named by
 * the track of its first thread, which lasts as long as the process does.
 */
typedef uint32_t track_id;
#define TRACK_JOB 0

enum event_kind {
	EVENT_JOB_START = 1, /* text: argv */
	EVENT_JOB_END,
	EVENT_TICK, /* the source was still watching at this time */
	EVENT_GAP,  /* text: a kind and a message, as a list */

	EVENT_PROCESS_START,
	EVENT_EXEC, /* a new generation, whose argv is unknown so far; text: the kernel's name */
	EVENT_ARGV, /* text: the argv of this generation, as a list */
	EVENT_CWD,  /* text: a directory */
	EVENT_PIPE,
	EVENT_USAGE,
	EVENT_BOOTED,	/* its start-up is over */
	EVENT_SILENCED, /* its probe will report nothing more */
	EVENT_EXIT,	/* it began to exit; several sources may say so */
	EVENT_GONE,	/* it no longer exists, and nobody reported reaping it */

	EVENT_THREAD_START,
	EVENT_THREAD_END,
	EVENT_SCHED,
	EVENT_WAIT,	    /* entered a call that waits, or left it (WAIT_UNKNOWN) */
	EVENT_SEEN_WAITING, /* a scan found it in a wait, which lasts until it next gains CPU time
			     */
	EVENT_FORK,	    /* returned from fork, vfork or posix_spawn */
	EVENT_REAP,	    /* reaped a child; on TRACK_JOB if the recorder did */

	EVENT_KILL, /* sent a process a signal */

	/* On the track of the process that said so. The text is a list of attributes. */
	EVENT_SPAN_BEGIN, /* of one that has ended, it opens it again */
	EVENT_SPAN_SET,
	EVENT_SPAN_END,
	EVENT_SPAN_JOIN,  /* from now on the process and its new children belong to a span */
	EVENT_SPAN_LEAVE, /* likewise, but only because the one that it was in has ended */

	EVENT_COUNT, /* text: event, name, cgroup, scope and unit, as a list; the last three may be
			empty */

	/*
	 * Modules, frames, stacks and sampled events are numbered from 1, and each is defined
	 * before its first use. A stack is a frame and the stack of its caller.
	 */
	EVENT_SAMPLED, /* what is sampled; text: its name, which a later one may replace */
	EVENT_MODULE,  /* text: path and build id in hexadecimal, as a list; the id may be empty */
	EVENT_FRAME,   /* text: function and source file, as a list; either may be empty */
	EVENT_STACK,
	EVENT_SAMPLE,

	EVENT_TRACE_PARENT, /* text: the W3C trace context that the job was started in */

	/*
	 * A whole span of an imported trace; text: its attributes. Traces are in no order, so these
	 * come track by track, each before those inside it. The start of such a track has
	 * attributes too.
	 */
	EVENT_SLICE,

	/*
	 * Virtual machines, all on TRACK_JOB. A hypervisor's trace has a file for each CPU, so its
	 * events are in order only within one CPU, and their times are the TSC as it was read.
	 */
	EVENT_VMS_START,
	EVENT_VM_THREAD, /* text: its owner, its name and its monitor, as a list; may be repeated */
	EVENT_VM_CPU,	 /* a physical CPU was being watched; the first and last bound its span */
	EVENT_VM_SWITCH,
	EVENT_VM_READING,
	EVENT_VM_EXIT,
	EVENT_VM_ENTRY,
	EVENT_VM_INTERRUPT,
	EVENT_VM_UNHANDLED, /* the hypervisor has no handler for the last exit */

	/* Of a thread that had been blocked for long; its numbers are a sample's. */
	EVENT_WAIT_STACK,

	EVENT_CGROUP, /* text: the one that a sampled process is in */
	/* Where several recordings are read as one, each starts and ends so; text: its name. */
	EVENT_WINDOW,

	/* The last EVENT_EXEC began no program: it failed, or only named a fork found by a scan. */
	EVENT_NO_EXEC,

	/*
	 * Objects are numbered from 1, on TRACK_JOB, and each is defined before its first use. The
	 * text is its path or address. That may come only with a later definition.
	 */
	EVENT_OBJECT,
	/* On a waiter's track. All of one time are one list. The text names an outsider. */
	EVENT_PEER,
	EVENT_CALLS,	    /* the last of these calls returned just now */
	EVENT_THREAD_USAGE, /* of a thread that has siblings, and whose switches are unknown */

	EVENT_RESOURCES, /* of a process; text: the library that runs its pool of threads, if any */
	EVENT_IO,	 /* of a process */
	/* These are on TRACK_JOB. A cgroup's limit is reported once it has been reached. */
	EVENT_MACHINE,
	EVENT_CPU_QUOTA,    /* text: the cgroup's name */
	EVENT_MEMORY_LIMIT, /* likewise */

	/*
	 * Files and folders that the job changed are numbered from 1, on TRACK_JOB, and each is
	 * defined before its first use. The text is its absolute path. That may come only with a
	 * later definition, or never, and a rename brings another.
	 */
	EVENT_FILE,
	EVENT_FILE_USE, /* on a process's track */
	/* The process runs a later line of the same recipe as an earlier child of its parent. */
	EVENT_RECIPE_LINE,

	/*
	 * The worker of a task entered an SSH phase; text: attributes. With no span, it is an ssh
	 * that has logged in, and opens its session.
	 */
	EVENT_SSH_PHASE,
	/*
	 * What was recorded of one command on another host; text: the host, a NUL, its records.
	 * Once those are joined to the job, it is bare, on the track of each process that outlived
	 * it.
	 */
	EVENT_REMOTE_COMMAND,

	/* On TRACK_JOB: a file of results that the job wrote, and then each of its tests. */
	EVENT_TEST_REPORT,
	EVENT_TEST_RESULT, /* text: the attributes of its span */

	/* Of an imported trace, after all its slices: one track let this one go on. */
	EVENT_FLOW,

	EVENT_KIND_END
};

enum capture_source {
	CAPTURE_PROBE = 1 << 0,
	CAPTURE_PROC = 1 << 1,
	CAPTURE_PERF = 1 << 2,
	CAPTURE_BPF = 1 << 3,
	CAPTURE_PTRACE = 1 << 4,
};
#define CAPTURE_SOURCE_COUNT 5
/* Among the sources of a job's start, it says that commands on other hosts were recorded too. */
#define CAPTURE_REMOTE (1 << 8)

enum sched_state {
	SCHED_RUNNING,
	SCHED_RUNNABLE,
	SCHED_BLOCKED,
	SCHED_UNTRACKED, /* no more switches will be reported */
	SCHED_ENDED,	 /* the same, because the process's life ended just now */
};

enum wait_reason {
	WAIT_UNKNOWN,
	WAIT_CHILD,
	WAIT_SPAWN, /* in vfork or posix_spawn, until the child execs */
	WAIT_TIMER,
	WAIT_PIPE_READ,
	WAIT_PIPE_WRITE,
	WAIT_POLL,
	WAIT_LOCK,
	WAIT_SIGNAL,
	WAIT_DISK,
	WAIT_SOCKET,
	WAIT_TERMINAL,
	WAIT_STOPPED,
	WAIT_OUTSIDER, /* a process that is no part of the job */
	WAIT_KERNEL,   /* one of its own locks or threads */
	WAIT_REASON_END
};

enum fork_call {
	FORK_CALL_FORK,
	FORK_CALL_VFORK,
	FORK_CALL_POSIX_SPAWN,
};

/* Who vouches for an argv. Only ARGV_PROBE shows that the probe is inside the process. */
enum argv_origin {
	ARGV_PROBE,
	ARGV_CALLER, /* given to exec */
	ARGV_PROC,   /* read from /proc, where a program may have rewritten it */
	ARGV_KERNEL, /* read as the exec ended */
};

/* What the kernel accounts both for a process and for the children that it reaped. */
struct usage {
	int64_t cpu_ns;
	int64_t minor_faults;
	int64_t major_faults;
};
#define USAGE_UNKNOWN ((struct usage){ UNKNOWN, UNKNOWN, UNKNOWN })

static inline int64_t usage_faults(struct usage usage)
{
	return add_known(usage.minor_faults, usage.major_faults);
}

/* Counts are from the start of the process, and leave out its children. */
struct resource_figures {
	int64_t system_ns;
	int64_t voluntary_switches;
	int64_t involuntary_switches;
	int64_t rss_bytes;
	int64_t swap_bytes;
	int64_t thread_count;
	int64_t allowed_cpus;
	int64_t priority; /* its nice level plus NORMAL_PRIORITY */
};
#define NORMAL_PRIORITY 20

/* Likewise. These are the calls of the read and write families, on any kind of descriptor. */
struct io_figures {
	int64_t read_count;
	int64_t write_count;
	int64_t read_bytes;
	int64_t written_bytes;
	int64_t disk_read_bytes;
	int64_t disk_written_bytes;
};

/* Counts are from the start of the job. */
struct machine_figures {
	int64_t online_cpus;
	int64_t allowed_cpus;	 /* for the recorder, and so for the job as it began */
	int64_t busy_ns;	 /* of the allowed CPUs, without the recorder's own time */
	int64_t stolen_ns;	 /* the part of that which a hypervisor took */
	int64_t idle_ns;	 /* of all the online ones */
	int64_t available_bytes; /* of memory, as the job began */
	int64_t swapped_in_bytes;
	int64_t memory_stall_ns; /* for which some thread was held up by a lack of memory */
	int64_t sees_cgroups;
};

/* In this and the next, counts are from when the job was first seen in the cgroup. */
struct quota_figures {
	int64_t number;
	int64_t quota_ns; /* of CPU in each period */
	int64_t period_ns;
	int64_t throttled_count; /* of periods */
	int64_t throttled_ns;	 /* summed over the CPUs */
};

struct memory_limit_figures {
	int64_t number;
	int64_t limit_bytes;
	int64_t hit_count;
	int64_t oom_kill_count;
	int64_t refaulted_bytes; /* that were evicted, and then needed again */
	int64_t stall_ns;
};

enum count_state {
	COUNT_COUNTED,
	COUNT_NOT_COUNTED,
	COUNT_NOT_SUPPORTED,
	COUNT_NOT_PERMITTED,
	COUNT_STATE_END
};

enum count_flag {
	COUNT_PARTIAL = 1 << 0,
	COUNT_USER_ONLY = 1 << 1,
	COUNT_FROM_ACCOUNTS = 1 << 2,
};

/* As in struct longpole_count. */
struct count_figures {
	int64_t state;
	int64_t flags;
	int64_t value;
	int64_t decimals;
	int64_t end_ns;
	int64_t duration_ns;
	int64_t running_ns;
	int64_t running_millionths;
	int64_t variance_millionths;
	int64_t cpus;
};

enum frame_kind {
	FRAME_THREAD, /* the root of every stack: its function is the thread's name */
	FRAME_NATIVE,
	FRAME_KERNEL,
	FRAME_JIT,
#define RUNTIME(constant, ...) FRAME_##constant,
#include "model/runtimes.def"
#undef RUNTIME
	FRAME_KIND_END
};

enum slice_flag {
	SLICE_UNFINISHED = 1 << 0,
	SLICE_ASYNC = 1 << 1,
	SLICE_TASK = 1 << 2,	/* one of Ansible's, on the host of its track */
	SLICE_SUMMARY = 1 << 3, /* it repeats what other slices say */
	SLICE_ON_PATH = 1 << 4, /* its producer says that it is on the critical path */
	SLICE_STEP = 1 << 5,	/* a command of a build, whose track only keeps it apart */
	SLICE_UNKEPT = 1 << 6,	/* it counts for its role alone, and has no depth or label */
};

/* What a compiler was doing in a slice. */
enum slice_role {
	ROLE_NONE,
	ROLE_UNIT,
	ROLE_FRONT_END,
	ROLE_BACK_END,
	ROLE_HEADER,
	ROLE_TEMPLATE,
	ROLE_FUNCTION,
};

enum vm_role {
	VM_ROLE_VCPU,
	VM_ROLE_EMULATOR,
	VM_ROLE_IO,
	VM_ROLE_UNKNOWN,
	VM_ROLE_HYPERVISOR, /* this and the next belong to no guest */
	VM_ROLE_IDLE,
	VM_ROLE_END
};

#define EVENT_MAX_VALUES 10

struct event {
	int64_t time; /* by the source's clock, from its origin */
	enum event_kind kind;
	track_id track;
	struct bytes text; /* borrowed until the source's next read */
	union {
		int64_t values[EVENT_MAX_VALUES];
		struct {
			int64_t unix_ns;
			int64_t monotonic_ns;
			int64_t cores;
			int64_t sources; /* a set of enum capture_source */
			int64_t parent_fault_ns;
			int64_t child_fault_ns;
			int64_t only_samples; /* it is no job, but whatever was found running */
			int64_t only_slices;  /* it is an imported trace */
			int64_t page_bytes;
			int64_t file_sources; /* those that report the uses of files */
		} job_start;
		struct {
			int64_t status; /* as wait() gives it */
			int64_t recorder_cpu_ns;
			int64_t recorder_peak_rss_bytes;
		} job_end;
		struct {
			int64_t count; /* added to earlier gaps of the same kind */
		} gap;
		struct {
			int64_t creator; /* a thread's track */
			int64_t kernel_id;
			int64_t age_ns;		 /* how long it had lived when first seen */
			int64_t seen_from_birth; /* if so, no EVENT_EXEC means no exec */
			int64_t is_remote;	 /* the text names its host */
			int64_t is_command;	 /* its creator is the ssh that ran it there */
			int64_t is_daemon;	 /* --also joined it to the job */
		} start;			 /* of a process or a thread */
		struct {
			int64_t origin; /* enum argv_origin */
		} argv;
		struct {
			int64_t inode;
			int64_t writes; /* 1 for the writing end */
		} pipe;
		struct {
			struct usage own;
			int64_t runqueue_ns;
			struct usage children;
			int64_t peak_rss_bytes;
			int64_t is_final; /* taken by the process as it exits */
		} usage;		  /* all counted from the start of the process */
		struct {
			int64_t faults;
			int64_t is_first_fork; /* else the job chose this point */
		} booted;
		struct {
			int64_t status;
			int64_t ender;	/* the track of a thread that ended all its others */
			int64_t age_ns; /* how long ago it did */
		} exit;
		struct {
			int64_t state; /* enum sched_state */
			int64_t cpu;
			int64_t reason; /* enum wait_reason, of a wait that begins or ends here */
			/* Of one that ends. The text names a waker from outside the job. */
			int64_t queued_ns; /* since the wake-up */
			int64_t waker;	   /* a thread's track; TRACK_JOB if none was the cause */
		} sched;
		struct {
			int64_t reason;	   /* enum wait_reason */
			int64_t length_ns; /* that a sleep or a timeout asked for */
			/* The rest is for one that a scan found. */
			int64_t call; /* enum call */
			int64_t object;
			int64_t age_ns;	     /* it began at most this long ago */
			int64_t is_deadline; /* the length counts from now, and not from its start
					      */
			/* Since the last scan, if nothing else counts the thread's waits. */
			int64_t arrivals; /* on a core */
			int64_t busy_ns;  /* on one, or queued for one */
		} wait;
		struct {
			int64_t number;
			int64_t kind; /* enum object_kind */
			int64_t writes;
			int64_t inode;
			int64_t size_bytes;
			int64_t is_withheld; /* its name is private */
		} object;
		struct {
			int64_t object;
			/* It holds the lock, or the far end. TRACK_JOB is for one outside the job.
			 */
			int64_t track;
			int64_t can_be_joined; /* it is an outsider that --also takes */
			int64_t pid;	       /* of such a one, if no name would do */
		} peer;
		struct {
			int64_t call;	 /* enum call */
			int64_t outcome; /* enum call_outcome */
			int64_t object;
			int64_t count;
			int64_t total_ns;
			int64_t age_ns; /* since the first began */
			int64_t bytes;
			int64_t cpu_ns; /* of the thread so far */
			/* Of a single call: the thread that ended it, and how long ago. */
			int64_t waker;
			int64_t wake_age_ns;
		} calls;
		struct {
			int64_t cpu_ns; /* these are counted from its birth */
			int64_t runqueue_ns;
		} thread_usage;
		struct {
			int64_t call; /* enum fork_call */
			int64_t latency_ns;
			int64_t cpu_ns; /* that the caller's process used meanwhile */
		} fork;
		struct {
			int64_t number;
			int64_t is_withheld; /* its name is private */
		} file;
		struct {
			int64_t use; /* enum file_use */
			int64_t file;
		} file_use;
		struct {
			int64_t previous; /* the track of the line before */
		} recipe_line;
		struct {
			int64_t child; /* a track */
			int64_t status;
			struct usage total;    /* with the children that it reaped */
			int64_t max_rss_bytes; /* may be its parent's or a child's */
		} reap;
		struct {
			int64_t target; /* a track */
			int64_t signal; /* UNKNOWN for any of those that ask a process to end */
		} kill;
		struct {
			int64_t number; /* from 1 */
			int64_t age_ns; /* how long ago it really began or ended */
			int64_t parent;
		} span;
		struct {
			int64_t span;
			int64_t cpu_ns; /* that the process had used before */
		} membership;
		struct {
			int64_t span;
			int64_t age_ns;
			int64_t phase;	  /* enum ssh_phase */
			int64_t activity; /* enum ssh_activity */
			int64_t flags;	  /* a set of enum ssh_flag */
			int64_t link;	  /* names the connection that a login has just given */
		} ssh_phase;
		struct {
			int64_t span;
			int64_t age_ns;	 /* since the local call ended */
			int64_t call_ns; /* its length */
		} remote_command;	 /* on the track of the process that made the call */
		struct {
			int64_t writer; /* a track */
			int64_t opened_ns;
			int64_t written_ns;
		} test_report;
		struct {
			int64_t duration_ns;
			int64_t suite; /* the same for neighbours that ran together */
			int64_t suite_duration_ns;
			int64_t suite_start_ns; /* it began from then, up to the next */
			int64_t suite_latest_start_ns;
		} test_result;
		struct resource_figures resources;
		struct io_figures io;
		struct machine_figures machine;
		struct quota_figures quota;
		struct memory_limit_figures memory_limit;
		struct count_figures count;
		struct {
			int64_t number;
			int64_t interval_ns; /* the CPU time that one sample stands for */
			int64_t is_clock;    /* periods are nanoseconds */
			int64_t is_user_only;
			int64_t is_by_cpu; /* the period runs on from one thread to the next */
		} sampled;
		struct {
			int64_t number;
		} module;
		struct {
			int64_t number;
			int64_t kind; /* enum frame_kind */
			int64_t module;
			int64_t line;
			/* For one with no name. In a file it is as linked, or else an offset. */
			int64_t address;
			int64_t is_offset;
			/* As linked, if debug information may yet tell its line. */
			int64_t pc;
			int64_t is_inlined;	/* into its caller */
			int64_t is_provisional; /* a later definition may name it */
		} frame;
		struct {
			int64_t number;
			int64_t caller; /* a stack, or 0 */
			int64_t frame;
		} stack;
		struct {
			int64_t sampled;
			int64_t stack;
			int64_t period;
			int64_t is_complete; /* its stack reached the root */
			int64_t age_ns;	     /* how long ago it was really taken */
		} sample;
		struct {
			int64_t start_ns;
			int64_t end_ns;
			int64_t depth;
			int64_t flags; /* a set of enum slice_flag */
			int64_t label; /* numbers its text and kind, from 0 by first use */
			int64_t role;  /* enum slice_role */
		} slice;
		struct {
			int64_t sender; /* a track */
			int64_t sent_ns;
			int64_t received_ns;
			int64_t is_for_next; /* slice to begin, and not for the one that is open */
		} flow;
		struct {
			int64_t is_polled; /* there are readings, and no switches */
		} vms_start;
		struct {
			int64_t number; /* from 1 */
			int64_t role;	/* enum vm_role */
			int64_t vcpu;
			int64_t pid;
			int64_t tid;
		} vm_thread;
		struct {
			int64_t cpu;
			int64_t records; /* so far */
			int64_t idle_ns; /* since the host booted */
		} vm_cpu;
		struct {
			int64_t cpu;
			int64_t from; /* each is a thread's number, or 0 if it is not watched */
			int64_t to;
			int64_t was_running; /* `to` had been running from the start */
		} vm_switch;
		struct {
			int64_t cpu; /* that it last ran on, or is queued for */
			int64_t thread;
			int64_t run_ns; /* these two are counted from its birth */
			int64_t wait_ns;
			int64_t is_runnable;
		} vm_reading;
		struct {
			int64_t cpu;
			int64_t reason; /* as VMX numbers them */
			/* If these are known, it stands for its interrupt and its entry too. */
			int64_t vector;
			int64_t length;
		} vm_exit; /* the kinds after it have the CPU, and an interrupt has the vector */
		struct {
			int64_t is_end;
			int64_t is_complete; /* this and the next are given at the end */
			int64_t was_sampled;
		} window;
	};
};

/* An event whose numbers are all UNKNOWN. */
static inline struct event event_of(enum event_kind kind, int64_t time, track_id track)
{
	return (struct event){ time, kind, track,
			       .values = { [0 ... EVENT_MAX_VALUES - 1] = UNKNOWN } };
}

/* The name of the source with the bit 1 << `index`. */
const char *capture_source_name(int index);
/* NULL for WAIT_UNKNOWN. */
const char *wait_reason_name(enum wait_reason reason);
/* These are NULL for what is unknown too. */
const char *call_name(enum call call);
const char *call_outcome_name(enum call_outcome outcome);
const char *object_kind_name(enum object_kind kind);

/* Why a thread was blocked in a call. */
enum wait_reason call_reason(enum call call, enum call_outcome outcome, enum object_kind kind,
			     bool writes);
bool signal_asks_to_end(int64_t signal);
