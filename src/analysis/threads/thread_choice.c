#include "threads/thread_choice.h"

#include <errno.h>

#include "base/nearest.h"
#include "select/predicate.h"
#include "threads/schedule_hashes.h"

/* An item of a list is read as a value of `eq` is: it may be hexadecimal, as Zephyr's ids look. */
static struct error *parse(const struct thread_list *list, struct predicate *ret)
{
	AUTO_FREE char *test = xasprintf("tid:eq:%s", list->text);
	TRY(predicate_parse(ret, test));
	vector_for_each(item, &ret->operands) {
		if (!item->text.length)
			return error_create(
				EINVAL, "a list has numbers or names, with one comma between them");
	}
	return NULL;
}

struct error *thread_list_check(const struct thread_list *list)
{
	AUTO(predicate) items = { 0 };
	return parse(list, &items);
}

uint64_t thread_lists_hash(const struct thread_list *lists, size_t count)
{
	uint64_t hash = 0;
	for (size_t i = 0; i < count; i++) {
		hash = hash_string(hash_u64(hash, lists[i].of_processes), lists[i].text);
		if (lists[i].host)
			hash = hash_u64(hash, stream_set_hash(lists[i].host));
	}
	return hash;
}

/* Each is tried only if those before it find nothing. */
enum match {
	MATCH_NUMBER,
	MATCH_NUMBER_IN_CONTAINER,
	MATCH_LAST_NAME,
	/* Every child of a shell has had its name, so this is only for a name that none kept. */
	MATCH_ANY_NAME,
	MATCH_COUNT,
};

struct search {
	const struct thread_table *table;
	const bool *traces; /* like meanings.traces: those whose threads count */
	bool of_process;
	const struct operand *item;
	enum match match;
};

static size_t identity_count(const struct thread_table *table)
{
	return table->threads.count + table->changes.count;
}

/* People type a program's whole name, of which Linux keeps only the start. */
static bool name_matches(struct text name, const char *typed)
{
	return name.length && (name.length == COMM_LENGTH ? skip_prefix(typed, name.bytes) != NULL
							  : streq(typed, name.bytes));
}

static bool had_name(const struct thread_table *table, uint32_t thread, const char *typed)
{
	for (uint32_t at = thread_at(table, thread)->last_change; at;
	     at = table->changes.items[at].earlier) {
		if (name_matches(identity_name(table, &table->changes.items[at].identity), typed))
			return true;
	}
	return name_matches(identity_name(table, &thread_at(table, thread)->first), typed);
}

/* A name stands for all of a thread's life, so this is asked once for each. */
static bool thread_matches(const struct search *search, uint32_t thread)
{
	const struct thread_table *table = search->table;
	const char *typed = search->item->text.data;
	if (search->match == MATCH_NUMBER_IN_CONTAINER)
		return search->item->is_integer && search->item->integer &&
		       search->item->integer == thread_at(table, thread)->vtid;
	if (search->match == MATCH_ANY_NAME)
		return had_name(table, thread, typed);
	struct thread_identity last = thread_last_identity(table, thread);
	return name_matches(identity_name(table, &last), typed);
}

static bool process_matches(const struct search *search, uint32_t process)
{
	const struct process *own = &search->table->processes.items[process];
	const struct operand *item = search->item;
	if (search->match == MATCH_LAST_NAME)
		return name_matches(process_name(search->table, process), item->text.data);
	if (search->match == MATCH_ANY_NAME)
		return had_name(search->table, own->main_thread, item->text.data);
	return item->is_integer &&
	       (search->match == MATCH_NUMBER ? item->integer == own->pid
					      : own->vpid && item->integer == own->vpid);
}

/* Returns whether any thread matches. */
static bool choose(const struct search *search, bool *is_chosen)
{
	const struct thread_table *table = search->table;
	size_t thread_count = table->threads.count;
	size_t count = search->of_process ? table->processes.count : thread_count;
	bool is_by_tid = !search->of_process && search->match == MATCH_NUMBER;
	AUTO_POINTER(bool) matches = xcalloc(count, sizeof(*matches));
	for (uint32_t i = 1; !is_by_tid && i < count; i++)
		matches[i] =
			search->of_process ? process_matches(search, i) : thread_matches(search, i);
	bool any = false;
	for (size_t i = 1; i < identity_count(table); i++) {
		const struct thread_change *change =
			i < thread_count ? NULL : &table->changes.items[i - thread_count];
		uint32_t index = change ? change->thread : (uint32_t)i;
		const struct thread *thread = thread_at(table, index);
		const struct thread_identity *identity =
			change ? &change->identity : &thread->first;
		/* An event whose thread is unknown still counts for its process. */
		if (!index || thread->host_thread || !search->traces[thread->trace] ||
		    (!search->of_process && thread->flags & THREAD_IS_UNKNOWN))
			continue;
		bool is_match =
			is_by_tid
				? search->item->is_integer && search->item->integer == identity->tid
				: matches[search->of_process ? identity_process(table, identity)
							     : index];
		is_chosen[i] |= is_match;
		any |= is_match;
	}
	return any;
}

