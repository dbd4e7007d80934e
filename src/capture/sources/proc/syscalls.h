/* The system calls that a thread may sleep in, and how /proc/PID/syscall shows them. */
#pragma once

#include "model/event.h"

#define SYSCALL_ARGUMENTS 6

/* What the first arguments say of the object. */
enum operand {
	OPERAND_NONE,
	OPERAND_FD,
	OPERAND_POLLFDS,
	OPERAND_FD_SETS,
	OPERAND_EPOLL,
	OPERAND_FUTEX,
	OPERAND_PATH,
	OPERAND_PATH_AT,
};

enum timeout_form {
	TIMEOUT_NONE,
	TIMEOUT_MILLISECONDS,
	TIMEOUT_TIMEVAL,
	TIMEOUT_TIMESPEC,
	/* These are timespecs too, which other arguments may turn into deadlines. */
	TIMEOUT_OF_CLOCK_SLEEP,
	TIMEOUT_OF_FUTEX,
	TIMEOUT_OF_FUTEX_VECTOR,
	TIMEOUT_OF_IO_URING,
};

struct syscall_info {
	long number;
	enum call call;
	/* A call that reads or writes any descriptor is given as a wait on a pipe. */
	enum wait_reason reason;
	enum operand operand;
	enum timeout_form timeout;
	int timeout_argument;
};

/* For a call that is not listed, all but the number is 0. */
struct syscall_info syscall_info_of(long number, const uint64_t arguments[2]);
/* The call that restart_syscall goes on with, by the function that /proc/PID/wchan names. */
struct syscall_info syscall_info_of_restart(struct bytes wchan, const uint64_t arguments[2]);

struct syscall_line {
	long number; /* -1 outside any call, as in a page fault */
	uint64_t arguments[SYSCALL_ARGUMENTS];
	uint64_t sp;
	uint64_t pc;
};

/* False for a thread that is running. */
bool syscall_line_parse(struct bytes text, struct syscall_line *line);
