/* A thread's value is the call that it is in, if that uses or changes descriptors. */
#include "analyses/io.h"

#include <arpa/inet.h>
#include <assert.h>

#include "engine/engine.h"
#include "format/number.h"
#include "meanings/file_calls.h"
#include "system/descriptor_tree.h"
#include "system/descriptors.h"
#include "system/syscall.h"

/* Among this many transfers there is a close, if closes are recorded. */
#define TRANSFERS_PER_CLOSE 1000

/* Its bytes are the name of the file that it uses or will open. */
struct open_call {
	struct span span;
	struct syscall call;
	int64_t flags; /* its FILE_FLAGS; 0 if it has none, and ID_NONE if they are not told */
	int64_t socket_since; /* of the one that it connects */
	int32_t fd;
	uint32_t file_flags;
	uint16_t index; /* in file_calls */
	uint16_t effect; /* CALL_CHANGES_NOTHING once it has returned */
	uint32_t names_source;
	int32_t hidden_fd; /* the one that it replaces if it succeeds, or -1 */
	uint32_t has_forked;
};

static_assert(sizeof(struct open_call) >= TREE_VALUE_SIZE, "descriptors share the state");

/* A user may record only some calls. The descriptors below this number may then change unseen. */
static struct error *load_unfollowed(struct engine *engine, void **facts, uint64_t *hash)
{
	static const int32_t none = 0, standard = 3, all = INT32_MAX;
	const struct span_table *table = engine_table_of(engine, &io_tracker);
	const struct meanings *meanings = engine->meanings;
	const uint64_t *counts = engine->schedule->selection->table_counts;
	bool has_closes = false, has_duplicates = false;
	vector_for_each(binding, &table->classes) {
		if (meanings->classes[binding->class].bound->action != EVENT_SYSCALL_ENTRY)
			continue;
		uint32_t index = CONTAINER_OF(binding->own, const struct file_meaning, bound)->call;
		const struct file_call *call = &file_calls[index];
		bool is_any = !index && binding->own->action == FILE_TRANSFER_ENTRY;
		has_closes |= (is_any || call->effect == CALL_CLOSES) &&
			      counts[meanings->catalog->classes[binding->class].table->index];
		has_duplicates |= is_any || call->effect == CALL_DUPLICATES;
	}
	bool is_short = span_table_beginnings(table, meanings, counts) < TRANSFERS_PER_CLOSE;
	const int32_t *found = is_short		? &none
			       : !has_closes	? &all
			       : has_duplicates ? &none
						: &standard;
	*facts = (void *)found;
	*hash = (uint64_t)*found;
	return NULL;
}

static const struct prescan unfollowed_prescan = { load_unfollowed };

/* Entries */

static uint32_t call_of_class(const struct run *run)
{
	return CONTAINER_OF(run->own, const struct file_meaning, bound)->call;
}

static uint32_t call_at_hand(struct run *run)
{
	if (likely(call_of_class(run)))
		return call_of_class(run);
	struct syscall call = syscall_at_hand(run);
	uint32_t index = file_call_named(syscall_name(run, call, run->event->thread, run->key));
	return index ? index : file_call_numbered(call.number);
}

static ALWAYS_INLINE int64_t argument(const struct run *run, const struct file_call *call,
				      enum file_argument which)
{
	if (likely(run->own->fields[which]))
		return run_own_integer(run, which);
	return call->parameters[which].field
		       ? field_element(run->event, run->own->fields[FILE_ARGUMENTS],
				       call->parameters[which].position)
		       : ID_NONE;
}

/* perf widens a descriptor to 64 bits, with or without its sign. */
static int32_t fd_of(int64_t number)
{
	return number == ID_NONE ? -1 : (int32_t)number;
}

static void keep_file(struct run *run, struct open_call *open, struct open_file file)
{
	struct buffer *name = state_bytes(run->state, open);
	name->length = 0;
	buffer_append(name, file.name.bytes, file.name.length);
	open->file_flags = file.flags;
}

