/*
 * The threads of a trace set, with the process and the names of each. A pid or a first name holds
 * from the thread's start, however late the trace tells it.
 */
#ifndef CTFFS_THREADS_THREAD_TABLE_H
#define CTFFS_THREADS_THREAD_TABLE_H

#include "base/id_map.h"
#include "base/varint.h"
#include "threads/meanings.h"

/* Who did something. Each trace numbers its threads apart. */
struct thread_id {
	int64_t tid; /* or ID_NONE */
	uint32_t trace; /* in meanings.traces */
	/* Only the process is known, and @tid is that of its main thread. */
	bool is_process;
};

static inline bool thread_is_known(struct thread_id thread)
{
	return thread.tid != ID_NONE && !thread.is_process;
}

static inline bool thread_equals(struct thread_id a, struct thread_id b)
{
	return (a.tid == b.tid) & (a.trace == b.trace) & (a.is_process == b.is_process);
}

/* For an event whose thread is unknown. */
static inline struct thread_id process_of(struct event *event, const struct class_meaning *meaning,
					  const struct trace_meaning *trace)
{
	return (struct thread_id){ event_pid(event, meaning, trace), meaning->trace, true };
}

/* A thread for as long as it has one name. */
struct thread_record {
	int64_t tid;
	int64_t since; /* a key */
	int64_t pid; /* or ID_NONE */
	uint32_t name; /* in thread_table.names */
	uint32_t trace : 31;
	uint32_t is_renamed : 1; /* the record before it is of the same thread */
};

/* A zeroed one is empty. Immutable once finished or decoded. */
struct thread_table {
	VECTOR(struct thread_record) records; /* then by trace, tid and key */
	VECTOR(struct text) names; /* each ends with a NUL; the first is none */
	struct arena arena;
	/* Once it is finished, the records of one tid are a run. */
	struct id_map runs_by_tid; /* to an index plus one */
	VECTOR(struct tid_run) runs;

	/* Until it is finished. Each leads to an index plus one. */
	struct id_map latest_records;
	struct map names_by_text;
};

void thread_table_deinit(struct thread_table *table);

/* What one event tells of a thread. */
struct thread_fact {
	uint32_t trace;
	int64_t tid, pid;
	struct text name;
	bool is_forked; /* whoever had its tid before was another */
	bool is_name_a_guess; /* it replaces no other */
};

/* Facts come in the order of their keys. */
void thread_table_add(struct thread_table *table, int64_t key, const struct thread_fact *fact);
/*
 * Before the fact of a fork in the kernel trace @host: if the child reuses a tid, user space too
 * has a new thread.
 */
void thread_table_reuse(struct thread_table *table, const struct meanings *meanings, uint32_t host,
			int64_t tid, int64_t key);
void thread_table_finish(struct thread_table *table, const struct meanings *meanings);

void thread_table_encode(const struct thread_table *table, struct buffer *out);
void thread_table_decode(struct thread_table *table, struct varint_reader *in);

/* Likewise, for one that was encoded before it was finished. */
void thread_table_resume(struct thread_table *table, struct varint_reader *in);

/* The record of @thread at @key; NULL if the trace has no such thread. */
const struct thread_record *thread_table_find(const struct thread_table *table,
					      struct thread_id thread, int64_t key);

/* Likewise, but of the thread that had its tid at @since, even if another has taken it by @key. */
const struct thread_record *thread_table_follow(const struct thread_table *table,
						struct thread_id thread, int64_t since,
						int64_t key);

/* The last record of the same thread, which has the name that it ended with. */
const struct thread_record *thread_table_last(const struct thread_table *table,
					      const struct thread_record *record);

/* The record of its process's main thread, in its own trace or else its host's; or NULL. */
const struct thread_record *thread_table_main(const struct thread_table *table,
					      const struct meanings *meanings,
					      const struct thread_record *record);

/* The last name of that thread, or the nearest thing that the trace has; or NULL. */
const char *thread_table_process_name(const struct thread_table *table,
				      const struct meanings *meanings,
				      const struct thread_record *record);

static inline struct text thread_name_text(const struct thread_table *table,
					   const struct thread_record *record)
{
	return table->names.items[record ? record->name : 0];
}

/* NULL if it has none. */
static inline const char *thread_name(const struct thread_table *table,
				      const struct thread_record *record)
{
	return thread_name_text(table, record).bytes;
}

/* Spares one thread's lookups the search, while they are for few threads. Zero it first. */
struct thread_cache {
	const struct thread_record *records[4096];
};

static inline bool thread_record_has(const struct thread_record *record, struct thread_id thread)
{
	return record->tid == thread.tid && record->trace == thread.trace;
}

/* The last key at which @record holds. */
static inline int64_t thread_record_until(const struct thread_table *table,
					  const struct thread_record *record)
{
	/* Only a tid's first record holds from the start. */
	return record == vector_last(&table->records) || record[1].since == INT64_MIN
		       ? INT64_MAX
		       : record[1].since - 1;
}

static inline const struct thread_record *thread_cache_find(struct thread_cache *cache,
							    const struct thread_table *table,
							    struct thread_id thread, int64_t key)
{
	const struct thread_record **slot =
		&cache->records[(uint64_t)(thread.tid ^ thread.tid >> 12) %
				ARRAY_SIZE(cache->records)];
	const struct thread_record *record = *slot;
	if (record && thread_record_has(record, thread) && record->since <= key &&
	    key <= thread_record_until(table, record))
		return record;
	return *slot = thread_table_find(table, thread, key);
}

#endif
