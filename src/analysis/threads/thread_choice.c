#include "threads/thread_choice.h"

#include <errno.h>

#include "base/nearest.h"
#include "select/predicate.h"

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

uint64_t thread_lists_key(const struct thread_list *lists, size_t count)
{
	uint64_t key = 0;
	for (size_t i = 0; i < count; i++)
		key = hash_string(hash_u64(key, lists[i].of_processes), lists[i].text);
	return key;
}

enum match {
	MATCH_NUMBER,
	MATCH_LAST_NAME,
	/* Every child of a shell has had its name, so this is only for a name that none kept. */
	MATCH_ANY_NAME,
	MATCH_COUNT,
};

/* People type a program's whole name, of which Linux keeps only the start. */
static bool name_matches(const char *name, const char *typed)
{
	return name && (strlen(name) == COMM_LENGTH ? skip_prefix(typed, name) != NULL
						    : streq(typed, name));
}

static bool had_name(const struct thread_table *threads, const struct thread_record *record,
		     const char *typed)
{
	for (record = record ? thread_table_last(threads, record) : NULL; record; record--) {
		if (name_matches(thread_name(threads, record), typed))
			return true;
		if (!record->is_renamed)
			break;
	}
	return false;
}

static const char *last_name(const struct schedule *schedule, const struct thread_record *record,
			     bool of_process)
{
	const struct thread_table *threads = &schedule->threads;
	return of_process ? thread_table_process_name(threads, schedule->meanings, record)
			  : thread_name(threads, thread_table_last(threads, record));
}

static bool matches(const struct schedule *schedule, const struct thread_record *record,
		    bool of_process, const struct operand *item, enum match match)
{
	const struct thread_table *threads = &schedule->threads;
	if (match == MATCH_NUMBER)
		return item->is_integer &&
		       item->integer == (of_process ? record->pid : record->tid);
	if (match == MATCH_LAST_NAME)
		return name_matches(last_name(schedule, record, of_process), item->text.data);
	return had_name(threads,
			of_process ? thread_table_main(threads, schedule->meanings, record)
				   : record,
			item->text.data);
}

/* Returns whether any thread matches. All records of a thread go together. */
static bool choose(const struct schedule *schedule, bool of_process, const struct operand *item,
		   enum match match, bool *is_chosen)
{
	const struct thread_table *threads = &schedule->threads;
	bool any = false, chosen = false;
	for (size_t i = 0; i < threads->records.count; i++) {
		const struct thread_record *record = &threads->records.items[i];
		if (!record->is_renamed)
			chosen = matches(schedule, record, of_process, item, match);
		is_chosen[i] |= chosen;
		any |= chosen;
	}
	return any;
}

static bool has_thread(const struct schedule *schedule, const struct operand *item)
{
	AUTO_POINTER(bool) ignored = xcalloc(schedule->threads.records.count, sizeof(*ignored));
	return choose(schedule, false, item, item->is_integer ? MATCH_NUMBER : MATCH_ANY_NAME,
		      ignored);
}

static struct error *refuse(const struct schedule *schedule, bool of_process,
			    const struct operand *item)
{
	const char *typed = item->text.data;
	const char *what = of_process ? "process" : "thread";
	if (!schedule->threads.records.count)
		return error_create(
			ENOENT, "the trace does not tell its threads; enable sched_switch, or add "
				"the contexts vtid and vpid");
	if (of_process && has_thread(schedule, item))
		return error_create(
			ENOENT,
			"the trace has no process `%s`, but has such a thread: look in "
			"threads/; lttng_statedump_process_state tells each thread's process",
			typed);
	AUTO(nearest) nearest = { typed };
	for (size_t i = 1; i < schedule->threads.names.count; i++)
		nearest_consider(&nearest, schedule->threads.names.items[i].bytes);
	return nearest_offer(
		&nearest,
		error_create(ENOENT, "the trace has no %s `%s`; profile/threads.csv lists them",
			     what, typed));
}

static struct error *choose_list(const struct schedule *schedule, const struct thread_list *list,
				 bool *is_chosen)
{
	AUTO(predicate) items = { 0 };
	TRY(parse(list, &items));
	vector_for_each(item, &items.operands) {
		enum match match = 0;
		while (match < MATCH_COUNT &&
		       !choose(schedule, list->of_processes, item, match, is_chosen))
			match++;
		if (match == MATCH_COUNT)
			return refuse(schedule, list->of_processes, item);
	}
	return NULL;
}

struct error *thread_choice_init(struct thread_choice *choice, const struct schedule *schedule,
				 const struct thread_list *lists, size_t count)
{
	size_t record_count = schedule->threads.records.count;
	*choice = (struct thread_choice){ &schedule->threads,
					  memset(xmalloc(record_count), true, record_count), true,
					  thread_lists_key(lists, count) };
	for (const struct thread_list *list = lists; list < lists + count; list++) {
		AUTO_POINTER(bool) is_listed = xcalloc(record_count, sizeof(*is_listed));
		TRY(choose_list(schedule, list, is_listed));
		for (size_t i = 0; i < record_count; i++)
			choice->is_chosen[i] &= is_listed[i];
		choice->takes_processes &= list->of_processes;
	}
	return NULL;
}

void thread_choice_deinit(struct thread_choice *choice)
{
	free(choice->is_chosen);
}