/* Where the event at hand has an address and a port. */
static void keep_peer(struct run *run, struct open_call *open)
{
	const struct field_class *const *fields = run->own->fields;
	int64_t port = run_own_integer(run, FILE_PORT);
	bool is_ipv6 = field_element(run->event, fields[FILE_IPV6], 7) != ID_NONE;
	if (port <= 0 || (!is_ipv6 && field_element(run->event, fields[FILE_IPV4], 3) == ID_NONE))
		return;
	uint8_t address[16] = { 0 };
	for (int i = 0; i < (is_ipv6 ? 16 : 4); i++)
		address[i] =
			(uint8_t)(is_ipv6 ? field_element(run->event, fields[FILE_IPV6], i / 2) >>
						    (i % 2 ? 0 : 8)
					  : field_element(run->event, fields[FILE_IPV4], i));
	char text[INET6_ADDRSTRLEN];
	inet_ntop(is_ipv6 ? AF_INET6 : AF_INET, address, text, sizeof(text));
	keep_file(run, open,
		  (struct open_file){
			  run_printf(run, is_ipv6 ? "[%s]:%u" : "%s:%u", text, (uint16_t)port),
			  FILE_IS_PEER });
}

static bool is_pipe(struct open_file file)
{
	return text_equals(file.name, text_of("pipe"));
}

static void enter_transfer(struct run *run, struct open_call *open, int32_t source)
{
	struct open_file file = descriptor_find(run, open->fd);
	if (source >= 0 && is_pipe(file)) {
		struct open_file from = descriptor_find(run, source);
		open->span.flags |= file.flags & FILE_IS_DOUBTFUL ? SPAN_IS_DOUBTFUL : 0;
		if (!is_pipe(from)) {
			file = from;
			open->fd = source;
			open->names_source = true;
		}
	}
	/* A datagram may be sent to another address than its socket is connected to. */
	if (open->flags && file.flags & FILE_IS_PEER)
		file.name = text_of("socket");
	const int32_t *unfollowed = run_facts(run, &unfollowed_prescan, NULL);
	if (file.flags & FILE_IS_DOUBTFUL || (file.name.length && open->fd < *unfollowed))
		open->span.flags |= SPAN_IS_DOUBTFUL;
	keep_file(run, open, file);
	run_begin(run, &open->span);
}

/* Makes a call of fcntl() or ioctl() the simpler one that its command amounts to. */
static void take_command(struct open_call *open, int64_t command)
{
	bool is_ioctl = open->effect == CALL_CONTROLS_DEVICE;
	open->effect = CALL_CHANGES_NOTHING;
	if (is_ioctl && (command == LINUX_FIOCLEX || command == LINUX_FIONCLEX)) {
		open->effect = CALL_SETS_FLAGS;
		open->flags = command == LINUX_FIOCLEX ? LINUX_O_CLOEXEC : 0;
	} else if (!is_ioctl && command == LINUX_F_SETFD) {
		open->effect = CALL_SETS_FLAGS;
		if (open->flags != ID_NONE)
			open->flags = open->flags & LINUX_FD_CLOEXEC ? LINUX_O_CLOEXEC : 0;
	} else if (!is_ioctl && (command == LINUX_F_DUPFD || command == LINUX_F_DUPFD_CLOEXEC)) {
		open->effect = CALL_DUPLICATES;
		open->flags = command == LINUX_F_DUPFD ? 0 : LINUX_O_CLOEXEC;
	}
}

