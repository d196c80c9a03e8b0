#include "threads/thread_scan.h"

#include "base/delta.h"

static uint32_t trace_of_id(struct id_key id)
{
	return (uint32_t)(id.scope >> 35);
}

static uint32_t flags_of_id(struct id_key id)
{
	return id.scope >> 32 & 7;
}

static struct process *process_at(const struct thread_scan *scan, uint32_t process)
{
	return &scan->table->processes.items[process];
}

static struct thread_identity *latest_identity(const struct thread_scan *scan, uint32_t thread)
{
	return (struct thread_identity *)thread_identity(scan->table, thread, INT64_MAX);
}

static void map_set(struct id_map *map, struct id_key key, size_t value)
{
	id_map_set(map, id_map_entry(map, key), (uint32_t)value);
}

static uint32_t intern(struct thread_scan *scan, struct text name)
{
	if (!name.length)
		return NAME_NONE;
	void **slot = map_slot(&scan->names, name.bytes, name.length);
	if (!*slot) {
		*slot = (void *)scan->table->names.count;
		vector_push(&scan->table->names,
			    text_of(arena_strndup(&scan->table->arena, name.bytes, name.length)));
	}
	return (uint32_t)(uintptr_t)*slot;
}

/* Finding */

static struct live_thread *living(const struct thread_scan *scan, uint32_t place)
{
	struct live_thread *live = place ? &scan->live.items[place - 1] : NULL;
	return live && !(live->flags & LIVE_IS_GONE) ? live : NULL;
}

struct live_thread *thread_scan_find(const struct thread_scan *scan, struct id_key id)
{
	return living(scan, id_map_get(&scan->by_id, id));
}

struct live_thread *thread_scan_find_thread(const struct thread_scan *scan, uint32_t thread)
{
	const struct thread *own = thread_at(scan->table, thread);
	struct live_thread *live =
		thread_scan_find(scan, thread_id(own->trace, own->flags, own->pid_namespace,
						 latest_identity(scan, thread)->tid));
	return live && live->thread == thread ? live : NULL;
}

/* Changes */

/* Whether events that tell of @live may be lost after @since; if so, @ret is from when. */
static bool may_have_missed(const struct thread_scan *scan, const struct live_thread *live,
			    int64_t since, int64_t until, int64_t *ret)
{
	if (likely(scan->losses.first > until) || flags_of_id(live->id) || since >= until)
		return false;
	int64_t from, free_until;
	if (!gap_free_around(&scan->losses, trace_of_id(live->id), since + 1, &from, &free_until))
		free_until = since;
	*ret = saturating_add(free_until, 1);
	return free_until < until;
}

/* What it was is no longer known: it may have called exec, or be another that has its tid. */
static void forget_identity(struct thread_scan *scan, uint32_t thread, int64_t key)
{
	thread_table_add_change(scan->table, thread, key,
				(struct thread_identity){ latest_identity(scan, thread)->tid });
}

/* Two containers whose namespaces are not told show as one thread with two names in turn. */
static bool takes_turns(const struct thread_scan *scan, const struct thread *thread, uint32_t name)
{
	uint32_t earlier = scan->table->changes.items[thread->last_change].earlier;
	return thread->flags & THREAD_IS_VIRTUAL && !thread->pid_namespace && thread->last_change &&
	       !thread->host_thread &&
	       name == (earlier ? scan->table->changes.items[earlier].identity : thread->first)
			       .name;
}

static NOINLINE void rename_thread(struct thread_scan *scan, struct live_thread *live,
				   struct text name, bool may_be_old)
{
	struct thread *thread = thread_of_live(scan, live);
	struct thread_identity *latest = latest_identity(scan, live->thread);
	int64_t lost_since;
	bool is_after_loss = may_have_missed(scan, live, live->named_at, scan->key, &lost_since);
	if (thread->flags & THREAD_IS_SHARED || (may_be_old && latest->name && !is_after_loss))
		return;
	live->named_at = scan->key;
	if (!latest->name && !thread->last_change && !is_after_loss) {
		latest->name = intern(scan, name);
		return;
	}
	if (is_after_loss && latest->name)
		forget_identity(scan, live->thread, lost_since);
	struct thread_identity renamed = *latest_identity(scan, live->thread);
	renamed.name = intern(scan, name);
	if (takes_turns(scan, thread, renamed.name))
		thread->flags |= THREAD_IS_SHARED;
	thread_table_add_change(scan->table, live->thread, scan->key, renamed);
}

