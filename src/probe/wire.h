/*
 * The channel from a job to its recorder. Both sides include this file.
 *
 * A message travels one of two ways, and neither ever blocks its sender:
 *
 *  - The ring is System V shared memory. It needs no descriptor and no file system, so it works
 *    after closefrom() and chroot(), and sending needs no system call and wakes nobody. Only the
 *    recorder's own user can attach it. It is small, as it counts against each process's limits.
 *    What does not fit goes to a large overflow ring, which is attached only for that moment.
 *  - The socket is an abstract Unix stream socket, for everyone else. The kernel says who
 *    connected, and its name follows from the recorder's pid, so that a process whose environment
 *    was cleared finds it by trying its ancestors.
 *
 * Numbers are in the machine's byte order, times are CLOCK_MONOTONIC, and -1 is "unknown".
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define WIRE_VERSION 1

/* Holds "VERSION:UID:PID:PID_NAMESPACE:SHMID" for each enclosing recorder, joined by commas. */
#define WIRE_VARIABLE "LONGPOLE_CHANNEL"
/* Before those, it tells the probe to hide this variable and itself from the program. */
#define WIRE_HIDE_PREFIX "hide:"
#define WIRE_NO_RING INT32_MAX
#define WIRE_MAX_RECORDERS 8
/* Followed by "PID_NAMESPACE/PID", where the first is the inode of /proc/PID/ns/pid. */
#define WIRE_SOCKET_PREFIX "longpole/1/"
/* What fits a new connection's buffer whole, even while the recorder is stopped. */
#define WIRE_SOCKET_MESSAGE_LIMIT (128 << 10)

/* Every copy of the probe has a file name that starts like this. */
#define WIRE_PROBE_NAME "liblongpole-probe"

enum wire_kind {
	WIRE_START = 1,	  /* the probe was loaded; text: the directory, then argv */
	WIRE_EXEC,	  /* about to exec; text: argv */
	WIRE_EXEC_FAILED, /* that exec failed; text: the argv that still holds */
	WIRE_EXIT,
	WIRE_FORK, /* text: the child's argv, after posix_spawn */
	WIRE_WAIT,
	WIRE_REAP, /* also ends a wait */
	WIRE_SANDBOXED,
	WIRE_BOOTED,	  /* start-up is over */
	WIRE_KILL,	  /* about to send a signal */
	WIRE_SECRETS,	  /* text: variables with secret names, which are never stored */
	WIRE_PERF_WANTED, /* the job needs the locked memory that perf's rings borrowed */
	WIRE_CALLS, /* text: the object's name with no NUL, or for a socket its struct sockaddr */
	WIRE_THREAD_START,
	WIRE_THREAD_END,
	WIRE_RESOURCES,	   /* just before the exit of a process that did much work */
	WIRE_FILE,	   /* text: its absolute path with no NUL, or nothing */
	WIRE_FILES_UNSEEN, /* the same for USE_UNSEEN, which may fill a ring */
	WIRE_RECIPE,	   /* make has started a line of one */
	WIRE_SSH_SESSION,  /* ssh has logged in */
	WIRE_SNAPSHOTS,	   /* it looked for those of a test file; text: their path with no NUL */
	WIRE_TEST,	   /* pytest has moved on; text: at a set-up, the test's id with no NUL */
};

/* Whether the probe will be inside a program, and if not, why. */
enum wire_visibility {
	WIRE_NO_PROGRAM, /* the exec is going to fail */
	WIRE_VISIBLE,
	WIRE_HIDDEN_STATIC,
	WIRE_HIDDEN_SETUID,
	WIRE_HIDDEN_ENVIRONMENT,
	/* For these, the preload would do harm, so it is taken out of the environment. */
	WIRE_HIDDEN_FOREIGN,
	WIRE_HIDDEN_UNREACHABLE,
	WIRE_HIDDEN_SANDBOX,
	WIRE_HIDDEN_LISTING, /* ldd would name the probe as a library of the program */
	WIRE_VISIBILITY_END
};

enum wire_call {
	WIRE_CALL_FORK,
	WIRE_CALL_VFORK,
	WIRE_CALL_POSIX_SPAWN
};
enum wire_wait {
	WIRE_WAIT_OVER,
	WIRE_WAIT_CHILD,
	WIRE_WAIT_TIMER
};

enum wire_test_phase {
	WIRE_TEST_OVER,
	WIRE_TEST_SETUP,
	WIRE_TEST_CALL,
	WIRE_TEST_TEARDOWN,
	WIRE_TEST_FAILED, /* it is over, and its teardown raised */
};

struct wire_usage {
	int64_t cpu_ns;
	int64_t minor_faults;
	int64_t major_faults;
};