static void enter_other(struct run *run, struct open_call *open, int64_t other)
{
	if (open->effect == CALL_CONTROLS || open->effect == CALL_CONTROLS_DEVICE) {
		take_command(open, other);
		other = ID_NONE;
	}
	const char *kind = file_calls[open->index].kind;
	keep_file(run, open,
		  (struct open_file){ kind ? text_of(kind) : run_own_text(run, FILE_PATH) });
	if (open->effect == CALL_CONNECTS) {
		keep_peer(run, open);
		open->socket_since = descriptor_find(run, open->fd).since;
	} else if (open->effect == CALL_DUPLICATES && fd_of(other) == open->fd && open->fd >= 0) {
		open->effect = CALL_CHANGES_NOTHING;
	} else if (open->effect == CALL_DUPLICATES) {
		keep_file(run, open, descriptor_find(run, open->fd));
		open->hidden_fd = descriptor_hide(run, fd_of(other)) ? fd_of(other) : -1;
	} else if (open->effect == CALL_SUBMITS) {
		descriptors_submit(
			run, other != 0,
			open->flags & (LINUX_IORING_ENTER_SQ_WAKEUP | LINUX_IORING_ENTER_SQ_WAIT));
	} else if (open->effect == CALL_CLOSES) {
		descriptor_close(run, open->fd);
	} else if (open->effect == CALL_CLOSES_RANGE) {
		if (open->flags & LINUX_CLOSE_RANGE_UNSHARE)
			descriptors_unshare(run);
		descriptors_close_range(run, (uint32_t)open->fd, (uint32_t)fd_of(other),
					open->flags & LINUX_CLOSE_RANGE_CLOEXEC);
	}
}

static void finish(struct run *run, void *value)
{
	const struct open_call *open = value;
	if (!state_key_of(value).scope && effect_is_transfer(open->effect))
		finish_thread_span(run, value);
}

/* Its thread has gone on to another call. */
static void give_up(struct run *run, struct open_call *open)
{
	if (effect_is_transfer(open->effect))
		syscall_abandon(run, &open->span);
	open->effect = CALL_CHANGES_NOTHING;
}

static void describe(struct run *run, struct open_call *open, uint32_t index)
{
	*open = (struct open_call){ .call = syscall_at_hand(run),
				    .fd = -1,
				    .hidden_fd = -1,
				    .index = (uint16_t)index,
				    .effect = (uint16_t)file_calls[index].effect };
	span_start(run, &open->span);
	span_doubt_emitter(run, &open->span);
}

static void take_entry(struct run *run, struct open_call *open)
{
	give_up(run, open);
	describe(run, open, call_at_hand(run));
	const struct file_call *call = &file_calls[open->index];
	open->fd = fd_of(argument(run, call, FILE_FD));
	open->flags = call->parameters[FILE_FLAGS].field ? argument(run, call, FILE_FLAGS) : 0;
	int64_t other = argument(run, call, FILE_OTHER);
	if (effect_is_transfer(call->effect))
		enter_transfer(run, open, fd_of(other));
	else
		enter_other(run, open, other);
}

/* Exits */

static bool closes_on_exec(const struct open_call *open)
{
	return open->flags == ID_NONE || open->flags & LINUX_O_CLOEXEC;
}

static void open_file(struct run *run, const struct open_call *open, int64_t fd, bool closes)
{
	bool is_doubtful = open->span.flags & SPAN_IS_DOUBTFUL || doubt_in_thread(run, &open->span);
	uint32_t flags = (open->file_flags & (FILE_IS_DOUBTFUL | FILE_IS_PEER)) |
			 is_doubtful * FILE_IS_DOUBTFUL | closes * FILE_CLOSES_ON_EXEC;
	if (fd >= 0 && fd <= INT32_MAX)
		descriptor_open(
			run, (int32_t)fd,
			(struct open_file){ text_in(state_bytes(run->state, open)), flags });
}

/* A connection goes on being made though its call has returned. */
static bool is_connecting(int64_t result)
{
	return !result || result == -LINUX_EINPROGRESS || result == -LINUX_EINTR ||
	       result == -LINUX_ERESTARTSYS;
}

