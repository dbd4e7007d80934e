#include "analysis/vms/vms.h"

#include "analysis/vms/exits.h"
#include "base/bytes.h"
#include "base/units.h"

/* Linux's own limit. */
#define MOST_CPUS 8192
#define MOST_HISTOGRAMS 1024
/* A CPU that takes no ticks brings the time of its running thread up to date once a second. */
#define LEAST_STALL (1500 * MILLISECOND)

void vms_init(struct vms *vms, struct strings *strings, const struct source *source)
{
	bool is_trace = source->clock == SOURCE_CLOCK_TSC;

	*vms = (struct vms){
		.strings = strings,
		.tsc_hz = is_trace ? source->tsc_hz ?: VM_DEFAULT_TSC_HZ : 0,
		.is_tsc_assumed = is_trace && !source->tsc_hz,
		.keeps_slices = !source->wants_only_totals,
		.share_adder.histograms_left = MOST_HISTOGRAMS,
		.owner_adder.histograms_left = MOST_HISTOGRAMS,
		.exit_adder.histograms_left = MOST_HISTOGRAMS,
	};
	spill_init(&vms->slices, sizeof(struct vm_slice));
}

void vms_deinit(struct vms *vms)
{
	vector_for_each(owner, &vms->owners)
		distribution_deinit(&owner->slices);
	vector_for_each(cpu, &vms->cpus) {
		free(cpu->interrupts);
		vector_deinit(&cpu->slice_exits);
	}
	vector_for_each(share, &vms->shares) {
		distribution_deinit(&share->slices);
		free(share->exit_rows);
	}
	vector_deinit(&vms->owners);
	vector_deinit(&vms->threads);
	vector_deinit(&vms->cpus);
	vector_deinit(&vms->shares);
	vector_deinit(&vms->totals);
	vector_deinit(&vms->interrupts);
	spill_deinit(&vms->slices);
	vm_exit_list_deinit(&vms->exits);
	vm_exit_list_deinit(&vms->exits_by_both);
	vm_exit_list_deinit(&vms->exits_by_reason);
	vm_exit_list_deinit(&vms->exits_by_owner);
	map_deinit(&vms->owner_by_name);
	map_deinit(&vms->thread_by_number);
	map_deinit(&vms->histogram_row_by_key);
	map_deinit(&vms->share_by_key);
}

uint32_t vms_owner_named(struct vms *vms, struct bytes name, enum vm_owner_kind kind)
{
	struct vm_owner owner = { strings_intern(vms->strings, name), kind, NO_ID, UNKNOWN };

	for (enum vm_role role = 0; role < VM_ROLE_END; role++)
		owner.by_role[role] = (struct vm_usage){ UNKNOWN, UNKNOWN };
	if (map_get(&vms->owner_by_name, owner.name) == NO_ID)
		map_put(&vms->owner_by_name, owner.name,
			(uint32_t)vector_push(&vms->owners, owner));
	return map_get(&vms->owner_by_name, owner.name);
}

static uint64_t share_key(uint32_t cpu, uint32_t owner)
{
	return (uint64_t)cpu << 32 | owner;
}

uint32_t vms_find_share(const struct vms *vms, uint32_t cpu, uint32_t owner)
{
	return map_get(&vms->share_by_key, share_key(cpu, owner));
}

void vms_index_shares(struct vms *vms)
{
	map_deinit(&vms->share_by_key);
	vector_for_each(share, &vms->shares)
		map_put(&vms->share_by_key, share_key(share->cpu, share->owner),
			(uint32_t)(share - vms->shares.items));
}

uint32_t vms_share_of(struct vms *vms, uint32_t cpu, uint32_t owner)
{
	uint32_t index = vms_find_share(vms, cpu, owner);

	if (index != NO_ID)
		return index;
	index = (uint32_t)vector_push(
		&vms->shares,
		(struct vm_share){ cpu, owner, { 0, UNKNOWN }, .open_exit.row = NO_ID });
	map_put(&vms->share_by_key, share_key(cpu, owner), index);
	return index;
}

