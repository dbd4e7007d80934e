#include "perf/rings.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "base/system/seccomp.h"
#include "base/units.h"
#include "counters/cpu_set.h"
#include "counters/kernel_files.h"

static int open_event(struct perf_event_attr *attr, struct perf_target target, int cpu)
{
	unsigned long flags = PERF_FLAG_FD_CLOEXEC | (target.is_cgroup ? PERF_FLAG_PID_CGROUP : 0);

	attr->inherit = !target.is_cgroup && target.id >= 0;
	long fd = seccomp_syscall(SYS_perf_event_open, attr, target.id, cpu, -1, flags);

	if (fd < 0 && errno == EINVAL && attr->sample_type & PERF_SAMPLE_READ) {
		attr->sample_type &= ~(uint64_t)PERF_SAMPLE_READ;
		fd = seccomp_syscall(SYS_perf_event_open, attr, target.id, cpu, -1, flags);
	}
	if (fd < 0 && errno == EINVAL && attr->read_format) {
		attr->read_format = 0;
		fd = seccomp_syscall(SYS_perf_event_open, attr, target.id, cpu, -1, flags);
	}
	/* A cgroup that has been removed gives the same error as an event that does not exist. */
	if (fd < 0 && errno == ENOENT && target.is_cgroup)
		errno = faccessat(target.id, "cgroup.procs", F_OK, 0) ? ESRCH : ENOENT;
	return (int)fd;
}

/* In a container, lxcfs may renumber those that /sys lists. Those that we can run on are real. */
static struct cpu_set online_cpus(void)
{
	struct kernel_file file;
	struct bytes list = kernel_file_read(&file, "/sys/devices/system/cpu/online");
	struct cpu_set cpus = cpu_set_from(list), allowed = { 0 };

	sched_getaffinity(0, sizeof(allowed.words), (cpu_set_t *)allowed.words);
	for (size_t i = 0; i < ARRAY_SIZE(cpus.words); i++)
		cpus.words[i] |= allowed.words[i];
	return cpus;
}

int rings_cpu_count(void)
{
	struct cpu_set cpus = online_cpus();

	return cpu_set_count(&cpus);
}

int rings_missed_cpus(const struct rings *rings)
{
	return rings->all.count ? rings_cpu_count() - rings->cpu_count : 0;
}

static size_t mapping_size(const struct rings *rings)
{
	return (size_t)getpagesize() + rings->size;
}

static int join(const struct rings *rings, struct cpu_ring *ring, int fd)
{
	vector_push(&ring->fds, fd);
	if (ring->page)
		return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fds.items[0]) ? errno : 0;
	void *page = mmap(NULL, mapping_size(rings), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED)
		return RINGS_NO_ROOM;
	ring->page = page;
	return 0;
}

/* On all CPUs in a row, since a child that is born meanwhile inherits only what there is. */
static int add_target(struct rings *rings, struct perf_target target, int *skip_cause)
{
	vector_for_each(ring, &rings->all) {
		int fd = open_event(&rings->attr, target, ring->cpu);
		int failure = fd < 0 ? errno : join(rings, ring, fd);

		if (failure == ENODEV || failure == ESRCH) /* an offline CPU; an ended target */
			*skip_cause = failure;
		else if (failure)
			return failure;
	}
	return 0;
}

static void drop_empty_rings(struct rings *rings)
{
	size_t kept = 0;

	vector_for_each(ring, &rings->all)
		if (ring->fds.count)
			rings->all.items[kept++] = *ring;
	rings->all.count = kept;
}

int rings_init(struct rings *rings, struct perf_event_attr attr, struct perf_targets targets,
	       size_t size)
{
	struct cpu_set cpus = online_cpus();
	int failure = 0, skip_cause = ESRCH;

	attr.size = sizeof(attr);
	attr.read_format = READ_FORMAT_LOST;
	attr.use_clockid = 1;
	attr.clockid = CLOCK_MONOTONIC;
	*rings =
		(struct rings){ .attr = attr, .size = (size_t)max64((int64_t)size, getpagesize()) };
	clock_offset_of(getpid(), &rings->clock_offset_ns);
	rings->cpu_count = cpu_set_count(&cpus);
	for (int cpu = cpu_set_next(&cpus, 0); cpu >= 0; cpu = cpu_set_next(&cpus, cpu + 1))
		vector_push(&rings->all, (struct cpu_ring){ .cpu = cpu });
	for (size_t i = 0; i < targets.count && !failure; i++)
		failure = add_target(rings, targets.items[i], &skip_cause);
	drop_empty_rings(rings);
	rings->layout = (struct perf_layout){ rings->attr.sample_type, rings->attr.read_format,
					      .register_mask = attr.sample_regs_user };
	if (!failure && !rings->all.count)
		failure = skip_cause;
	if (failure)
		rings_deinit(rings);
	return failure;
}