static void leave_other(struct run *run, struct open_call *open, int64_t result)
{
	if (open->effect == CALL_CLOSES) {
		descriptor_has_closed(run, open->fd, open->span.begin.key);
	} else if (open->effect == CALL_CONNECTS && is_connecting(result)) {
		/* Another thread may have closed it meanwhile, to give up. */
		struct open_file socket = descriptor_find(run, open->fd);
		if (socket.since == open->socket_since)
			open_file(run, open, open->fd,
				  socket.flags & (FILE_CLOSES_ON_EXEC | FILE_IS_DOUBTFUL));
	} else if (result < 0) {
		/* A result that is not recorded is no failure. */
		if (result != ID_NONE)
			descriptor_unhide(run, open->hidden_fd);
	} else if (open->effect == CALL_OPENS_RING) {
		descriptors_add_ring(run, fd_of(result));
	} else if (open->effect == CALL_OPENS || open->effect == CALL_DUPLICATES) {
		keep_peer(run, open);
		open_file(run, open, result, closes_on_exec(open));
	} else if (open->effect == CALL_OPENS_PAIR) {
		for (int i = 0; i < 2; i++)
			open_file(run, open,
				  field_element(run->event, run->own->fields[FILE_PAIR], i),
				  closes_on_exec(open));
	} else if (open->effect == CALL_SETS_FLAGS) {
		descriptor_set_closes_on_exec(run, open->fd, closes_on_exec(open));
	} else if (open->effect == CALL_UNSHARES && open->flags & LINUX_CLONE_FILES) {
		descriptors_unshare(run);
	} else if (open->effect == CALL_CLONES && !open->has_forked &&
		   (open->flags & (LINUX_CLONE_FILES | LINUX_CLONE_THREAD)) == LINUX_CLONE_FILES) {
		descriptors_share_unseen(run);
	} else if (open->effect == CALL_EXECUTES) {
		descriptors_exec(run);
	}
}

static void take_exit(struct run *run, struct open_call *open)
{
	if (open->effect && syscall_returns(run, open->call)) {
		span_doubt_emitter(run, &open->span);
		if (effect_is_transfer(open->effect))
			run_end(run, &open->span, doubt_in_thread(run, &open->span));
		else
			leave_other(run, open, run_integer(run, ARG_RESULT));
	} else {
		give_up(run, open);
		if (effect_is_transfer(file_calls[call_of_class(run)].effect)) {
			describe(run, open, call_of_class(run));
			keep_file(run, open, (struct open_file){ 0 });
			run_stray_end(run, &open->span);
		}
	}
	open->effect = CALL_CHANGES_NOTHING;
}

static void take_fork(struct run *run, struct open_call *open)
{
	bool is_told = open->effect == CALL_CLONES && !doubt_in_thread(run, &open->span);
	bool is_lost = !is_told && doubt_in_trace(run, run->trace, open->span.begin.key);
	descriptors_fork(run,
			 is_lost			      ? INHERITANCE_IS_LOST
			 : !is_told || open->flags == ID_NONE ? INHERITANCE_IS_UNTOLD
			 : open->flags & LINUX_CLONE_FILES    ? INHERITS_TABLE
							      : INHERITS_COPY,
			 is_told ? open->span.begin.key : run->key);
	open->has_forked = true;
}

static void notice_call(struct run *run, const struct chapter_event *event)
{
	struct open_call *open = state_find(run->state, key_of_emitter(run, 0));
	if (likely(!open || !open->effect))
		return;
	if (open->effect == CALL_EXECUTES && event->action == EVENT_SYSCALL_EXIT)
		take_exit(run, open);
	else
		give_up(run, open);
}

static void step(struct run *run, const struct chapter_event *event)
{
	if (unlikely(run->own->action >= FILE_DUMPED)) {
		descriptors_take_dump(run);
		return;
	}
	struct open_call *open = state_obtain(run->state, key_of_emitter(run, 0));
	if (event->action == EVENT_SYSCALL_ENTRY)
		take_entry(run, open);
	else if (event->action == EVENT_SYSCALL_EXIT)
		take_exit(run, open);
	else if (event->action == EVENT_FORK)
		take_fork(run, open);
	else
		descriptors_exec(run);
}

