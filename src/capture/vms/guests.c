#include "capture/vms/guests.h"

#include <dirent.h>
#include <errno.h>

#include "base/bytes.h"

/* The value of `-NAME VALUE`, `--NAME VALUE` or `--NAME=VALUE`. The last one counts. */
static struct bytes option_value(struct bytes argv, const char *name)
{
	struct bytes value = { "", 0 };

	for (struct bytes word; text_take_item(&argv, &word);) {
		if (!text_starts_with(word, "-"))
			continue;
		word = text_after(word, text_starts_with(word, "--") ? 2 : 1);
		if (!text_equals(text_take_until(&word, '='), name))
			continue;
		value = word;
		if (!value.size)
			text_take_item(&argv, &value);
	}
	return value;
}

/* In QEMU's lists a doubled comma stands for one. */
static void take_qemu_item(struct bytes *list, struct buffer *item)
{
	for (item->size = 0;;) {
		struct bytes part = text_take_until(list, ',');

		buffer_append(item, part.data, part.size);
		if (!text_starts_with(*list, ","))
			return;
		buffer_append_byte(item, ',');
		*list = text_after(*list, 1);
	}
}

/* "-name web1", or as libvirt has it, "-name guest=web1,debug-threads=on". */
static void name_qemu(struct bytes argv, struct buffer *name)
{
	AUTO(buffer_deinit) struct buffer item = { 0 };
	struct bytes list = option_value(argv, "name");

	for (bool is_first = true; list.size; is_first = false) {
		take_qemu_item(&list, &item);
		const char *text = buffer_string(&item);
		bool has_key = text_starts_with(buffer_bytes(&item), "guest=");

		if (has_key || (is_first && !strchr(text, '='))) {
			name->size = 0;
			buffer_append_string(name, has_key ? text + strlen("guest=") : text);
		}
	}
}

static void name_firecracker(struct bytes argv, struct buffer *name)
{
	buffer_printf(name, "%.*s", BYTES(option_value(argv, "id")));
}

/* It has no name, but its socket often does: "--api-socket path=/run/web1.sock". */
static void name_cloud_hypervisor(struct bytes argv, struct buffer *name)
{
	struct bytes list = option_value(argv, "api-socket"), path = text_take_until(&list, ',');

	if (text_starts_with(path, "path="))
		path = text_after(path, strlen("path="));
	if (!path.size || text_starts_with(path, "fd="))
		return;
	struct bytes file = text_basename(path), stem = text_take_until(&file, '.');

	buffer_append(name, stem.data, stem.size);
}

static const struct monitor {
	const char *name;
	const char *programs;
	const char *prefix; /* of further programs' names */
	void (*name_guest)(struct bytes argv, struct buffer *name);
} monitors[] = {
	{ "qemu", "qemu-kvm kvm", "qemu-system-", name_qemu },
	{ "firecracker", "firecracker", "firecracker-v", name_firecracker },
	{ "cloud-hypervisor", "cloud-hypervisor", "cloud-hypervisor-", name_cloud_hypervisor },
};

/* By argv[0], since the kernel's name for a process is cut short, and QEMU can change it. */
static const struct monitor *monitor_of(struct bytes argv)
{
	struct bytes program = text_basename(text_take_until(&argv, '\0'));

	for (size_t i = 0; i < ARRAY_SIZE(monitors); i++)
		if (text_is_one_of(program, monitors[i].programs) ||
		    text_starts_with(program, monitors[i].prefix))
			return &monitors[i];
	return NULL;
}

static bool is_listed(const guest_list *guests, pid_t pid)
{
	vector_for_each(guest, guests)
		if (guest->pid == pid)
			return true;
	return false;
}

/* The leader of a process that goes on without it is a zombie too. */
static bool read_living(pid_t pid, struct procfs_stat *stat)
{
	return procfs_read_stat(pid, stat) && (stat->state != 'Z' || stat->thread_count > 1);
}