int rings_init_filtered(struct rings *rings, struct perf_event_attr attr, int filter_fd,
			size_t size)
{
	attr.disabled = 1;
	int failure = rings_init(rings, attr,
				 (struct perf_targets){ &(struct perf_target){ -1 }, 1 }, size);

	vector_for_each(ring, &rings->all)
		if (!failure && ioctl(ring->fds.items[0], PERF_EVENT_IOC_SET_BPF, filter_fd))
			failure = errno;
	if (failure)
		rings_deinit(rings);
	rings_enable(rings, true);
	return failure;
}

void rings_deinit(struct rings *rings)
{
	vector_for_each(ring, &rings->all) {
		if (ring->page)
			munmap(ring->page, mapping_size(rings));
		vector_for_each(fd, &ring->fds)
			close(*fd);
		vector_deinit(&ring->fds);
	}
	vector_deinit(&rings->all);
	buffer_deinit(&rings->unwrapped);
}

bool rings_add(struct rings *rings, struct perf_target target)
{
	int skip_cause;

	return !add_target(rings, target, &skip_cause);
}

static struct bytes bytes_at(struct rings *rings, const struct cpu_ring *ring, uint64_t position,
			     size_t size)
{
	const char *data = (const char *)ring->page + getpagesize();
	size_t start = position & (rings->size - 1);
	size_t before_wrap = rings->size - start;

	if (size <= before_wrap)
		return (struct bytes){ data + start, size };
	rings->unwrapped.size = 0;
	buffer_append(&rings->unwrapped, data + start, before_wrap);
	buffer_append(&rings->unwrapped, data, size - before_wrap);
	return buffer_bytes(&rings->unwrapped);
}

static size_t largest_record(const struct rings *rings)
{
	return rings->attr.sample_stack_user + 2 * KIB;
}

int64_t rings_capacity(const struct rings *rings)
{
	return (int64_t)(rings->size / largest_record(rings));
}

static void drain_ring(struct rings *rings, struct cpu_ring *ring, perf_handler *handler,
		       void *context)
{
	uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);

	ring->has_overflowed |= head - ring->page->data_tail > rings->size - largest_record(rings);
	for (uint64_t at = ring->page->data_tail; at < head;) {
		size_t size = perf_record_size(bytes_at(rings, ring, at, PERF_HEADER_SIZE));
		struct perf_record record;

		if (size < PERF_HEADER_SIZE || size > head - at)
			break;
		struct bytes bytes = bytes_at(rings, ring, at, size);

		at += size;
		if (!perf_record_decode(bytes, rings->layout.sample_type, &record))
			continue;
		record.cpu = ring->cpu;
		record.time_ns += rings->clock_offset_ns;
		if (record.kind == PERF_LOST)
			ring->reported_lost += record.lost;
		else if (record.kind == PERF_THROTTLED)
			rings->throttles++;
		else if (record.kind != PERF_OTHER)
			handler(context, &record, bytes);
	}
	__atomic_store_n(&ring->page->data_tail, head, __ATOMIC_RELEASE);
}

void rings_drain(struct rings *rings, perf_handler *handler, void *context)
{
	vector_for_each(ring, &rings->all)
		drain_ring(rings, ring, handler, context);
}

void rings_watch(const struct rings *rings, int epoll_fd, uint32_t tag)
{
	/* Edge-triggered, because a descriptor stays hung up once the first process has left it. */
	struct epoll_event wanted = { .events = EPOLLIN | EPOLLET, .data.u32 = tag };

	vector_for_each(ring, &rings->all)
		epoll_ctl(epoll_fd, EPOLL_CTL_ADD, ring->fds.items[0], &wanted);
}

void rings_unwatch(const struct rings *rings, int epoll_fd)
{
	vector_for_each(ring, &rings->all)
		epoll_ctl(epoll_fd, EPOLL_CTL_DEL, ring->fds.items[0], NULL);
}

void rings_enable(const struct rings *rings, bool is_on)
{
	vector_for_each(ring, &rings->all)
		vector_for_each(fd, &ring->fds)
			ioctl(*fd, is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

/* A LOST record is written only with the next record that fits, which may never come. */
static int64_t counted_lost(const struct cpu_ring *ring)
{
	int64_t lost = 0;

	vector_for_each(fd, &ring->fds) {
		struct {
			int64_t value, lost;
		} counted;

		if (read(*fd, &counted, sizeof(counted)) == sizeof(counted))
			lost += counted.lost;
	}
	return lost;
}

int64_t rings_lost(const struct rings *rings)
{
	int64_t lost = 0;

	vector_for_each(ring, &rings->all)
		lost += max64(ring->reported_lost, ring->has_overflowed ? counted_lost(ring) : 0);
	return lost;
}

bool rings_have_hung_up(const struct rings *rings)
{
	vector_for_each(fd, &rings->all.items[0].fds) {
		struct pollfd asked = { .fd = *fd };

		if (poll(&asked, 1, 0) <= 0 || !(asked.revents & POLLHUP))
			return false;
	}
	return true;
}
