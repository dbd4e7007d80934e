/* HotSpot as a runtime: finds libjvm in a process, and reads the Java frames of a sample. */
#include <stdio.h>

#include "base/bytes.h"
#include "runtimes/jvm/innermost.h"

#define MAX_STEPS (4 * JVM_MAX_DEPTH)

/* What the files of one process come to. */
struct file_summary {
	struct jvm_range libjvm;
	bool is_launcher;
	bool is_starting; /* so libjvm's constructors have filled in its tables */
	bool is_openj9;
};

static struct file_summary summarise(struct bytes maps)
{
	struct file_summary files = { 0 };

	for (struct maps_line line; proc_maps_take(&maps, &line);) {
		struct bytes name = text_without_suffix(text_basename(line.path), " (deleted)");

		if (text_equals(name, "libjvm.so")) {
			if (!line.offset && !files.libjvm.end)
				files.libjvm.start = line.start;
			if (line.is_executable && files.libjvm.start && !files.libjvm.end)
				files.libjvm.end = line.end;
		}
		files.is_launcher |= text_is_one_of(name, "java libjli.so");
		files.is_starting |= text_equals(name, "libjava.so");
		files.is_openj9 |= text_starts_with(name, "libj9vm");
	}
	return files;
}

static enum runtime_match recognise(struct runtime_target *target, struct bytes maps,
				    struct runtime_version *version)
{
	struct jvm_process *process = target->process;
	struct loaded_elf libjvm;
	Elf64_Ehdr head;

	if (!text_contains(maps, "/libj") && !text_contains(maps, "/bin/java"))
		return RUNTIME_ABSENT;
	struct file_summary files = summarise(maps);

	if (files.is_openj9) {
		snprintf(version->text, sizeof(version->text), "OpenJ9");
		return RUNTIME_UNKNOWN_VERSION;
	}
	if (!files.libjvm.end)
		return files.is_launcher ? RUNTIME_TOO_EARLY : RUNTIME_ABSENT;
	if (!files.is_starting ||
	    !remote_memory_read(&target->memory, files.libjvm.start, &head, sizeof(head)) ||
	    !loaded_elf_init(&libjvm, &target->memory, files.libjvm.start,
			     (struct bytes){ (const char *)&head, sizeof(head) }))
		return RUNTIME_TOO_EARLY;
	bool is_known = jvm_layout_read(&process->layout, &libjvm);

	if (target->memory.is_gone)
		return RUNTIME_TOO_EARLY;
	process->libjvm = files.libjvm;
	if (process->layout.version)
		snprintf(version->text, sizeof(version->text), "%u%s", process->layout.version,
			 head.e_machine == EM_X86_64 ? "" : " on this CPU");
	return is_known && head.e_machine == EM_X86_64 ? RUNTIME_FOUND : RUNTIME_UNKNOWN_VERSION;
}

static enum runtime_reading read_stack(struct runtime_target *target, struct buffer *frames)
{
	struct jvm_reader *reader = target->cache;

	/* A second attempt has an empty cache. */
	for (int attempt = 0; attempt < 2; attempt++) {
		struct jvm_walk walk = { reader, target->sample, frames, .steps_left = MAX_STEPS };

		frames->size = 0;
		jvm_reader_begin(reader, target);
		if (!jvm_locate_code(reader, target->process))
			return RUNTIME_READ_NO_FRAMES;
		enum runtime_reading reading = jvm_walk_sample(&walk, target->thread);

		target->is_perishable |= walk.is_perishable;
		if (jvm_reader_confirm(reader))
			return reading;
	}
	return RUNTIME_READ_TORN;
}

static void reader_deinit(void *cache)
{
	jvm_reader_deinit(cache);
}

/* The kernel keeps 15 bytes of a thread's name. A pause runs in the VM's thread, among others. */
static const struct runtime_service services[] = {
	{ "[garbage collection]",
	  "GC Thread#|ParGC |G1 |CMS |Shenandoah "
	  "|ZWorker|ZDriver|ZDirector|ZStat|ZUnmapper|ZUncommitter|"
	  "XWorker|XDriver|XDirector|XStat|XUnmapper|XUncommitter",
	  "VM_G1|VM_GenCollect|VM_Serial|VM_Parallel|VM_Shenandoah|VM_Z|VM_X|VM_CMS|VM_CGC|"
	  "VM_CollectFor|VM_GC_Operation::doit|GenCollectedHeap::do_|SerialHeap::do_|"
	  "GenCollectedHeap::satisfy_failed|SerialHeap::satisfy_failed|G1CollectedHeap::do_|"
	  "SerialHeap::collect_at_safepoint|DefNewGeneration::collect|PSScavenge::invoke|"
	  "PSParallelCompact::invoke" },
	{ "[compilation]", "C1 Compiler|C2 Compiler|JVMCI|Sweeper thread",
	  "CompileBroker::compiler_thread_loop" },
	{ NULL },
};

const struct runtime jvm_runtime = {
	.frame_kind = FRAME_JVM,
	.programs = "java",
	.own_function = "JVM_StartThread",
	.compiles = true,
	.needs_perf = true,
	.services = services,
	.cache_size = sizeof(struct jvm_reader),
	.process_size = sizeof(struct jvm_process),
	.thread_size = sizeof(struct jvm_thread),
	.cache_deinit = reader_deinit,
	.recognise = recognise,
	.read_stack = read_stack,
};