void thread_scan_name(struct thread_scan *scan, struct live_thread *live, struct text name,
		      bool may_be_old)
{
	if (!name.length)
		return;
	if (likely(text_equals(scan->table->names.items[latest_identity(scan, live->thread)->name],
			       name)))
		live->named_at = scan->key;
	else
		rename_thread(scan, live, name, may_be_old);
}

/* Processes */

void thread_scan_name_process(struct thread_scan *scan, uint32_t process, struct text name,
			      bool is_told)
{
	struct process *own = process_at(scan, process);
	if (!process || !name.length || (!is_told && (own->name || is_tracer_thread(name))))
		return;
	own->name = intern(scan, name);
	own->name_is_told = is_told;
}

void thread_scan_link_process(struct thread_scan *scan, uint32_t virtual, uint32_t host)
{
	struct process *own = process_at(scan, virtual), *other = process_at(scan, host);
	other->vpid = own->vpid;
	if (own->host_process) {
		const struct process *before = process_at(scan, own->host_process);
		own->is_shared |=
			!before->is_virtual && !other->is_virtual && before->pid != other->pid;
		if (other->is_virtual || !before->is_virtual)
			return;
	}
	own->host_process = host;
	thread_scan_name_process(scan, host, scan->table->names.items[own->name],
				 own->name_is_told);
}

void thread_scan_give_process(struct thread_scan *scan, struct live_thread *live, uint32_t process)
{
	struct thread *thread = thread_of_live(scan, live);
	struct thread_identity *latest = latest_identity(scan, live->thread);
	struct process *own = process_at(scan, process);
	uint32_t before = latest->process;
	own->living_threads++;
	if (!(thread->flags & THREAD_IS_UNKNOWN) &&
	    own->pid == (own->is_virtual && thread->vtid ? thread->vtid : latest->tid))
		own->main_thread = live->thread;
	/* The kernel now tells the process that only user space had. */
	if (before)
		thread_scan_link_process(scan, before, process);
	if (thread->last_change && !latest->name) {
		thread_table_add_change(scan->table, live->thread, scan->key,
					(struct thread_identity){ latest->tid, process });
		return;
	}
	uint32_t at = thread->last_change;
	for (struct thread_change *change; at; at = change->earlier) {
		change = &scan->table->changes.items[at];
		if (!change->identity.name || change->identity.process != before)
			return;
		change->identity.process = process;
	}
	thread->first.process = process;
}

/* All threads of a trace that has only one process are in it, whatever namespace they name. */
static struct id_key process_id(const struct thread_scan *scan, struct id_key thread, int64_t pid)
{
	uint32_t trace = trace_of_id(thread);
	bool is_alone = scan->schedule->meanings->traces[trace].origin.pid != ID_NONE;
	return thread_id(trace, flags_of_id(thread) & THREAD_IS_VIRTUAL,
			 is_alone ? 0 : (uint32_t)thread.scope, pid);
}

static uint32_t obtain_process(struct thread_scan *scan, struct id_key thread, int64_t pid,
			       bool is_new)
{
	struct id_key id = process_id(scan, thread, pid);
	struct id_entry *entry = id_map_entry(&scan->processes, id);
	if (entry->value && !is_new)
		return entry->value;
	uint32_t process = (uint32_t)scan->table->processes.count;
	id_map_set(&scan->processes, entry, process);
	bool is_virtual = flags_of_id(id);
	vector_push(&scan->table->processes,
		    (struct process){ pid, trace_of_id(id), .vpid = is_virtual ? (uint32_t)pid : 0,
				      .is_virtual = is_virtual });
	struct live_thread *main = id.id == thread.id ? NULL : thread_scan_find(scan, id);
	if (main && !latest_identity(scan, main->thread)->process)
		thread_scan_give_process(scan, main, process);
	return process;
}

/* Births and deaths */

static void add_note(struct thread_scan *scan, uint32_t thread, enum note_kind kind)
{
	int64_t tid = kind == NOTE_TAKES_ID ? latest_identity(scan, thread)->tid : 0;
	struct stream_pos at = event_resume_point(scan->event).at;
	vector_push(&scan->schedule->thread_notes,
		    (struct thread_note){ scan->key, at.bit, scan->event->packet->stream, at.packet,
					  tid, thread, kind });
}

