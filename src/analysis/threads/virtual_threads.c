/*
 * The best witness is the CPU: an event of user space comes from the thread that the kernel's trace
 * has there. But two clocks are never quite the same, so that thread must also have the vtid, or
 * have none that is known and not another name. Where no switches tell, the kernel's own word on
 * namespaces serves, and lastly a thread of the same number that nothing contradicts.
 */
#include "threads/virtual_threads.h"

static const struct thread_identity *identity_of(const struct thread_scan *scan,
						 const struct live_thread *live)
{
	return thread_identity(scan->table, live->thread, INT64_MAX);
}

static bool names_agree(const struct thread_scan *scan, const struct live_thread *a,
			const struct live_thread *b)
{
	uint32_t one = identity_of(scan, a)->name, other = identity_of(scan, b)->name;
	return one == other || !one || !other;
}

static bool processes_agree(const struct thread_scan *scan, const struct live_thread *host,
			    const struct live_thread *virtual)
{
	const struct process *processes = scan->table->processes.items;
	const struct process *own = &processes[identity_of(scan, host)->process];
	int64_t vpid = processes[identity_of(scan, virtual)->process].pid;
	return own->pid == ID_NONE || vpid == ID_NONE || vpid == (own->vpid ? own->vpid : own->pid);
}

/* The pid that the kernel has for the process of @host, if the ids of @virtual tell it. */
static int64_t deduce_pid(const struct thread_scan *scan, const struct live_thread *host,
			  const struct live_thread *virtual)
{
	const struct thread_identity *inside = identity_of(scan, virtual);
	int64_t tid = identity_of(scan, host)->tid;
	int64_t vpid = scan->table->processes.items[inside->process].pid;
	if (!thread_is_known(scan->table, virtual->thread))
		return ID_NONE;
	return inside->tid == tid ? vpid : inside->tid == vpid ? tid : ID_NONE;
}

/* The two are of one process. The kernel's thread gets it, if the kernel has not told of one. */
static void link_processes(struct thread_scan *scan, struct live_thread *host,
			   const struct live_thread *virtual)
{
	uint32_t process = identity_of(scan, virtual)->process;
	if (!process)
		return;
	if (!identity_of(scan, host)->process)
		thread_scan_tell(scan,
				 &(struct thread_fact){ host->id, deduce_pid(scan, host, virtual),
							.on_cpu = host->thread });
	bool is_thread = thread_is_known(scan->table, virtual->thread);
	if (!identity_of(scan, host)->process) {
		uint32_t linked = identity_process(scan->table, identity_of(scan, virtual));
		/* It is in a container, and its vpid may yet turn out to be another's too. */
		bool may_be_shared = is_thread && !thread_of_live(scan, virtual)->pid_namespace;
		thread_scan_give_process(scan, host, linked && !may_be_shared ? linked : process);
		return;
	}
	uint32_t own = identity_process(scan->table, identity_of(scan, host));
	const struct process *processes = scan->table->processes.items;
	/* Without a vtid to confirm it, the CPU may have just gone to another process. */
	if (own && own != process &&
	    (is_thread || !processes[process].host_process || processes[own].vpid))
		thread_scan_link_process(scan, process, own);
}

static void link_threads(struct thread_scan *scan, struct live_thread *host,
			 const struct live_thread *virtual)
{
	struct thread *own = thread_of_live(scan, host);
	const struct thread *other = thread_of_live(scan, virtual);
	if (own->former_vtid != other->vtid)
		own->vtid = other->vtid;
	own->pid_namespace = own->pid_namespace ? own->pid_namespace : other->pid_namespace;
	link_processes(scan, host, virtual);
	/* The tracer asks for a thread's name once, so the kernel's is fresher. */
	if (!identity_of(scan, host)->name)
		thread_scan_name(scan, host,
				 scan->table->names.items[identity_of(scan, virtual)->name], true);
}

/* Whether what it stood for has died or taken another vtid, so that its number is now another's. */
static bool is_outlived(const struct thread_scan *scan, const struct live_thread *virtual)
{
	const struct thread *own = thread_of_live(scan, virtual);
	const struct thread *stood_for = thread_at(scan->table, own->host_thread);
	if (!(own->flags & THREAD_IS_UNKNOWN))
		return stood_for->flags & THREAD_HAS_DIED || stood_for->former_vtid == own->vtid;
	const struct process *processes = scan->table->processes.items;
	uint32_t host = processes[own->first.process].host_process;
	return host && !processes[host].living_threads;
}

void virtual_thread_sight(struct thread_scan *scan, struct live_thread *virtual,
			  struct live_thread *on_cpu)
{
	struct thread *own = thread_of_live(scan, virtual);
	const struct thread *host = thread_of_live(scan, on_cpu);
	bool was_sighted = virtual->flags & LIVE_WAS_SIGHTED;
	virtual->flags |= LIVE_WAS_SIGHTED;
	if (own->flags & THREAD_IS_UNKNOWN) {
		const struct process *process =
			&scan->table->processes.items[identity_of(scan, on_cpu)->process];
		if (!process->vpid || processes_agree(scan, on_cpu, virtual))
			link_processes(scan, on_cpu, virtual);
		return;
	}
	if (!thread_answers_to(host, own) && (host->vtid || !names_agree(scan, on_cpu, virtual))) {
		if (!was_sighted && own->host_thread != on_cpu->thread)
			own->host_thread = THREAD_NONE;
		return;
	}
	if (was_sighted && own->host_thread && own->host_thread != on_cpu->thread)
		own->flags |= THREAD_IS_SHARED;
	own->host_thread = own->flags & THREAD_IS_SHARED ? THREAD_NONE : on_cpu->thread;
	link_threads(scan, on_cpu, virtual);
}