static uint32_t add_thread(struct vms *vms, int64_t number, uint32_t owner)
{
	struct vm_thread thread = {
		.number = number,
		.owner = owner,
		.name = NO_ID,
		.role = VM_ROLE_UNKNOWN,
		.vcpu = UNKNOWN,
		.tid = UNKNOWN,
		.usage = { 0, UNKNOWN },
		.last_share = NO_ID,
		.accounted_ns = UNKNOWN,
		.first_read_at = UNKNOWN,
	};

	map_put(&vms->thread_by_number, (uint64_t)number, (uint32_t)vms->threads.count);
	return (uint32_t)vector_push(&vms->threads, thread);
}

static inline uint32_t thread_numbered(const struct vms *vms, int64_t number)
{
	/* This holds unless a part of the file is lost. */
	if ((uint64_t)number < vms->threads.count && vms->threads.items[number].number == number)
		return (uint32_t)number;
	uint32_t thread = map_get(&vms->thread_by_number, (uint64_t)number);

	return thread == NO_ID ? VM_NOBODY : thread;
}

static void define_thread(struct vms *vms, const struct event *event)
{
	struct bytes list = event->text, owner_name = text_take_until(&list, '\0');
	int64_t role = event->vm_thread.role;
	enum vm_owner_kind kind = role == VM_ROLE_IDLE	       ? OWNER_IDLE
				  : role == VM_ROLE_HYPERVISOR ? OWNER_HYPERVISOR
							       : OWNER_GUEST;
	uint32_t id = thread_numbered(vms, event->vm_thread.number);

	if (event->vm_thread.number < 1 || !owner_name.size)
		return;
	if (id == VM_NOBODY)
		id = add_thread(vms, event->vm_thread.number,
				vms_owner_named(vms, owner_name, kind));
	struct vm_thread *thread = &vms->threads.items[id];
	struct vm_owner *owner = &vms->owners.items[thread->owner];

	thread->role = is_known(role) && role < VM_ROLE_END ? (enum vm_role)role : VM_ROLE_UNKNOWN;
	thread->vcpu = event->vm_thread.vcpu;
	thread->tid = event->vm_thread.tid;
	thread->name = strings_intern_unless_empty(vms->strings, text_take_until(&list, '\0'));
	owner->monitor = strings_intern_unless_empty(vms->strings, text_take_until(&list, '\0'));
	owner->pid = event->vm_thread.pid;
}

static void watch_cpu(struct vms *vms, const struct event *event)
{
	static const struct vm_cpu unseen = {
		.start = UNKNOWN,
		.end = UNKNOWN,
		.first_exit = UNKNOWN,
		.last_entry = UNKNOWN,
		.running = NO_ID,
		.share = NO_ID,
		.exited_at = UNKNOWN,
		.resumed.row = NO_ID,
	};

	if (!is_known(event->vm_cpu.cpu) || event->vm_cpu.cpu >= MOST_CPUS)
		return;
	while ((int64_t)vms->cpus.count <= event->vm_cpu.cpu)
		vector_push(&vms->cpus, unseen);
	struct vm_cpu *cpu = &vms->cpus.items[event->vm_cpu.cpu];

	if (!is_known(cpu->start)) {
		cpu->start = cpu->since = event->time;
		cpu->first_idle_ns = event->vm_cpu.idle_ns;
	}
	cpu->is_listed = true;
	cpu->end = max64(cpu->end, event->time);
	cpu->records = event->vm_cpu.records;
	cpu->last_idle_ns = event->vm_cpu.idle_ns;
}

/* NULL unless it is being watched. */
static struct vm_cpu *cpu_at(struct vms *vms, int64_t number, int64_t time)
{
	if ((uint64_t)number >= vms->cpus.count || !is_known(vms->cpus.items[number].start))
		return NULL;
	struct vm_cpu *cpu = &vms->cpus.items[number];

	cpu->end = max64(cpu->end, time);
	return cpu;
}

static inline uint32_t share_of_thread(struct vms *vms, uint32_t cpu, struct vm_thread *thread)
{
	if (thread->last_share == NO_ID || vms->shares.items[thread->last_share].cpu != cpu)
		thread->last_share = vms_share_of(vms, cpu, thread->owner);
	return thread->last_share;
}

static inline void add_slice_length(struct vms *vms, struct vm_share *share, int64_t length)
{
	distribution_add(&share->slices, length, &vms->share_adder);
	if (!share->slices.histogram.cells)
		distribution_add(&vms->owners.items[share->owner].slices, length,
				 &vms->owner_adder);
}