static void free_number(struct thread_scan *scan, struct live_thread *live)
{
	live->flags |= LIVE_IS_GONE;
	vector_push(&scan->gone, (uint32_t)(live - scan->live.items));
}

enum note_kind thread_scan_bury(struct thread_scan *scan, struct live_thread *live)
{
	free_number(scan, live);
	thread_of_live(scan, live)->flags |= THREAD_HAS_DIED;
	uint32_t process = latest_identity(scan, live->thread)->process;
	struct process *own = process_at(scan, process);
	if (!process || --own->living_threads || own->is_virtual)
		return NOTE_DEATH;
	struct id_entry *entry =
		id_map_entry(&scan->processes, process_id(scan, live->id, own->pid));
	if (entry->value == process)
		id_map_set(&scan->processes, entry, 0);
	return NOTE_LAST_DEATH;
}

void thread_scan_note_death(struct thread_scan *scan, struct live_thread *live)
{
	add_note(scan, live->thread, thread_scan_bury(scan, live));
}

/* Gives @live a place, and its number from now on. */
static struct live_thread *admit(struct thread_scan *scan, struct live_thread live)
{
	struct id_entry *entry = id_map_entry(&scan->by_id, live.id);
	struct live_thread *before = living(scan, entry->value);
	if (before)
		thread_scan_note_death(scan, before);
	if (entry->value)
		add_note(scan, live.thread, NOTE_TAKES_ID);
	size_t place = scan->free_places.count ? scan->free_places.items[--scan->free_places.count]
					       : scan->live.count++;
	id_map_set(&scan->by_id, entry, (uint32_t)place + 1);
	scan->live.items[place] = live;
	return &scan->live.items[place];
}

static NOINLINE struct live_thread *add_thread(struct thread_scan *scan,
					       const struct thread_fact *fact)
{
	uint32_t thread = (uint32_t)scan->table->threads.count, flags = flags_of_id(fact->id);
	bool has_vtid = flags == THREAD_IS_VIRTUAL;
	vector_push(&scan->table->threads,
		    (struct thread){ { (int64_t)fact->id.id },
				     trace_of_id(fact->id),
				     .vtid = has_vtid ? (uint32_t)fact->id.id : 0,
				     .pid_namespace = (uint32_t)fact->id.scope,
				     .flags = flags });
	struct live_thread *live =
		admit(scan, (struct live_thread){ fact->id, scan->key, scan->key, thread,
						  (uint32_t)scan->schedule->rosters.count });
	/* Other threads may have told of the process that this is the main thread of. */
	uint32_t process = fact->is_new || fact->pid != ID_NONE
				   ? PROCESS_NONE
				   : id_map_get(&scan->processes, fact->id);
	if (process && !process_at(scan, process)->main_thread)
		thread_scan_give_process(scan, live, process);
	return live;
}

static bool is_another(const struct thread_scan *scan, const struct live_thread *live,
		       const struct thread_fact *fact)
{
	int64_t lost_since;
	/* One that is exiting may have died in a loss, unless it still has its CPU. */
	if (fact->is_new ||
	    (unlikely(live->flags & LIVE_IS_EXITING) && live->thread != fact->on_cpu &&
	     may_have_missed(scan, live, live->seen_at, scan->key, &lost_since)))
		return true;
	if (fact->pid == ID_NONE)
		return false;
	/* A thread never changes its process, so another pid shows a fork that was not traced. */
	const struct process *process =
		process_at(scan, latest_identity(scan, live->thread)->process);
	return process->pid != fact->pid && process->pid != ID_NONE &&
	       process->is_virtual == (flags_of_id(fact->id) != 0);
}

static void put_on_roster(struct thread_scan *scan, struct live_thread *live)
{
	if (likely(live->roster == scan->schedule->rosters.count))
		return;
	live->roster = (uint32_t)scan->schedule->rosters.count;
	vector_push(&scan->schedule->inherited, live->thread);
}

