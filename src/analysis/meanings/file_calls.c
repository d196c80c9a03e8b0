#include "meanings/file_calls.h"

/* clang-format off */
#define FD { "fd", 0 }
#define FLAGS(position) [FILE_FLAGS] = { "flags", position }
/* They are behind a pointer, or have bits of their own. */
#define UNTOLD_FLAGS [FILE_FLAGS] = { "", UINT8_MAX }

/* By name. Both tracers call a parameter what Linux does. */
const struct file_call file_calls[] = {
	{ "" },
	{ "accept", CALL_OPENS, .kind = "socket" },
	{ "accept4", CALL_OPENS, { FLAGS(3) }, "socket" },
	{ "clone", CALL_CLONES, { [FILE_FLAGS] = { "clone_flags", 0 } } },
	{ "clone3", CALL_CLONES, { UNTOLD_FLAGS } },
	{ "close", CALL_CLOSES, { FD } },
	{ "close_range", CALL_CLOSES_RANGE, { FD, { "max_fd", 1 }, FLAGS(2) } },
	{ "connect", CALL_CONNECTS, { FD }, "socket" },
	{ "copy_file_range", CALL_SPLICES, { { "fd_out", 2 }, { "fd_in", 0 } } },
	{ "creat", CALL_OPENS },
	{ "dup", CALL_DUPLICATES, { { "fildes", 0 } } },
	{ "dup2", CALL_DUPLICATES, { { "oldfd", 0 }, { "newfd", 1 } } },
	{ "dup3", CALL_DUPLICATES, { { "oldfd", 0 }, { "newfd", 1 }, FLAGS(2) } },
	{ "eventfd", CALL_OPENS, .kind = "eventfd" },
	{ "eventfd2", CALL_OPENS, { FLAGS(1) }, "eventfd" },
	{ "execve", CALL_EXECUTES },
	{ "execveat", CALL_EXECUTES },
	{ "fanotify_init", CALL_OPENS, { UNTOLD_FLAGS }, "fanotify" },
	{ "fcntl", CALL_CONTROLS, { FD, { "cmd", 1 }, { "arg", 2 } } },
	{ "fcntl64", CALL_CONTROLS, { FD, { "cmd", 1 }, { "arg", 2 } } },
	{ "fdatasync", CALL_SYNCS, { FD } },
	{ "fork", CALL_CLONES },
	{ "fsync", CALL_SYNCS, { FD } },
	{ "inotify_init", CALL_OPENS, .kind = "inotify" },
	{ "inotify_init1", CALL_OPENS, { FLAGS(0) }, "inotify" },
	{ "io_uring_enter", CALL_SUBMITS, { FD, { "to_submit", 1 }, FLAGS(3) } },
	{ "io_uring_setup", CALL_OPENS_RING },
	{ "ioctl", CALL_CONTROLS_DEVICE, { FD, { "cmd", 1 } } },
	{ "memfd_create", CALL_OPENS, { UNTOLD_FLAGS }, "memfd" },
	{ "open", CALL_OPENS, { FLAGS(1) } },
	{ "open_by_handle_at", CALL_OPENS, { FLAGS(2) } },
	{ "openat", CALL_OPENS, { FLAGS(2) } },
	{ "openat2", CALL_OPENS, { UNTOLD_FLAGS } },
	{ "perf_event_open", CALL_OPENS, { UNTOLD_FLAGS }, "perf_event" },
	{ "pipe", CALL_OPENS_PAIR, .kind = "pipe" },
	{ "pipe2", CALL_OPENS_PAIR, { FLAGS(1) }, "pipe" },
	{ "pread64", CALL_READS, { FD } },
	{ "preadv", CALL_READS, { FD } },
	{ "preadv2", CALL_READS, { FD } },
	{ "pwrite64", CALL_WRITES, { FD } },
	{ "pwritev", CALL_WRITES, { FD } },
	{ "pwritev2", CALL_WRITES, { FD } },
	{ "read", CALL_READS, { FD } },
	{ "readv", CALL_READS, { FD } },
	{ "recv", CALL_READS, { FD } },
	{ "recvfrom", CALL_READS, { FD } },
	{ "recvmmsg", CALL_READS, { FD }, .counts_messages = true },
	{ "recvmmsg_time32", CALL_READS, { FD }, .counts_messages = true },
	{ "recvmmsg_time64", CALL_READS, { FD }, .counts_messages = true },
	{ "recvmsg", CALL_READS, { FD } },
	{ "send", CALL_WRITES, { FD } },
	{ "sendfile", CALL_SPLICES, { { "out_fd", 0 }, { "in_fd", 1 } } },
	{ "sendfile64", CALL_SPLICES, { { "out_fd", 0 }, { "in_fd", 1 } } },
	{ "sendmmsg", CALL_WRITES, { FD }, .counts_messages = true },
	{ "sendmsg", CALL_WRITES, { FD } },
	{ "sendto", CALL_WRITES, { FD, [FILE_FLAGS] = { "addr", 4 } } },
	{ "signalfd", CALL_OPENS, .kind = "signalfd" },
	{ "signalfd4", CALL_OPENS, { FLAGS(3) }, "signalfd" },
	{ "socket", CALL_OPENS, { [FILE_FLAGS] = { "type", 1 } }, "socket" },
	{ "socketpair", CALL_OPENS_PAIR, { [FILE_FLAGS] = { "type", 1 } }, "socket" },
	{ "splice", CALL_SPLICES, { { "fd_out", 2 }, { "fd_in", 0 } } },
	{ "sync_file_range", CALL_SYNCS, { FD } },
	{ "sync_file_range2", CALL_SYNCS, { FD } },
	{ "syncfs", CALL_SYNCS, { FD } },
	{ "tee", CALL_SPLICES, { { "fdout", 1 }, { "fdin", 0 } } },
	{ "timerfd_create", CALL_OPENS, { FLAGS(1) }, "timerfd" },
	{ "unshare", CALL_UNSHARES, { [FILE_FLAGS] = { "unshare_flags", 0 } } },
	{ "userfaultfd", CALL_OPENS, { FLAGS(0) }, "userfaultfd" },
	{ "vfork", CALL_CLONES },
	{ "vmsplice", CALL_SPLICES, { FD } },
	{ "write", CALL_WRITES, { FD } },
	{ "writev", CALL_WRITES, { FD } },
};

