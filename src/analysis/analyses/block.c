/*
 * spans/block. Events do not say which request they are of. One that is *in flight* is known by its
 * disk and its first sector, or for want of sectors by being a flush or not. Those that share such
 * a key are a stack, and doubtful.
 *
 * Each disk also has a *queue* of what was inserted. Linux merges neighbours there, so an issue
 * takes all that lie within its sectors, and no event of a merge is needed.
 */
#include <inttypes.h>

#include "meanings/block_events.h"
#include "system/disk_names.h"

/* Linux gives up on a request after half a minute. */
#define LONGEST_WAIT_NS (60 * INT64_C(1000000000))

/* Its schedulers hold up to 2,048 requests. Past this, the oldest is dropped. */
#define MOST_QUEUED 4096

enum { SCOPE_OF_TRANSFERS, SCOPE_OF_FLUSHES, SCOPE_OF_COMMANDS, SCOPE_OF_QUEUES, SCOPE_OF_LANES };

/* Who queued a request, and when. Each may be unknown. */
struct queuing {
	int64_t key; /* or ID_NONE */
	uint32_t thread;
	uint32_t is_requeued;
};

#define QUEUING_UNKNOWN ((struct queuing){ ID_NONE })

/* What an event says of a request. */
struct access {
	uint64_t sector; /* 0 without any */
	uint32_t count, operation;
};

/* The bytes of a disk's queue are these, the oldest first. */
struct queued {
	struct access access;
	struct queuing queuing;
};

/* The bytes of a disk's lanes are those that are free again. */
struct lanes {
	uint32_t count;
};

struct request {
	struct span span;
	struct access access;
	int64_t queued_at, bytes, error;
	uint32_t device;
	uint32_t done; /* sectors, of one that completes in parts */
};

/* The event at hand */

static uint32_t device_at_hand(const struct run *run)
{
	return (uint32_t)run_own_integer(run, BLOCK_DEVICE);
}

static struct request_kind kind_at_hand(const struct run *run)
{
	return run->own->fields[BLOCK_FLAGS]
		       ? request_kind_of_flags(&run->meanings->traces[run->trace],
					       (uint64_t)run_own_integer(run, BLOCK_FLAGS))
		       : request_kind_of_letters(run_own_text(run, BLOCK_LETTERS));
}

static struct access access_at_hand(const struct run *run, struct request_kind kind)
{
	uint64_t sector = (uint64_t)run_own_integer(run, BLOCK_SECTOR);
	uint32_t count = (uint32_t)run_own_integer(run, BLOCK_SECTOR_COUNT);
	if (count && sector != UINT64_MAX)
		return (struct access){ sector, count, kind.operation };
	return (struct access){ .operation = kind.needs_flush ? BLOCK_FLUSH : kind.operation };
}

static struct state_key key_of_disk(uint32_t scope, uint32_t trace, uint32_t device)
{
	return (struct state_key){ scope, 0, (uint64_t)trace << 32 | device };
}

static struct state_key key_of_request(const struct run *run, struct access access)
{
	uint32_t scope = access.count			   ? SCOPE_OF_TRANSFERS
			 : access.operation == BLOCK_FLUSH ? SCOPE_OF_FLUSHES
							   : SCOPE_OF_COMMANDS;
	struct state_key key = key_of_disk(scope, run->trace, device_at_hand(run));
	key.id = hash_u64(key.id, access.sector);
	return key;
}

static uint32_t thread_at_hand(const struct run *run)
{
	bool is_sure = run->event->flags & EVENT_THREAD_IS_REAL && !doubt_of_emitter(run);
	return is_sure ? run->event->thread : THREAD_NONE;
}

static int64_t longest_ago(const struct run *run)
{
	return saturating_add(run->key, -LONGEST_WAIT_NS);
}

/* Queues */

static struct buffer *queue_at_hand(struct run *run)
{
	struct state_key key = key_of_disk(SCOPE_OF_QUEUES, run->trace, device_at_hand(run));
	return state_bytes(run->state, state_obtain(run->state, key));
}

static struct queued *queue_items(const struct buffer *queue, size_t *count)
{
	*count = queue->length / sizeof(struct queued);
	return (struct queued *)(void *)queue->data;
}