struct live_thread *thread_scan_tell(struct thread_scan *scan, const struct thread_fact *fact)
{
	struct live_thread *live = thread_scan_find(scan, fact->id);
	if (unlikely(!live || is_another(scan, live, fact)))
		live = add_thread(scan, fact);
	put_on_roster(scan, live);
	live->seen_at = scan->key;
	thread_scan_name(scan, live, fact->name, fact->name_may_be_old);
	if (fact->pid == ID_NONE)
		return live;
	uint32_t known = latest_identity(scan, live->thread)->process;
	if (unlikely(!known ||
		     process_at(scan, known)->is_virtual > (flags_of_id(fact->id) != 0))) {
		bool leads = fact->is_new && fact->pid == (int64_t)fact->id.id;
		thread_scan_give_process(scan, live,
					 obtain_process(scan, fact->id, fact->pid, leads));
	}
	return live;
}

static struct id_key container_id(const struct thread *thread, uint32_t pid_namespace)
{
	return thread_id(thread->trace, THREAD_IS_VIRTUAL, pid_namespace, thread->vtid);
}

static void list_by_vtid(struct thread_scan *scan, const struct live_thread *live)
{
	const struct thread *thread = thread_of_live(scan, live);
	size_t place = (size_t)(live - scan->live.items) + 1;
	if (live->level <= 1)
		return;
	map_set(&scan->by_vtid, container_id(thread, thread->pid_namespace), place);
	map_set(&scan->by_vtid, container_id(thread, 0), place);
}

void thread_scan_tell_namespace(struct thread_scan *scan, struct live_thread *live, int64_t level,
				int64_t pid_namespace, int64_t vtid, int64_t vpid)
{
	struct thread *thread = thread_of_live(scan, live);
	const struct thread_identity *latest = latest_identity(scan, live->thread);
	if (level == ID_NONE)
		level = vtid != latest->tid;
	if (vtid <= 0 || level < 0 || level + 1 < live->level)
		return;
	live->level = (uint32_t)level + 1;
	thread->vtid = (uint32_t)vtid;
	if (pid_namespace > 0)
		thread->pid_namespace = (uint32_t)pid_namespace;
	if (latest->process && (vpid > 0 || process_at(scan, latest->process)->pid == latest->tid))
		process_at(scan, latest->process)->vpid = (uint32_t)(vpid > 0 ? vpid : vtid);
	list_by_vtid(scan, live);
}

struct live_thread *thread_scan_renumber(struct thread_scan *scan, struct live_thread *live,
					 int64_t tid)
{
	put_on_roster(scan, live);
	struct live_thread moved = *live;
	struct thread_identity identity = *latest_identity(scan, live->thread);
	moved.id.id = (uint64_t)(identity.tid = tid);
	free_number(scan, live);
	thread_table_add_change(scan->table, moved.thread, scan->key, identity);
	bool is_noted = id_map_get(&scan->by_id, moved.id);
	live = admit(scan, moved);
	if (!is_noted)
		add_note(scan, live->thread, NOTE_TAKES_ID);
	struct process *process = process_at(scan, identity.process);
	if (identity.process)
		process->main_thread = live->thread;
	struct thread *thread = thread_of_live(scan, live);
	thread->former_vtid = (uint32_t)thread_vtid(thread);
	thread->vtid = process->vpid;
	list_by_vtid(scan, live);
	return live;
}

/* The scan as a whole */

static void unlist(struct id_map *map, struct id_key key, uint32_t place)
{
	struct id_entry *entry = id_map_entry(map, key);
	if (entry->value == place + 1)
		id_map_set(map, entry, 0);
}

void thread_scan_end_chapter(struct thread_scan *scan)
{
	vector_for_each(place, &scan->gone) {
		struct live_thread *live = &scan->live.items[*place];
		const struct thread *thread = thread_of_live(scan, live);
		unlist(&scan->by_id, live->id, *place);
		if (live->level > 1) {
			unlist(&scan->by_vtid, container_id(thread, thread->pid_namespace), *place);
			unlist(&scan->by_vtid, container_id(thread, 0), *place);
		}
		*live = (struct live_thread){ .flags = LIVE_IS_GONE };
		vector_push(&scan->free_places, *place);
	}
	scan->gone.count = 0;
}

/* A thread that went on after a loss, and that nothing has named since. */
void thread_scan_finish(struct thread_scan *scan)
{
	vector_for_each(live, &scan->live) {
		int64_t lost_since;
		if (live->thread && latest_identity(scan, live->thread)->name &&
		    may_have_missed(scan, live, live->named_at, live->seen_at, &lost_since))
			forget_identity(scan, live->thread, lost_since);
	}
}