static void forget(struct run *run, const struct chapter_event *death)
{
	struct open_call *open =
		state_find(run->state, key_of_thread(0, death->thread,
						     run->meanings->traces[run->trace].session));
	if (open) {
		finish(run, open);
		state_remove(run->state, open);
	}
	descriptors_forget(run, death);
}

/* Rows */

static const struct open_call *call_of(const struct span_row *row)
{
	return CONTAINER_OF(row->span, const struct open_call, span);
}

static struct text name_row(const struct span_row *row)
{
	const struct open_call *open = call_of(row);
	const struct buffer *kept = state_bytes(row->run->state, open);
	if (kept->length || open->fd < 0)
		return text_in(kept);
	struct buffer *name = &row->run->name;
	name->length = 0;
	char *at = stpcpy(buffer_reserve(name, sizeof("fd:") + NUMBER_MAX_LENGTH), "fd:");
	buffer_end_at(name, put_unsigned(at, (uint64_t)open->fd));
	return text_in(name);
}

static int64_t result_of(const struct span_row *row)
{
	return row->end ? run_integer(row->run, ARG_RESULT) : ID_NONE;
}

struct transfer io_row_transfer(const struct span_row *row)
{
	const struct open_call *open = call_of(row);
	const struct file_call *call = &file_calls[open->index];
	int64_t result = result_of(row);
	/* Which way vmsplice() goes is not told. */
	bool splices_in = call->parameters[FILE_OTHER].field && !open->names_source;
	return (struct transfer){
		call->effect == CALL_READS, call->effect == CALL_WRITES || splices_in,
		result < 0 || call->counts_messages || call->effect == CALL_SYNCS ? ID_NONE : result
	};
}

static const struct span_column columns[] = {
	{ { "operation", ROW_TEXT, .required = true } },
	{ { "fd", ROW_INT64 } },
	{ { "bytes", ROW_INT64 }, .needs_end = true },
	{ { "syscall", ROW_TEXT, .required = true } },
	{ { "error", ROW_TEXT }, .needs_end = true },
	{ { NULL } },
};

static void fill_row(const struct span_row *row, struct datum *own)
{
	static const char *const operations[] = {
		[CALL_READS] = "read", "write", "splice", "sync"
	};
	const struct open_call *open = call_of(row);
	const struct file_call *call = &file_calls[open->index];
	own[0] = datum_string(operations[call->effect]);
	own[1] = open->fd < 0 ? DATUM_NONE : datum_signed(open->fd);
	own[2] = datum_id(io_row_transfer(row).bytes);
	own[3] = datum_string(call->name);
	const struct origin *origin = &row->run->meanings->traces[row->run->trace].origin;
	own[4] = datum_text(text_of(error_name(origin, result_of(row))));
}

static const struct bound_meaning *bind_class(const struct span_table *table,
					      const struct meanings *meanings, uint32_t class)
{
	/* The table is still being made. */
	return file_meaning_bind(meanings, class, (struct arena *)&table->arena);
}

const struct tracker io_tracker = {
	.name = "io",
	.version = 4,
	.columns = columns,
	.shown = SHOWN_AS_FILES,
	.begins = BIT(FILE_TRANSFER_ENTRY),
	.ends = BIT(FILE_TRANSFER_EXIT),
	.others = BIT(FILE_OTHER_CALL) | BIT(FILE_DUMPED) | BIT(FILE_TABLE_DUMPED) |
		  BIT(EVENT_FORK) | BIT(EVENT_EXEC),
	.events = { [TRACER_LTTNG_KERNEL] =
			    "all system calls with `lttng enable-event -k --syscall -a`, "
			    "sched_switch, sched_process_fork and lttng_statedump_*",
		    [TRACER_PERF] = "syscalls:* or raw_syscalls:*, and sched:sched_process_fork" },
	.prescans = { &unfollowed_prescan, &compat_programs_prescan },
	.value_size = sizeof(struct open_call),
	.has_bytes = true,
	.step = step,
	.notice_call = notice_call,
	.forget = forget,
	.finish = finish,
	.name_row = name_row,
	.fill_row = fill_row,
	.bind = bind_class,
};