static bool choose_item(struct search search, bool *is_chosen)
{
	while (search.match < MATCH_COUNT && !choose(&search, is_chosen))
		search.match++;
	return search.match < MATCH_COUNT;
}

static struct error *refuse(const struct schedule *schedule, const struct thread_list *list,
			    struct search search)
{
	const struct thread_table *table = &schedule->threads;
	const char *typed = search.item->text.data, *owner = list->host ? "host" : "trace";
	if (table->threads.count == thread_of_trace((uint32_t)schedule->meanings->trace_count))
		return error_create(
			ENOENT, "the trace does not tell its threads; enable sched_switch, or add "
				"the contexts vtid and vpid");
	AUTO_POINTER(bool) ignored = xcalloc(identity_count(table), sizeof(*ignored));
	search.of_process = false;
	if (list->of_processes && choose_item(search, ignored))
		return error_create(
			ENOENT,
			"the %s has no process `%s`, but has such a thread: look in "
			"threads/; lttng_statedump_process_state tells each thread's process",
			owner, typed);
	AUTO(nearest) nearest = { typed };
	for (size_t i = 1; i < table->names.count; i++) {
		/* Another host may have that very name. */
		if (!list->host || !streq(typed, table->names.items[i].bytes))
			nearest_consider(&nearest, table->names.items[i].bytes);
	}
	return nearest_offer(&nearest,
			     error_create(ENOENT,
					  "the %s has no %s `%s`; profile/threads.csv lists them",
					  owner, list->of_processes ? "process" : "thread", typed));
}

static struct error *narrow(struct thread_choice *choice, const struct thread_list *list)
{
	const struct thread_table *table = &choice->schedule->threads;
	AUTO_POINTER(bool) is_listed = xcalloc(identity_count(table), sizeof(*is_listed));
	AUTO(predicate) items = { 0 };
	TRY(parse(list, &items));
	const struct meanings *meanings = choice->schedule->meanings;
	AUTO_POINTER(bool) traces = xcalloc(meanings->trace_count, sizeof(*traces));
	for (size_t i = 0; i < meanings->trace_count; i++)
		traces[i] =
			!list->host || stream_set_has_trace(list->host, meanings->traces[i].trace);
	vector_for_each(item, &items.operands) {
		struct search search = { table, traces, list->of_processes, item };
		if (!choose_item(search, is_listed))
			return refuse(choice->schedule, list, search);
	}
	for (size_t i = 0; i < identity_count(table); i++)
		choice->is_chosen[i] &= is_listed[i];
	return NULL;
}

/* Each chosen thread counts from the first chapter in which it can have events. */
static void find_chapter_hashes(struct thread_choice *choice)
{
	const struct schedule *schedule = choice->schedule;
	const struct thread_table *table = &schedule->threads;
	size_t count = schedule->chapters->list.count;
	uint64_t *hashes = choice->chapter_hashes = xcalloc(count, sizeof(*hashes));
	for (uint32_t i = 0; i < table->threads.count; i++) {
		if (choice->is_chosen[i])
			hashes[schedule_first_chapter(schedule, i)] += hash_u64(0, i);
	}
	for (size_t i = 0; i < table->changes.count; i++) {
		const struct thread_change *change = &table->changes.items[i];
		if (choice->is_chosen[table->threads.count + i])
			hashes[schedule_chapter_at(schedule, change->key)] +=
				hash_u64((uint64_t)change->key, change->thread);
	}
	vector_for_each(cpu, &schedule->cpus) {
		vector_for_each(implied, &cpu->implied) {
			if (choice->is_chosen[implied->thread])
				hashes[schedule_chapter_at(schedule, implied->key)] +=
					hash_u64(1, implied->thread);
		}
	}
	for (size_t i = 1; i < count; i++)
		hashes[i] += hashes[i - 1];
}

struct error *thread_choice_create(const struct schedule *schedule, const struct thread_list *lists,
				   size_t count, struct thread_choice **ret)
{
	size_t size = identity_count(&schedule->threads);
	struct thread_choice *choice = xmalloc(sizeof(*choice));
	*choice = (struct thread_choice){ schedule, memset(xmalloc(size), true, size),
					  thread_lists_hash(lists, count) };
	for (size_t i = 0; i < count; i++) {
		struct error *err = narrow(choice, &lists[i]);
		if (err) {
			thread_choice_destroy(choice);
			return err;
		}
	}
	if (schedule->chapter_hashes)
		find_chapter_hashes(choice);
	*ret = choice;
	return NULL;
}

void thread_choice_destroy(struct thread_choice *choice)
{
	if (!choice)
		return;
	free(choice->is_chosen);
	free(choice->chapter_hashes);
	free(choice);
}

uint64_t thread_choice_hash(const struct thread_choice *choice, size_t chapter)
{
	return choice->chapter_hashes && chapter < choice->schedule->chapters->list.count
		       ? hash_u64(choice->hash, choice->chapter_hashes[chapter])
		       : choice->hash;
}