void thread_scan_find_losses(struct thread_scan *scan)
{
	const struct schedule *schedule = scan->schedule;
	AUTO(gaps) lost = { 0 };
	vector_for_each(gap, &schedule->gaps.list) {
		/* The others are what the scan has found of switches. */
		if (gap->stream != STREAM_NONE || gap->is_total)
			vector_push(&lost.list, *gap);
	}
	AUTO_POINTER(bool)
	telling = meanings_classes(schedule->meanings,
				   BIT(EVENT_SWITCH) | BIT(EVENT_FORK) | BIT(EVENT_EXEC));
	gap_map_deinit(&scan->losses);
	gap_map_init(&scan->losses, &lost, schedule_index(schedule)->trace_set, telling);
}

void thread_scan_init(struct thread_scan *scan, struct schedule *schedule)
{
	*scan = (struct thread_scan){ schedule, &schedule->threads, INT64_MIN };
}

void thread_scan_deinit(struct thread_scan *scan)
{
	gap_map_deinit(&scan->losses);
	free(scan->live.items);
	free(scan->free_places.items);
	free(scan->gone.items);
	id_map_deinit(&scan->by_id);
	id_map_deinit(&scan->by_vtid);
	id_map_deinit(&scan->processes);
	map_deinit(&scan->names);
}

void thread_scan_start(struct thread_scan *scan)
{
	struct thread_table *table = scan->table;
	const struct meanings *meanings = scan->schedule->meanings;
	vector_push(&table->threads, (struct thread){ { ID_NONE } });
	vector_push(&table->changes, (struct thread_change){ .key = INT64_MIN });
	vector_push(&table->processes, (struct process){ ID_NONE });
	vector_push(&table->names, text_of(NULL));
	for (uint32_t i = 0; i < meanings->trace_count; i++) {
		const struct origin *origin = &meanings->traces[i].origin;
		uint32_t flags =
			origin->is_linux ? THREAD_IS_IDLE : THREAD_IS_UNKNOWN | THREAD_IS_VIRTUAL;
		struct thread_identity identity = { origin->is_linux ? 0 : origin->pid };
		if (origin->idle_count && !origin->is_linux) {
			flags = THREAD_IS_IDLE;
			identity.tid = origin->idle_tids[0];
			identity.name = intern(scan, text_of("idle"));
		} else if (identity.tid != ID_NONE) {
			identity.process = obtain_process(
				scan, thread_id(i, flags, 0, identity.tid), identity.tid, true);
			thread_scan_name_process(
				scan, identity.process,
				text_of(origin->is_linux ? "swapper" : origin->process_name), true);
		}
		vector_push(&table->threads, (struct thread){ identity, i, .flags = flags });
	}
}

void thread_scan_encode(const struct thread_scan *scan, struct buffer *out)
{
	AUTO_VECTOR(struct live_thread) live = { 0 };
	vector_for_each(one, &scan->live) {
		if (one->thread)
			vector_push(&live, *one);
	}
	delta_put_vector(out, &live);
	for (size_t i = 0; i < scan->processes.capacity; i++) {
		const struct id_entry *entry = &scan->processes.entries[i];
		if (!entry->value)
			continue;
		varint_put(out, entry->value);
		varint_put(out, entry->key.scope);
	}
	varint_put(out, PROCESS_NONE);
}

void thread_scan_decode(struct thread_scan *scan, struct varint_reader *in)
{
	for (size_t i = 1; i < scan->table->names.count; i++)
		map_put(&scan->names, scan->table->names.items[i].bytes, (void *)i);
	delta_get_vector(in, &scan->live);
	vector_for_each(live, &scan->live) {
		map_set(&scan->by_id, live->id, (size_t)(live - scan->live.items) + 1);
		list_by_vtid(scan, live);
	}
	/* Put back in the order of a larger map's places, they would all crowd into a few. */
	while (scan->processes.capacity <= 2 * scan->live.count)
		id_map_grow(&scan->processes);
	for (uint32_t process; (process = (uint32_t)varint_get(in));)
		map_set(&scan->processes,
			(struct id_key){ varint_get(in), (uint64_t)process_at(scan, process)->pid },
			process);
}