/* False if there is no such process. */
static bool add_guest(guest_list *guests, pid_t pid, bool must_be_monitor)
{
	AUTO(buffer_deinit) struct buffer argv = { 0 };
	AUTO(buffer_deinit) struct buffer name = { 0 };
	const struct monitor *monitor = procfs_read(pid, 0, "cmdline", &argv) && argv.size
						? monitor_of(buffer_bytes(&argv))
						: NULL;
	struct procfs_stat stat;

	if ((must_be_monitor && !monitor) || !read_living(pid, &stat))
		return false;
	if (monitor)
		monitor->name_guest(buffer_bytes(&argv), &name);
	if (!name.size)
		buffer_printf(&name, "%s-%d", monitor ? monitor->name : stat.name, pid);
	if (!is_listed(guests, pid))
		vector_push(guests,
			    (struct guest){ pid, stat.start_ticks, monitor ? monitor->name : NULL,
					    buffer_detach(&name) });
	return true;
}

static struct error *find_all(guest_list *guests)
{
	DIR *directory = opendir("/proc");

	if (!directory)
		return error_from_errno(errno, "cannot list /proc");
	for (const struct dirent *entry; (entry = readdir(directory));) {
		int64_t pid = text_to_number(bytes_of(entry->d_name));

		if (pid > 0)
			add_guest(guests, (pid_t)pid, true);
	}
	closedir(directory);
	return NULL;
}

static bool is_ambiguous(const guest_list *guests, const struct guest *guest)
{
	vector_for_each(other, guests)
		if (other != guest && !strcmp(other->name, guest->name))
			return true;
	return !strcmp(guest->name, "idle") || !strcmp(guest->name, "unknown");
}

static void make_names_unique(guest_list *guests)
{
	AUTO_FREE bool *needs_pid = xcalloc(guests->count, sizeof(bool));

	for (size_t i = 0; i < guests->count; i++)
		needs_pid[i] = is_ambiguous(guests, &guests->items[i]);
	for (size_t i = 0; i < guests->count; i++) {
		if (!needs_pid[i])
			continue;
		AUTO_FREE char *name = guests->items[i].name;

		guests->items[i].name = xasprintf("%s-%d", name, guests->items[i].pid);
	}
}

struct error *guests_init(guest_list *guests, const pid_list *pids)
{
	struct error *error = procfs_check_is_ours();

	*guests = (guest_list){ 0 };
	if (error)
		return error;
	vector_for_each(pid, pids)
		if (!add_guest(guests, procfs_process_of(*pid), false))
			return error_create(ERROR_SYSTEM, "there is no process %d", *pid);
	if (!pids->count)
		error = find_all(guests);
	make_names_unique(guests);
	return error;
}

void guests_deinit(guest_list *guests)
{
	vector_for_each(guest, guests)
		free(guest->name);
	vector_deinit(guests);
}

bool guest_is_alive(const struct guest *guest)
{
	struct procfs_stat stat;

	return read_living(guest->pid, &stat) && stat.start_ticks == guest->start_ticks;
}

enum vm_role guest_thread_role(const struct procfs_stat *thread, int64_t *vcpu)
{
	/* QEMU's "CPU 0/KVM", and those of Firecracker, Cloud Hypervisor and crosvm. */
	static const char *const vcpus[] = { "CPU ", "fc_vcpu ", "vcpu", "crosvm_vcpu" };
	/* QEMU's two kinds, the kernel's two, and Cloud Hypervisor's devices. */
	static const char *const io[] = { "IO ", "worker", "vhost-", "iou-", "_disk", "_net" };
	struct bytes name = bytes_of(thread->name);

	*vcpu = UNKNOWN;
	for (size_t i = 0; i < ARRAY_SIZE(vcpus) && !is_known(*vcpu); i++) {
		if (!text_starts_with(name, vcpus[i]))
			continue;
		struct bytes rest = text_after(name, strlen(vcpus[i]));

		*vcpu = text_to_number(text_take_until(&rest, '/'));
	}
	if (is_known(*vcpu) || thread->has_run_guest || text_equals(name, "ALL CPUs/TCG"))
		return VM_ROLE_VCPU;
	for (size_t i = 0; i < ARRAY_SIZE(io); i++)
		if (text_starts_with(name, io[i]))
			return VM_ROLE_IO;
	return VM_ROLE_EMULATOR;
}
