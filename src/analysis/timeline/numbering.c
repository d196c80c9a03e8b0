#include "timeline/numbering.h"

#include "event/time.h"

/* A bundle of a higher CPU fails the whole file. */
#define MOST_CPUS 1024

/* For each CPU's unknown thread. Real ids are below. */
#define FIRST_UNKNOWN_ID (FIRST_ALIAS - MOST_CPUS)

/* The shift is in whole seconds, so that a row's time is still easy to find. */
static void number_times(struct numbering *numbering)
{
	const struct selection *selection = numbering->schedule->selection;
	int64_t first = INT64_MAX;
	for (size_t i = 0; i < selection->stream_count; i++) {
		vector_for_each(run, &selection->streams[i].runs) {
			if (run->outline.start.key != TIME_NONE) {
				first = MIN(first, run->outline.start.key);
				break;
			}
		}
	}
	numbering->first_key = first == INT64_MAX ? 0 : first;
	if (first < 0)
		numbering->time_shift = (NS_PER_S - 1 - (wide_int)first) / NS_PER_S * NS_PER_S;
}

/* Traces of user space with one hostname are of one host, even without a kernel's trace. */
static void number_hosts(struct numbering *numbering)
{
	const struct schedule *schedule = numbering->schedule;
	const struct meanings *meanings = schedule->meanings;
	AUTO_POINTER(bool) is_needed = xcalloc(meanings->trace_count, sizeof(*is_needed));
	for (size_t i = meanings->trace_count + 1; i < schedule->threads.threads.count; i++)
		is_needed[meanings->traces[schedule->threads.threads.items[i].trace].host] = true;
	vector_for_each(cpu, &schedule->cpus)
		is_needed[cpu->trace] = true;
	AUTO_MAP by_name = { 0 };
	uint32_t *hosts = numbering->hosts = xcalloc(meanings->trace_count, sizeof(*hosts));
	for (size_t i = 0; i < meanings->trace_count; i++) {
		const struct trace_meaning *trace = &meanings->traces[i];
		const char *name = trace_is_user_space(trace) ? trace->origin.hostname : NULL;
		const uint32_t *same = name ? map_get(&by_name, name) : NULL;
		hosts[i] = !is_needed[i] ? HOST_NONE : same ? *same : numbering->host_count++;
		if (name && is_needed[i])
			map_put(&by_name, name, &hosts[i]);
		if (!numbering->kernel_release && trace->origin.is_linux)
			numbering->kernel_release = trace->origin.kernel_release;
	}
	for (size_t i = 0; i < meanings->trace_count; i++)
		hosts[i] = hosts[meanings->traces[i].host];
}

/* Each host's start at a round number, if they all fit that way. */
static void number_cpus(struct numbering *numbering)
{
	const struct schedule *schedule = numbering->schedule;
	uint64_t per_host = 10;
	vector_for_each(cpu, &schedule->cpus) {
		if (cpu->number == ID_NONE ? schedule_find_cpu(schedule, cpu->trace, 0)
					   : (uint64_t)cpu->number >= MOST_CPUS)
			return;
		while ((int64_t)per_host <= cpu->number)
			per_host *= 10;
	}
	vector_for_each(cpu, &schedule->cpus) {
		if (numbering->hosts[cpu->trace] * per_host + (uint64_t)MAX(cpu->number, 0) >=
		    MOST_CPUS)
			return;
	}
	numbering->cpus_per_host = (uint32_t)per_host;
}

/*
 * The kernel's threads keep their numbers. So do those of one namespace that only user space has.
 */
static void find_aliases(struct numbering *numbering)
{
	const struct thread_table *table = &numbering->schedule->threads;
	numbering->is_alias = xcalloc(table->threads.count, sizeof(*numbering->is_alias));
	AUTO(id_map) owners = { 0 }; /* by host and tid */
	for (uint32_t i = 1; i < table->threads.count; i++) {
		const struct thread *thread = thread_at(table, i);
		if (!(thread->flags & THREAD_IS_VIRTUAL) || thread->flags & THREAD_IS_UNKNOWN)
			continue;
		struct id_entry *entry =
			id_map_entry(&owners, (struct id_key){ numbering->hosts[thread->trace],
							       (uint64_t)thread->first.tid });
		if (!entry->value)
			id_map_set(&owners, entry, i);
	}
	for (uint32_t pass = 0; owners.count && pass < 2; pass++) {
		for (uint32_t i = 1; i < table->threads.count; i++) {
			const struct thread *thread = thread_at(table, i);
			struct id_key id = { numbering->hosts[thread->trace],
					     (uint64_t)thread->first.tid };
			const struct thread *owner = thread_at(table, id_map_get(&owners, id));
			bool is_virtual = thread->flags & THREAD_IS_VIRTUAL;
			if (pass && is_virtual)
				numbering->is_alias[i] =
					!(owner->flags & THREAD_IS_VIRTUAL) ||
					owner->pid_namespace != thread->pid_namespace;
			else if (!is_virtual && owner->flags & THREAD_IS_VIRTUAL)
				id_map_set(&owners, id_map_entry(&owners, id), i);
		}
	}
}

void numbering_init(struct numbering *numbering, const struct schedule *schedule)
{
	*numbering = (struct numbering){ schedule };
	number_times(numbering);
	number_hosts(numbering);
	number_cpus(numbering);
	find_aliases(numbering);
}

void numbering_deinit(struct numbering *numbering)
{
	free(numbering->hosts);
	free(numbering->is_alias);
}

uint32_t numbering_cpu(const struct numbering *numbering, size_t index)
{
	const struct cpu *cpu = &numbering->schedule->cpus.items[index];
	if (!numbering->cpus_per_host)
		return index < MOST_CPUS ? (uint32_t)index : CPU_NOT_SHOWN;
	return numbering->hosts[cpu->trace] * numbering->cpus_per_host +
	       (uint32_t)MAX(cpu->number, 0);
}

/* 0 if it cannot be shown. */
static uint32_t plain_id(const struct numbering *numbering, uint32_t trace, int64_t id)
{
	if (id <= 0 || id >= (numbering->host_count > 1 ? IDS_PER_HOST : FIRST_UNKNOWN_ID))
		return 0;
	uint64_t shown = (uint64_t)numbering->hosts[trace] * IDS_PER_HOST + (uint64_t)id;
	return shown < FIRST_UNKNOWN_ID ? (uint32_t)shown : 0;
}

uint32_t numbering_tid(const struct numbering *numbering, uint32_t thread,
		       const struct thread_identity *identity)
{
	uint32_t plain = plain_id(
		numbering, thread_at(&numbering->schedule->threads, thread)->trace, identity->tid);
	return plain && !numbering->is_alias[thread] ? plain : FIRST_ALIAS + thread;
}

uint32_t numbering_pid(const struct numbering *numbering, uint32_t thread,
		       const struct thread_identity *identity)
{
	const struct thread_table *table = &numbering->schedule->threads;
	const struct process *process = &table->processes.items[identity_process(table, identity)];
	uint32_t plain = plain_id(numbering, process->trace, process->pid);
	uint32_t leader = process->main_thread ? process->main_thread : thread;
	if (plain)
		return process->is_virtual && numbering->is_alias[leader] ? FIRST_ALIAS + leader
									  : plain;
	return leader == thread ? numbering_tid(numbering, thread, identity) : FIRST_ALIAS + leader;
}

uint32_t numbering_unknown_tid(uint32_t cpu)
{
	return FIRST_UNKNOWN_ID + cpu;
}