/* Without a sighting. */
static void link_by_number(struct thread_scan *scan, struct live_thread *virtual, uint32_t trace)
{
	struct thread *own = thread_of_live(scan, virtual);
	uint32_t place = id_map_get(&scan->by_vtid, thread_id(trace, THREAD_IS_VIRTUAL,
							      own->pid_namespace, own->first.tid));
	struct live_thread *host = place ? &scan->live.items[place - 1] : NULL;
	/* One that has gone stays listed until the chapter ends. */
	if (!host || host->flags & LIVE_IS_GONE)
		host = thread_scan_find(scan, thread_id(trace, 0, 0, own->first.tid));
	else if (!own->pid_namespace)
		return;
	if (!host || !thread_answers_to(thread_of_live(scan, host), own))
		return;
	uint32_t told = thread_of_live(scan, host)->pid_namespace;
	bool is_sure = own->pid_namespace && (told || own->pid_namespace == HOST_PID_NAMESPACE);
	if (!is_sure && (own->pid_namespace || !names_agree(scan, host, virtual) ||
			 !processes_agree(scan, host, virtual)))
		return;
	own->host_thread = host->thread;
	/* A guess that a switch may yet overturn must leave no trace in the kernel's thread. */
	if (is_sure || !(scan->schedule->meanings->traces[trace].actions & SWITCHES))
		link_threads(scan, host, virtual);
}

struct live_thread *virtual_thread_tell(struct thread_scan *scan, const struct chapter_event *event,
					const struct class_meaning *meaning,
					struct live_thread *on_cpu)
{
	const struct trace_meaning *trace = &scan->schedule->meanings->traces[meaning->trace];
	struct thread_fact fact = { .pid = field_integer(event, meaning->emitter.vpid) };
	if (!virtual_id(event, meaning, &fact.id))
		return NULL;
	fact.pid = fact.pid > 0 ? fact.pid : trace->origin.pid;
	bool has_vtid = field_integer(event, meaning->emitter.vtid) > 0;
	struct text name = field_text(event, meaning->emitter.name);
	fact.name = has_vtid ? name : text_of(NULL);
	struct live_thread *virtual = thread_scan_find(scan, fact.id);
	fact.is_new = virtual && is_outlived(scan, virtual);
	virtual = thread_scan_tell(scan, &fact);
	const struct thread *own = thread_of_live(scan, virtual);
	thread_scan_name_process(scan, identity_of(scan, virtual)->process, name, false);
	if (on_cpu && (own->host_thread != on_cpu->thread || !(virtual->flags & LIVE_WAS_SIGHTED)))
		virtual_thread_sight(scan, virtual, on_cpu);
	else if (has_vtid && !own->host_thread && !(virtual->flags & LIVE_WAS_SIGHTED) &&
		 scan->schedule->meanings->traces[trace->host].origin.is_linux)
		link_by_number(scan, virtual, trace->host);
	/* The kernel's thread has outlasted a loss, in which it may have taken another name. */
	if (unlikely(scan->losses.first <= scan->key) && own->host_thread) {
		struct live_thread *host = thread_scan_find_thread(scan, own->host_thread);
		if (host)
			host->seen_at = scan->key;
	}
	return virtual;
}

void virtual_threads_find(struct thread_scan *scan, const struct live_thread *host)
{
	const struct meanings *meanings = scan->schedule->meanings;
	const struct thread *own = thread_of_live(scan, host);
	if (!own->pid_namespace || meanings->traces[own->trace].actions & SWITCHES)
		return;
	for (uint32_t trace = 0; trace < meanings->trace_count; trace++) {
		if (meanings->traces[trace].host != own->trace)
			continue;
		struct live_thread *virtual = thread_scan_find(
			scan, thread_id(trace, THREAD_IS_VIRTUAL, own->pid_namespace, own->vtid));
		if (virtual && !thread_of_live(scan, virtual)->host_thread)
			link_by_number(scan, virtual, own->trace);
	}
}

static void note_vtid(struct id_map *used, uint32_t trace, uint32_t vtid)
{
	id_map_set(used, id_map_entry(used, (struct id_key){ trace, vtid }), true);
}

void virtual_threads_finish(struct thread_scan *scan)
{
	if (!scan->schedule->gaps.list.count)
		return;
	AUTO(id_map) used = { 0 }; /* in containers */
	vector_for_each(thread, &scan->table->threads) {
		if (thread_vtid(thread) == thread->first.tid)
			continue;
		note_vtid(&used, thread->trace, thread->vtid);
		if (thread->former_vtid)
			note_vtid(&used, thread->trace, thread->former_vtid);
	}
	if (!used.count)
		return;
	vector_for_each(thread, &scan->table->threads) {
		const struct trace_meaning *trace =
			&scan->schedule->meanings->traces[thread->trace];
		if (thread->flags & THREAD_IS_VIRTUAL && !thread->pid_namespace &&
		    trace->origin.pid == ID_NONE &&
		    (!thread->host_thread ||
		     id_map_get(&used, (struct id_key){ trace->host, thread->vtid })))
			thread->flags |= THREAD_IS_AMBIGUOUS;
	}
}