/* Gives a thread the CPU from where the last slice ended. */
static inline void add_slice(struct vms *vms, struct vm_cpu *cpu, uint32_t id, int64_t length,
			     bool is_whole)
{
	struct vm_thread *thread = &vms->threads.items[id];
	struct vm_slice slice = { cpu->since, add_known(cpu->since, length),
				  vms_cpu_number(vms, cpu), id };
	uint32_t index = share_of_thread(vms, slice.cpu, thread);
	struct vm_share *share = &vms->shares.items[index];

	cpu->since = slice.end;
	share->usage.time = add_known(share->usage.time, length);
	thread->usage.time = add_known(thread->usage.time, length);
	if (is_whole && id != VM_NOBODY)
		add_slice_length(vms, share, length);
	/* On Linux nobody's slices are mostly idle time, which is known only as a total. */
	if (vms->keeps_slices && length && (id != VM_NOBODY || vms_is_trace(vms))) {
		spill_push(&vms->slices, &slice);
		vms->slice_count++;
	}
}

/* Exits before a CPU's first switch went to nobody, and now it is known whose they were. */
static void name_first_thread(struct vms *vms, struct vm_cpu *cpu, uint32_t thread)
{
	uint32_t number = vms_cpu_number(vms, cpu), owner = vms->threads.items[thread].owner;

	cpu->running = thread;
	if (cpu->share == NO_ID)
		return;
	struct vm_share *share = &vms->shares.items[cpu->share];

	map_remove(&vms->share_by_key, share_key(number, VM_NOBODY));
	map_put(&vms->share_by_key, share_key(number, owner), cpu->share);
	share->owner = owner;
	vms->threads.items[VM_NOBODY].last_share = NO_ID;
	for (int reason = 0; share->exit_rows && reason < VM_REASON_COUNT; reason++)
		if (share->exit_rows[reason])
			vms->exits.items[share->exit_rows[reason] - 1].owner = owner;
}

static void add_switch(struct vms *vms, const struct event *event)
{
	struct vm_cpu *cpu = cpu_at(vms, event->vm_switch.cpu, event->time);
	uint32_t from = thread_numbered(vms, event->vm_switch.from);
	uint32_t to = thread_numbered(vms, event->vm_switch.to);
	bool was_running = event->vm_switch.was_running == 1;

	if (!cpu || vms->is_polled)
		return;
	if (cpu->running == NO_ID)
		name_first_thread(vms, cpu, was_running ? to : from);
	if (was_running)
		return;
	bool is_lost = from != cpu->running;

	if (cpu->share != NO_ID)
		vm_exits_end_slice(vms, cpu, is_lost);
	add_slice(vms, cpu, is_lost ? VM_NOBODY : from, cpu->end - cpu->since, cpu->switches > 0);
	cpu->lost_switches += is_lost;
	cpu->switches++;
	cpu->running = to;
	cpu->share = NO_ID;
}

static void add_wait(struct vms *vms, struct vm_thread *thread, int64_t wait_ns)
{
	const struct event *reading = &thread->last_reading;
	const struct vm_cpu *cpu = cpu_at(vms, reading->vm_reading.cpu, reading->time);
	/* The kernel adds a wait when it ends, so the first may have begun before we did. */
	int64_t room_ns = reading->time - thread->first_read_at -
			  add_known(thread->accounted_ns, thread->usage.wait_ns);

	wait_ns = clamp64(wait_ns, 0, room_ns);
	thread->usage.wait_ns = add_known(thread->usage.wait_ns, wait_ns);
	if (!cpu || (!wait_ns && !thread->usage.time))
		return;
	uint32_t index = vms_share_of(vms, vms_cpu_number(vms, cpu), thread->owner);
	struct vm_usage *usage = &vms->shares.items[index].usage;

	usage->wait_ns = add_known(usage->wait_ns, wait_ns);
}

