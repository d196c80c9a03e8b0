#include "meanings/block_events.h"

/* clang-format off */
#define REQUEST { "!dev", "!sector", "!nr_sector", "rwbs", "rwbs", "bytes", "error", "errors" }

static const struct meaning meanings[] = {
	{ "block_rq_insert", BLOCK_INSERT, REQUEST },
	{ "block_rq_issue", BLOCK_ISSUE, REQUEST },
	{ "block_rq_requeue", BLOCK_REQUEUE, REQUEST },
	{ "block_rq_complete", BLOCK_COMPLETE, REQUEST },
	{ "lttng_statedump_block_device", BLOCK_DISK_NAME, { "!dev", [BLOCK_NAME] = "!diskname" } },
	{ "block:block_rq_insert", BLOCK_INSERT, REQUEST },
	{ "block:block_rq_issue", BLOCK_ISSUE, REQUEST },
	{ "block:block_rq_requeue", BLOCK_REQUEUE, REQUEST },
	{ "block:block_rq_complete", BLOCK_COMPLETE, REQUEST },
	{ NULL },
};
/* clang-format on */

const struct vocabulary block_vocabulary = { meanings, BIT(BLOCK_LETTERS) | BIT(BLOCK_NAME) };

/* lttng-modules' RWBS_FLAG_*. */
enum {
	RWBS_WRITE = 1 << 0,
	RWBS_DISCARD = 1 << 1,
	RWBS_READ = 1 << 2,
	RWBS_OLD_FLUSH = 1 << 7, /* up to LTTng 2.1, which has no bit for a barrier */
	RWBS_FLUSH = 1 << 8,
	RWBS_PREFLUSH = 1 << 10,
};

static bool has_old_flags(const struct trace_meaning *trace)
{
	const struct trace_class *class = trace->trace->schema->class;
	const struct environment_entry *major = trace_class_environment(class, "tracer_major");
	const struct environment_entry *minor = trace_class_environment(class, "tracer_minor");
	return major && minor && major->integer == 2 && minor->integer < 2;
}

/* Before Linux 4.8, a flush is a write without sectors that needs one; and a discard is a write. */
struct request_kind request_kind_of_flags(const struct trace_meaning *trace, uint64_t flags)
{
	bool flushes = flags & (RWBS_OLD_FLUSH | RWBS_FLUSH) &&
		       flags & (has_old_flags(trace) ? RWBS_OLD_FLUSH : RWBS_FLUSH);
	enum block_operation operation = flags & RWBS_DISCARD ? BLOCK_DISCARD
					 : flags & RWBS_WRITE ? BLOCK_WRITE
					 : flags & RWBS_READ  ? BLOCK_READ
					 : flushes	      ? BLOCK_FLUSH
							      : BLOCK_OTHER;
	return (struct request_kind){ operation, flushes || flags & RWBS_PREFLUSH };
}

/* The operation's letter, perhaps after an F for a flush that it needs, and then those of hints. */
struct request_kind request_kind_of_letters(struct text letters)
{
	static const char names[] = "NRWDF"; /* like enum block_operation */
	bool flushes = letters.length && *letters.bytes == 'F';
	size_t at = flushes && letters.length > 1 && strchr(names, letters.bytes[1]);
	const char *found = letters.length ? strchr(names, letters.bytes[at]) : NULL;
	return (struct request_kind){ found ? (enum block_operation)(found - names) : BLOCK_OTHER,
				      flushes };
}

const char *block_operation_name(enum block_operation operation)
{
	static const char *const names[] = { "other", "read", "write", "discard", "flush" };
	return names[operation];
}

/* Those of high priority, such as kworker/2:1H. */
bool is_block_worker(struct text name)
{
	const size_t length = strlen("kworker/");
	return name.length > length && memcmp(name.bytes, "kworker/", length) == 0 &&
	       name.bytes[name.length - 1] == 'H';
}