/* The inodes of standard input and output, where they are pipes. */
struct wire_pipes {
	int64_t input;
	int64_t output;
};

/* A thread adds up its calls in this many slots. */
#define WIRE_SLOTS 10
/* In place of a kind: the object is that of the last message from this slot. */
#define WIRE_OBJECT_AS_BEFORE 255

/* Calls of one thread, the last of which has returned. The enums are in model/call.h. */
struct wire_calls {
	uint8_t call;
	uint8_t outcome;
	uint8_t slot;
	uint8_t kind; /* of their object */
	int32_t writes;
	uint32_t count;
	int32_t fd;
	int64_t device;
	int64_t inode;
	int64_t size_bytes;
	int64_t total_ns;
	int64_t age_ns; /* since the first began */
	int64_t bytes;
	int32_t peer;  /* the pid that SO_PEERCRED gives for a Unix socket */
	int32_t waker; /* the thread that ended a single call */
	int64_t wake_age_ns;
};

enum wire_file_flag {
	WIRE_FILE_IS_FOLDER = 1 << 0,
	WIRE_FILE_IS_NEW = 1 << 1,
	WIRE_FILE_IS_INHERITED = 1 << 2,
	WIRE_FILE_IS_BY_RING = 1 << 3, /* unseen through io_uring, so by a tracer of calls too */
};

/* As in struct file_observation. Its times count from 1970. */
struct wire_file {
	uint16_t use; /* enum file_use */
	uint16_t flags;
	uint32_t link_count;
	int64_t device;
	int64_t inode;
	int64_t birth_ns;
	int64_t generation;
	int64_t size_bytes;
	int64_t modified_ns;
};