static void add_reading(struct vms *vms, const struct event *event)
{
	uint32_t id = thread_numbered(vms, event->vm_reading.thread);
	struct vm_thread *thread = &vms->threads.items[id];
	struct vm_cpu *cpu = cpu_at(vms, event->vm_reading.cpu, event->time);

	if (id == VM_NOBODY || !is_known(event->vm_reading.run_ns))
		return;
	if (!is_known(thread->first_read_at)) {
		thread->first_read_at = thread->stalled_since = event->time;
		thread->last_reading = *event;
	}
	struct event before = thread->last_reading;
	int64_t run_ns = max64(event->vm_reading.run_ns - before.vm_reading.run_ns, 0);

	thread->last_reading = *event;
	thread->accounted_ns = add_known(thread->accounted_ns, run_ns);
	if (run_ns || before.vm_reading.is_runnable != 1 || event->vm_reading.is_runnable != 1)
		thread->stalled_since = event->time;
	if (vms->is_polled && cpu && run_ns) {
		cpu->since = max64(cpu->since, before.time);
		add_slice(vms, cpu, id, run_ns, false);
	}
	if (is_known(event->vm_reading.wait_ns) && is_known(before.vm_reading.wait_ns))
		add_wait(vms, thread, event->vm_reading.wait_ns - before.vm_reading.wait_ns);
}

/* Takes at least one event. */
static const struct event *take_exits(struct vms *vms, const struct event *event,
				      const struct event *end)
{
	struct vm_cpu *cpu = cpu_at(vms, event->vm_exit.cpu, event->time);

	if (!cpu || !vms_is_trace(vms))
		return event + 1;
	if (cpu->share == NO_ID)
		cpu->share = share_of_thread(
			vms, vms_cpu_number(vms, cpu),
			&vms->threads.items[cpu->running == NO_ID ? VM_NOBODY : cpu->running]);
	return vm_exits_take(vms, cpu, event, end);
}

static void add_other(struct vms *vms, const struct event *event)
{
	if (!vms->owners.count) {
		add_thread(vms, 0, vms_owner_named(vms, bytes_of("unknown"), OWNER_UNKNOWN));
		vms->is_polled = event->kind == EVENT_VMS_START && event->vms_start.is_polled == 1;
	}
	if (event->kind == EVENT_VM_READING)
		add_reading(vms, event);
	else if (event->kind == EVENT_VM_CPU)
		watch_cpu(vms, event);
	else if (event->kind == EVENT_VM_THREAD)
		define_thread(vms, event);
}

const struct event *vms_take(struct vms *vms, const struct event *event, const struct event *end)
{
	while (event < end && event_is_of_vms(event)) {
		if (event->kind >= EVENT_VM_EXIT)
			event = take_exits(vms, event, end);
		else if (event->kind == EVENT_VM_SWITCH)
			add_switch(vms, event++);
		else
			add_other(vms, event++);
	}
	return event;
}

void vms_stop(struct vms *vms)
{
	vector_for_each(cpu, &vms->cpus) {
		if (cpu->share != NO_ID)
			vm_exits_end_slice(vms, cpu, false);
		if (is_known(cpu->start) && !vms->is_polled)
			add_slice(vms, cpu, cpu->running == NO_ID ? VM_NOBODY : cpu->running,
				  cpu->end - cpu->since, false);
	}
	/* Or a starved thread would show no wait at all. */
	vector_for_each(thread, &vms->threads) {
		int64_t stall_ns = thread->last_reading.time - thread->stalled_since;

		if (stall_ns >= LEAST_STALL && is_known(thread->usage.wait_ns))
			add_wait(vms, thread, stall_ns);
	}
	distribution_adder_flush(&vms->share_adder);
	distribution_adder_flush(&vms->owner_adder);
	distribution_adder_flush(&vms->exit_adder);
}

int64_t vms_ns(const struct vms *vms, int64_t ticks)
{
	return vms_is_trace(vms) && is_known(ticks) ? scale64(ticks, SECOND, vms->tsc_hz) : ticks;
}

int64_t vms_cycles(const struct vms *vms, int64_t ticks)
{
	return vms_is_trace(vms) ? ticks : UNKNOWN;
}

const char *vm_role_name(enum vm_role role)
{
	static const char *const names[VM_ROLE_END] = { "vcpu",	   "emulator",	 "io",
							"unknown", "hypervisor", "idle" };

	return names[role];
}

bool vms_next_slice(const struct vms *vms, struct spill_reader *reader, struct vm_slice *slice)
{
	for (const struct vm_slice *next; (next = spill_reader_next(reader));) {
		/* Slices that were made up from readings can overrun. */
		int64_t end = min64(next->end, vms->cpus.items[next->cpu].end);

		*slice = *next;
		slice->start = vms_ns(vms, next->start - vms->origin);
		slice->end = vms_ns(vms, end - vms->origin);
		if (slice->end > slice->start)
			return true;
	}
	return false;
}