static bool is_same_access(struct access a, struct access b)
{
	return a.sector == b.sector && a.count == b.count && a.operation == b.operation;
}

/* Linux inserts a request again when it requeues it, and one flush serves all who wait for one. */
static void enqueue(struct run *run, struct access access, struct queuing queuing)
{
	struct buffer *queue = queue_at_hand(run);
	size_t count;
	struct queued *items = queue_items(queue, &count);
	for (size_t i = 0; !queuing.is_requeued && i < count; i++) {
		if (is_same_access(items[i].access, access) &&
		    (access.operation == BLOCK_FLUSH || items[i].queuing.is_requeued))
			return;
	}
	if (count == MOST_QUEUED)
		memmove(items, items + 1, queue->length -= sizeof(*items));
	buffer_append(queue, &(struct queued){ access, queuing }, sizeof(struct queued));
}

static bool is_within(struct access part, struct access whole)
{
	return part.operation == whole.operation && !part.count == !whole.count &&
	       part.count <= whole.count && part.sector - whole.sector <= whole.count - part.count;
}

/* Takes what was merged into @issued out of the queue. False if there is nothing. */
static bool dequeue(struct run *run, struct access issued, struct queuing *ret)
{
	struct buffer *queue = queue_at_hand(run);
	size_t count, kept = 0, parts = 0;
	struct queued *items = queue_items(queue, &count);
	uint64_t sectors = 0;
	for (size_t i = 0; i < count; i++) {
		if (!is_within(items[i].access, issued))
			continue;
		if (!parts++ || items[i].queuing.key < ret->key)
			*ret = items[i].queuing;
		sectors += items[i].access.count;
	}
	if (!parts)
		return false;
	/* Some are other requests for the same sectors, and nothing tells which. */
	bool is_ambiguous = issued.count ? sectors > issued.count
					 : parts > 1 && issued.operation != BLOCK_FLUSH;
	for (size_t i = 0, taken = 0; i < count; i++) {
		if (is_within(items[i].access, issued)) {
			if (!is_ambiguous || !taken++)
				continue;
			items[i].queuing = QUEUING_UNKNOWN;
		}
		items[kept++] = items[i];
	}
	queue->length = kept * sizeof(*items);
	/* Unless all its parts are here, the first may have been lost. */
	bool is_whole = issued.count && sectors == issued.count;
	if (is_ambiguous || ret->key < longest_ago(run) ||
	    doubt_in_trace(run, run->trace, is_whole ? ret->key : longest_ago(run)))
		*ret = QUEUING_UNKNOWN;
	return true;
}

/* A request that skips the queue is issued by the thread that made it. */
static uint32_t maker_at_hand(const struct run *run, struct access issued)
{
	uint32_t thread = thread_at_hand(run);
	struct text name =
		identity_name(run->threads, thread_identity(run->threads, thread, run->key));
	return run->table->actions & BIT(BLOCK_INSERT) && issued.operation != BLOCK_FLUSH &&
			       !is_block_worker(name) &&
			       !doubt_in_trace(run, run->trace, longest_ago(run))
		       ? thread
		       : THREAD_NONE;
}

/* Requests in flight */

static struct lanes *lanes_at_hand(struct run *run)
{
	return state_obtain(run->state,
			    key_of_disk(SCOPE_OF_LANES, run->trace, device_at_hand(run)));
}

static uint32_t take_lane(struct run *run)
{
	struct lanes *lanes = lanes_at_hand(run);
	struct buffer *unused = state_bytes(run->state, lanes);
	if (!unused->length)
		return lanes->count++;
	uint32_t lane;
	memcpy(&lane, unused->data + (unused->length -= sizeof(lane)), sizeof(lane));
	return lane;
}

/* Returns the one below it, or NULL. */
static struct request *remove_request(struct run *run, struct request *top)
{
	buffer_append(state_bytes(run->state, lanes_at_hand(run)), &top->span.lane,
		      sizeof(top->span.lane));
	return run_pop(run, top);
}

static bool doubt_request(const struct run *run, const struct request *request)
{
	return doubt_in_trace(run, span_trace(run, &request->span), request->span.begin.key);
}

static struct request *abandon(struct run *run, struct request *top)
{
	run_abandon(run, &top->span, doubt_request(run, top));
	return remove_request(run, top);
}

