/* Finds running guests, and tells what their threads do, from nothing but /proc. */
#pragma once

#include "base/error.h"
#include "capture/sources/proc/procfs.h"

struct guest {
	pid_t pid;
	int64_t start_ticks; /* tells it from a later process with its pid */
	const char *monitor; /* "qemu", "firecracker", "cloud-hypervisor", or NULL */
	char *name;	     /* unique among the guests */
};

typedef VECTOR(struct guest) guest_list;

/*
 * With no pids, every process of a monitor that we know; and otherwise those processes, whatever
 * they are. Call guests_deinit() either way.
 */
MUST_USE struct error *guests_init(guest_list *guests, const pid_list *pids);
void guests_deinit(guest_list *guests);

bool guest_is_alive(const struct guest *guest);
/* Leaves the number of its vCPU in `vcpu`, or UNKNOWN. */
enum vm_role guest_thread_role(const struct procfs_stat *thread, int64_t *vcpu);