/* Adds a number to a hash. */
static inline uint64_t wire_mix(uint64_t hash, int64_t number)
{
	hash = (hash + (uint64_t)number + 1) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

static inline uint32_t wire_file_hash(int64_t device, int64_t inode)
{
	return (uint32_t)wire_mix(wire_mix(0, device), inode);
}

/* The first lines of /proc/PID/io: rchar, wchar, syscr, syscw, read_bytes and write_bytes. */
#define WIRE_IO_VALUES 6

#define WIRE_VALUES 11
_Static_assert(sizeof(struct wire_calls) <= sizeof(int64_t[WIRE_VALUES - 1]),
	       "the last value is left for the thread's CPU time");

/* Followed by its text: a list of NUL-terminated strings. */
struct wire_message {
	uint16_t version;
	uint16_t kind;
	uint32_t size; /* with the text */
	int32_t pid;
	int32_t tid;
	int32_t ppid;
	uint32_t lost_before; /* messages that this sender could not get through the socket */
	int64_t time_ns;
	int64_t cpu_ns; /* of the whole process so far */
	union {
		int64_t values[WIRE_VALUES];
		/* Every kind but an exit leaves the last value for this. */
		struct {
			int64_t of_kind[WIRE_VALUES - 1];
			int64_t thread_cpu_ns; /* unless the sender is its process's only thread */
		};
		struct {
			struct wire_pipes pipes;
		} start;
		struct {
			int64_t visibility;
			struct wire_usage own; /* by the programs before this one */
		} exec;
		struct {
			int64_t status;
			int64_t minor_faults;
			int64_t major_faults;
			int64_t runqueue_ns;
			int64_t peak_rss_bytes;
			struct wire_usage children;
			struct wire_pipes pipes;
			int64_t never_blocked; /* so it was queued whenever it did not run */
		} exit;
		struct {
			int64_t call;
			int64_t child;
			int64_t began_ns;
			int64_t cpu_before_ns;
			int64_t visibility;
		} fork;
		struct {
			int64_t reason;
			int64_t length_ns; /* that a sleep asked for */
		} wait;
		struct {
			int64_t child; /* unknown after system() and pclose() */
			int64_t status;
			struct wire_usage total;
			int64_t max_rss_bytes;
		} reap;
		struct {
			int64_t faults;
			int64_t is_first_fork; /* else the job chose this point */
			int64_t is_for_parent;
		} booted;
		struct {
			int64_t system_ns;
			int64_t voluntary_switches;
			int64_t involuntary_switches;
			int64_t io[WIRE_IO_VALUES];
		} resources;
		struct {
			int64_t target;
			int64_t signal;
		} kill;
		struct {
			int64_t child;
			int64_t hash; /* of the addresses of its variables */
		} recipe;
		struct {
			int64_t exist;
		} snapshots;
		struct {
			int64_t phase;
			int64_t began_ns; /* by the sender's clock; it stands for the test */
			int64_t age_ns;
		} test;
		struct wire_calls calls;
		struct wire_file file;
		struct {
			int64_t creator;
			int64_t age_ns; /* since it called pthread_create() */
		} thread;
	};
	/*
	 * CLOCK_REALTIME_COARSE minus CLOCK_MONOTONIC_COARSE. A time namespace shifts only the
	 * second, so this tells by how much, with no need of /proc.
	 */
	int64_t clock_epoch_ns;
};

/* Measures that. False if a clock cannot be read, or ticked during each attempt. */
static inline bool wire_clock_epoch(int64_t (*read_ns)(clockid_t clock), int64_t *epoch_ns)
{
	for (int attempt = 0; attempt < 3; attempt++) {
		int64_t monotonic_ns = read_ns(CLOCK_MONOTONIC_COARSE);
		int64_t real_ns = read_ns(CLOCK_REALTIME_COARSE);

		*epoch_ns = real_ns - monotonic_ns;
		if (read_ns(CLOCK_MONOTONIC_COARSE) == monotonic_ns)
			return monotonic_ns >= 0 && real_ns >= 0;
	}
	return false;
}

/*
 * A sender claims a range of positions by advancing `head`, fills it, and stores the frame's stamp
 * last. Positions never wrap; bytes do. A sender that is killed or stopped half way leaves a range
 * with no stamp, which the recorder steps over. The checksum catches one that wakes up a lap late.
 */
#define WIRE_RING_MAGIC UINT64_C(0x31676e6972706c00)
#define WIRE_RING_SIZE (UINT64_C(1) << 20)
#define WIRE_OVERFLOW_SIZE (UINT64_C(16) << 20)
#define WIRE_FRAME_ALIGNMENT 16
#define WIRE_MARKS 512

struct wire_frame {
	_Atomic uint64_t stamp; /* its own position, xor the ring's salt */
	uint32_t size;		/* of the message that follows */
	uint32_t checksum;
};

/* As `changes_since_s`, it says that the recorder does not follow files. */
#define WIRE_NO_FILES UINT32_MAX

/* What a recorder tells its senders. */
struct wire_notice {
	int32_t overflow_id;
	/* Unless 0: the job's first process, which would lead this group but for us. */
	int32_t would_be_leader;
	int32_t group;
	/* Whether perf's rings have taken from the locked memory that all of a user's share. */
	int32_t is_memory_borrowed;
	/* No file that the job changed has an earlier ctime. A sender that finds one lowers it. */
	uint32_t changes_since_s;
	/* The job has inherited a seccomp filter that would kill it for a call of ours. */
	int32_t is_statx_fatal;
	uint32_t logs[2]; /* wire_file_hash() of the standard output and error that it was given */
};

struct wire_ring {
	uint64_t magic;
	uint64_t salt;
	_Atomic uint64_t head;
	_Atomic uint64_t tail; /* everything before it may be overwritten */
	_Atomic uint64_t lost;
	_Atomic uint32_t closed;

	/* The rest of the header is unused in an overflow ring. */
	volatile struct wire_notice notice;
	/* A sender sets this. Until then, no path can lead through a symbolic link of the job's. */
	_Atomic int32_t has_links;
	/* Pids whose next program need not send its secrets, each at its remainder. */
	_Atomic int32_t marks[WIRE_MARKS];

	/* Not _Alignas, which shmat() would not honour. */
	unsigned char
		padding[65536 - 48 - sizeof(struct wire_notice) - sizeof(int32_t[WIRE_MARKS])];
	unsigned char data[]; /* a power of two, which no reader takes from shared memory */
};
_Static_assert(__builtin_offsetof(struct wire_ring, data) == 65536,
	       "the data starts on a page boundary on any machine");

static inline struct wire_frame *wire_frame_at(struct wire_ring *ring, uint64_t size,
					       uint64_t position)
{
	return (struct wire_frame *)&ring->data[position & (size - 1)];
}

static inline uint64_t wire_frame_span(uint64_t message_size)
{
	return (sizeof(struct wire_frame) + message_size + WIRE_FRAME_ALIGNMENT - 1) &
	       -(uint64_t)WIRE_FRAME_ALIGNMENT;
}

#define WIRE_CHECKSUM_START UINT32_C(0x811c9dc5)

static inline uint32_t wire_checksum_add(uint32_t checksum, unsigned char byte)
{
	return (checksum ^ byte) * UINT32_C(0x01000193);
}

/*
 * The recorder asks the probe itself about the job's first program, through dlsym().
 * Returns an enum wire_visibility for running `file`, looked up in PATH, with `envp`.
 */
#define WIRE_VISIBILITY_FUNCTION "longpole_probe_visibility"
typedef int wire_visibility_function(const char *file, char *const *envp);