static const struct meaning dumps[] = {
	{ "lttng_statedump_file_descriptor", FILE_DUMPED,
	  { "!fd", [FILE_FLAGS] = "flags", [FILE_PATH] = "!filename", [FILE_PID] = "pid",
	    [FILE_TABLE] = "file_table_address" } },
	{ "lttng_statedump_process_state", FILE_TABLE_DUMPED,
	  { [FILE_TABLE] = "!file_table_address" } },
	{ NULL },
};
/* clang-format on */

uint32_t file_call_named(struct text name)
{
	if (!name.length)
		return 0;
	size_t at = PARTITION_POINT(i, 0, ARRAY_SIZE(file_calls),
				    strncmp(file_calls[i].name, name.bytes, name.length) < 0);
	return at < ARRAY_SIZE(file_calls) && text_equals(text_of(file_calls[at].name), name)
		       ? (uint32_t)at
		       : 0;
}

uint32_t file_call_numbered(int64_t number)
{
	static const char *const names[] = { "io_uring_setup", "io_uring_enter", [10] = "clone3",
					     "close_range", "openat2" };
	const uint64_t first = 425, index = (uint64_t)number - first;
	return index < ARRAY_SIZE(names) ? file_call_named(text_of(names[index])) : 0;
}

static const struct field_class *find_either(const struct event_class *event, const char *name,
					     const char *other, enum field_kind kind)
{
	const struct field_class *found = find_member(event->payload, name, kind);
	return found ? found : find_member(event->payload, other, kind);
}

static void bind_fields(const struct file_call *call, const struct event_class *event,
			const struct field_class **fields)
{
	for (size_t i = 0; i < FILE_ARGUMENTS; i++) {
		if (call->parameters[i].field)
			fields[i] = find_member(event->payload, call->parameters[i].field,
						KIND_INTEGER);
	}
	if (call->effect == CALL_CLONES)
		fields[FILE_FLAGS] = find_either(event, "clone_flags", "flags", KIND_INTEGER);
	fields[FILE_ARGUMENTS] = find_member(event->payload, "args", KIND_ARRAY);
	fields[FILE_PATH] = find_either(event, "filename", "pathname", KIND_TEXT);
	fields[FILE_PAIR] = find_either(event, "fildes", "socket", KIND_ARRAY);
	fields[FILE_PORT] = find_either(event, "dport", "sport", KIND_INTEGER);
	fields[FILE_IPV4] = find_member(event->payload, "v4addr", KIND_ARRAY);
	fields[FILE_IPV6] = find_member(event->payload, "v6addr", KIND_ARRAY);
}

const struct bound_meaning *file_meaning_bind(const struct meanings *meanings, uint32_t class,
					      struct arena *arena)
{
	static const struct vocabulary vocabulary = { dumps, BIT(FILE_PATH) };
	const struct catalog_class *own = &meanings->catalog->classes[class];
	const struct bound_meaning *common = meanings->classes[class].bound;
	bool is_entry = common->action == EVENT_SYSCALL_ENTRY;
	if (!is_entry && common->action != EVENT_SYSCALL_EXIT)
		return vocabulary_bind(&vocabulary, meanings->catalog, own, arena);
	struct file_meaning meaning = { { FILE_OTHER_CALL }, file_call_named(common->word) };
	if (common->word.length && !meaning.call)
		return &no_meaning;
	const struct file_call *call = &file_calls[meaning.call];
	bind_fields(call, own->event, meaning.bound.fields);
	/* LTTng has `unknown` for the few calls that are newer than itself. */
	bool is_any = !meaning.call && !strstr(event_class_name(own->event), "unknown");
	if (effect_is_transfer(call->effect) || is_any) {
		if (!is_entry)
			meaning.bound.action = FILE_TRANSFER_EXIT;
		else if (meaning.bound.fields[is_any ? FILE_ARGUMENTS : FILE_FD])
			meaning.bound.action = FILE_TRANSFER_ENTRY;
	}
	return arena_memdup(arena, &meaning, sizeof(meaning));
}

struct text dumped_file_name(struct text name)
{
	const char *colon =
		name.length && *name.bytes != '/' ? memchr(name.bytes, ':', name.length) : NULL;
	if (!colon)
		return name;
	struct text kind = { name.bytes, (size_t)(colon - name.bytes) };
	if (!text_equals(kind, text_of("anon_inode")))
		return kind;
	kind = (struct text){ colon + 1, name.length - kind.length - 1 };
	bool has_brackets = kind.length > 2 && *kind.bytes == '[';
	return has_brackets ? (struct text){ kind.bytes + 1, kind.length - 2 } : kind;
}