static void finish(struct run *run, void *value)
{
	if (state_key_of(value).scope < SCOPE_OF_QUEUES)
		run_abandon(run, value, doubt_request(run, value));
}

/* Puts @request on the stack of @key. */
static struct request *push(struct run *run, struct state_key key, struct request request)
{
	struct request *other = state_find(run->state, key);
	if (other) {
		other->span.flags |= SPAN_IS_DOUBTFUL;
		request.span.flags |= SPAN_IS_DOUBTFUL;
	}
	struct request *top = run_push(run, key);
	request.span.depth = top->span.depth;
	*top = request;
	return top;
}

static struct request describe(const struct run *run, struct access access, struct queuing queuing)
{
	int64_t bytes = access.count			  ? (int64_t)access.count * SECTOR_BYTES
			: access.operation == BLOCK_FLUSH ? 0
							  : run_own_integer(run, BLOCK_BYTES);
	struct request request = {
		.access = access,
		.queued_at = queuing.key,
		.bytes = bytes,
		.device = device_at_hand(run),
	};
	span_start(run, &request.span);
	request.span.thread = queuing.thread;
	request.span.owner = OWNER_DISK;
	return request;
}

static void take_requeue(struct run *run, struct access access)
{
	struct request *top = state_find(run->state, key_of_request(run, access));
	struct queuing queuing = QUEUING_UNKNOWN;
	if (top && top->done)
		return;
	if (top) {
		/* One that skipped the queue has waited since it was first issued. */
		bool has_skipped = top->queued_at == ID_NONE && top->span.thread;
		if (!(top->span.flags & SPAN_IS_DOUBTFUL))
			queuing = (struct queuing){ has_skipped ? top->span.begin.key
								: top->queued_at,
						    top->span.thread };
		top->span.flags |= SPAN_IS_RETRIED;
		abandon(run, top);
	}
	queuing.is_requeued = true;
	enqueue(run, access, queuing);
}

static bool records_requeues(const struct run *run)
{
	return run->table->actions & BIT(BLOCK_REQUEUE);
}

static void take_insert(struct run *run, struct request_kind kind, struct access access)
{
	/* Linux's own request for a flush is inserted only when the driver has turned it down. */
	if (kind.operation == BLOCK_FLUSH && !records_requeues(run) &&
	    state_find(run->state, key_of_request(run, access))) {
		take_requeue(run, access);
		return;
	}
	struct queuing queuing = { run->key, thread_at_hand(run) };
	if (kind.needs_flush && access.count)
		enqueue(run, (struct access){ .operation = BLOCK_FLUSH }, queuing);
	enqueue(run, access, queuing);
}

/* Old tracers show a flush as a write of nothing, and only the end of the write that needed it. */
static bool is_unmarked_flush(const struct request *request)
{
	return request->access.operation == BLOCK_WRITE && !request->bytes;
}

static void take_issue(struct run *run, struct request_kind kind, struct access access)
{
	struct queuing queuing = QUEUING_UNKNOWN;
	bool was_queued = dequeue(run, access, &queuing);
	if (!was_queued)
		queuing.thread = maker_at_hand(run, access);
	struct state_key key = key_of_request(run, access);
	struct request *other = state_find(run->state, key);
	if (other && other->done && other->access.count - other->done == access.count &&
	    !doubt_request(run, other))
		return;
	struct request request = describe(run, access, queuing);
	/* One in flight with its key has probably ended unseen, or is this one, requeued. */
	bool may_be_requeued =
		was_queued && !records_requeues(run) && kind.operation != BLOCK_FLUSH;
	for (; other && (may_be_requeued || doubt_request(run, other) ||
			 other->span.begin.key < longest_ago(run));
	     other = abandon(run, other))
		request.span.flags |= SPAN_IS_DOUBTFUL;
	if (is_unmarked_flush(&request)) {
		request.span.flags |= SPAN_IS_DOUBTFUL;
		if (other && is_unmarked_flush(other))
			abandon(run, other);
	}
	request.span.lane = take_lane(run);
	run_begin(run, &push(run, key, request)->span);
}

static struct request *find_completed(struct run *run, struct access access)
{
	struct request *found = state_find(run->state, key_of_request(run, access));
	/* A command has no sectors until it completes. */
	if (!found && access.count && !access.sector)
		return state_find(run->state, key_of_request(run, (struct access){ 0 }));
	/* A write that needed a flush completes once more after that, without sectors. */
	bool is_echo = !access.count && access.operation == BLOCK_WRITE;
	return found && is_echo && found->access.operation != BLOCK_WRITE ? NULL : found;
}

static void take_completion(struct run *run, struct access access)
{
	struct request *top = find_completed(run, access);
	if (!top) {
		struct request stray = describe(run, access, QUEUING_UNKNOWN);
		if (access.count || access.operation != BLOCK_WRITE)
			run_stray_end(run, &stray.span);
		return;
	}
	int64_t error =
		run_own_integer(run, run->own->fields[BLOCK_ERROR] ? BLOCK_ERROR : BLOCK_OLD_ERROR);
	if (!top->error && error != ID_NONE)
		top->error = error;
	if (access.count >= top->access.count - top->done) {
		run_end(run, &top->span, doubt_request(run, top));
		remove_request(run, top);
		return;
	}
	struct request rest = *top;
	rest.done += access.count;
	access.sector += access.count;
	run_pop(run, top);
	push(run, key_of_request(run, access), rest);
}

static void step(struct run *run, const struct chapter_event *event)
{
	(void)event;
	struct request_kind kind = kind_at_hand(run);
	struct access access = access_at_hand(run, kind);
	if (run->own->action == BLOCK_INSERT)
		take_insert(run, kind, access);
	else if (run->own->action == BLOCK_ISSUE)
		take_issue(run, kind, access);
	else if (run->own->action == BLOCK_REQUEUE)
		take_requeue(run, access);
	else
		take_completion(run, access);
}

/* Rows */

static const struct request *request_of(const struct span_row *row)
{
	return CONTAINER_OF(row->span, const struct request, span);
}

static struct text name_row(const struct span_row *row)
{
	return disk_name(row->run, span_trace(row->run, row->span), request_of(row)->device);
}

static const struct span_column columns[] = {
	{ { "operation", ROW_TEXT, .required = true } },
	{ { "sector", ROW_INT64 } },
	{ { "bytes", ROW_INT64 } },
	{ { "queued_ns", ROW_INT64 } },
	{ { "error", ROW_TEXT }, .needs_end = true },
	{ { NULL } },
};

/* Old kernels give a driver's own status, which has no name. */
static struct text error_text(struct run *run, int64_t error)
{
	const char *name = error_name(&run->meanings->traces[run->trace].origin, error);
	if (!error || name)
		return text_of(name);
	struct buffer *scratch = &run->scratch;
	scratch->length = 0;
	buffer_printf(scratch, "%" PRId64, error);
	return text_in(scratch);
}

static void fill_row(const struct span_row *row, struct datum *own)
{
	const struct request *request = request_of(row);
	const struct access *access = &request->access;
	bool is_flush = access->operation == BLOCK_FLUSH || is_unmarked_flush(request);
	enum block_operation otherwise = is_flush ? BLOCK_FLUSH : BLOCK_OTHER;
	own[0] = datum_string(block_operation_name(access->count ? access->operation : otherwise));
	own[1] = access->count ? datum_signed((int64_t)access->sector) : DATUM_NONE;
	own[2] = datum_id(request->bytes);
	own[3] = request->queued_at == ID_NONE
			 ? DATUM_NONE
			 : datum_difference(row->span->begin.key, request->queued_at);
	own[4] = datum_text(error_text(row->run, request->error));
}

const struct tracker block_tracker = {
	.name = "block",
	.version = 3,
	.columns = columns,
	.shown = SHOWN_ON_CPUS,
	.begins = BIT(BLOCK_ISSUE),
	.ends = BIT(BLOCK_COMPLETE),
	.others = BIT(BLOCK_INSERT) | BIT(BLOCK_REQUEUE),
	.vocabulary = &block_vocabulary,
	.events = { [TRACER_LTTNG_KERNEL] =
			    "block_rq_*, sched_switch and lttng_statedump_block_device",
		    [TRACER_PERF] = "block:block_rq_*" },
	.prescans = { &disk_names_prescan },
	.value_size = sizeof(struct request),
	.has_bytes = true,
	.step = step,
	.finish = finish,
	.name_row = name_row,
	.fill_row = fill_row,
};
