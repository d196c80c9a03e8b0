#include "sync/host_clocks.h"

#include <assert.h>
#include <errno.h>

#include "base/interrupt.h"
#include "base/limits.h"

/* The records of one trace set. */
enum part { PART_LINKS, PART_SENDERS };

struct host_clocks *host_clocks_create(struct selection *selection, const struct meanings *meanings,
				       const struct clock_fits *applied)
{
	const struct trace_set *trace_set = selection->trace_index->trace_set;
	struct host_clocks *clocks = xcalloc(1, sizeof(*clocks));
	clocks->selection = selection_get(selection);
	clocks->meanings = meanings;
	clocks->applied = applied;
	clock_hosts_init(&clocks->hosts, meanings);
	segment_classes_init(&clocks->classes, trace_set->catalog);
	pthread_mutex_init(&clocks->mutex, NULL);
	clocks->stream_traces = xcalloc(trace_set->streams.count, sizeof(*clocks->stream_traces));
	vector_for_each(stream, &trace_set->streams)
		clocks->stream_traces[(*stream)->rank] = meanings_trace(meanings, (*stream)->trace);
	clocks->has_links = clocks->hosts.list.count < 2 || !clocks->classes.has_both;
	clocks->has_senders = !clocks->classes.has_both;
	return clocks;
}

void host_clocks_destroy(struct host_clocks *clocks)
{
	if (!clocks)
		return;
	selection_put(clocks->selection);
	clock_hosts_deinit(&clocks->hosts);
	segment_classes_deinit(&clocks->classes);
	links_deinit(&clocks->links);
	pthread_mutex_destroy(&clocks->mutex);
	free(clocks->stream_traces);
	free(clocks->network);
	free(clocks->agreeing);
	free(clocks->senders.items);
	free(clocks);
}

static bool has_reversed(const struct link *link)
{
	return link && link->reversed;
}

/* Union-find, with path halving. */
static uint32_t root_of(uint32_t *parents, uint32_t host)
{
	for (; parents[host] != host; host = parents[host])
		parents[host] = parents[parents[host]];
	return host;
}

static uint32_t *connect_hosts(const struct host_clocks *clocks, bool only_in_order)
{
	size_t count = clocks->hosts.list.count;
	uint32_t *parents = xcalloc(count, sizeof(*parents));
	for (uint32_t i = 0; i < count; i++)
		parents[i] = i;
	vector_for_each(link, &clocks->links.list) {
		const struct link *back = links_find(&clocks->links, link->receiver, link->sender);
		if (only_in_order && (has_reversed(link) || has_reversed(back)))
			continue;
		uint32_t root = root_of(parents, link->sender);
		parents[root_of(parents, link->receiver)] = root;
	}
	for (uint32_t i = 0; i < count; i++)
		parents[i] = root_of(parents, i);
	return parents;
}

static void take_links(struct host_clocks *clocks, const struct buffer *record)
{
	struct varint_reader in = varint_reader(record->data, record->length);
	links_decode(&clocks->links, &in);
	vector_for_each(link, &clocks->links.list)
		clocks->reversed += link->reversed;
	clocks->network = connect_hosts(clocks, false);
	clocks->agreeing = connect_hosts(clocks, true);
	clocks->has_links = true;
}

static void put_sender(struct buffer *out, const struct segment_event *sent, int64_t time_before)
{
	varint_put(out, sent->id.seq);
	varint_put(out, sent->id.ack_seq);
	varint_put(out, sent->id.flags);
	varint_put(out, sent->stream);
	varint_put_change(out, time_before, sent->time);
}

static void take_senders(struct host_clocks *clocks, const struct buffer *record)
{
	struct segment_event sent = { 0 };
	for (struct varint_reader in = varint_reader(record->data, record->length);
	     varint_more(&in);) {
		sent.id.seq = (uint32_t)varint_get(&in);
		sent.id.ack_seq = (uint32_t)varint_get(&in);
		sent.id.flags = (uint32_t)varint_get(&in);
		sent.stream = varint_get(&in);
		sent.time = varint_get_change(&in, sent.time);
		vector_push(&clocks->senders, sent);
	}
	vector_sort(&clocks->senders, segment_event_compare);
	clocks->has_senders = true;
}

/* It depends on which traces make a host too. */
static uint64_t key_of(const struct host_clocks *clocks, enum part part)
{
	size_t count = clocks->selection->trace_index->trace_set->traces.count;
	return hash_bytes(part, clocks->hosts.of_trace, count * sizeof(*clocks->hosts.of_trace));
}

static bool get_part(const struct host_clocks *clocks, enum part part, struct buffer *ret)
{
	return trace_index_get_record(clocks->selection->trace_index, RECORD_SEGMENTS,
				      key_of(clocks, part), ret);
}

static void put_part(const struct host_clocks *clocks, enum part part, const struct buffer *record)
{
	trace_index_put_record(clocks->selection->trace_index, RECORD_SEGMENTS,
			       key_of(clocks, part), record);
	trace_index_save_soon(clocks->selection->trace_index);
}

struct scan {
	const struct host_clocks *clocks;
	struct buffer *senders; /* their record; NULL if they are not wanted */
	struct links links;
	uint64_t match_count;
	int64_t last_sent;
};

static void scan_deinit(struct scan *scan)
{
	links_deinit(&scan->links);
}

static void add_match(void *arg, const struct segment_event *sent,
		      const struct segment_event *received)
{
	struct scan *scan = arg;
	const struct host_clocks *clocks = scan->clocks;
	uint32_t sender = host_clocks_of_stream(clocks, sent->stream);
	uint32_t receiver = host_clocks_of_stream(clocks, received->stream);
	if (sender != receiver)
		links_add(&scan->links, sender, receiver,
			  (struct transit){ sent->time, received->time });
	if (scan->senders && ++scan->match_count <= LIMIT_SENDERS) {
		put_sender(scan->senders, sent, scan->last_sent);
		scan->last_sent = sent->time;
	}
}

static void end_batch(void *arg)
{
	links_reduce(&((struct scan *)arg)->links);
}

/* Loads the links, and makes the record of @senders unless that is NULL. */
static struct error *scan_segments(struct host_clocks *clocks, struct buffer *senders)
{
	AUTO(scan) scan = { clocks, senders };
	TRY(match_segments(clocks->selection, &clocks->classes,
			   &(struct match_sink){ add_match, end_batch, &scan }));
	if (!clocks->has_links) {
		AUTO_BUFFER record = { 0 };
		links_encode(&scan.links, &record);
		put_part(clocks, PART_LINKS, &record);
		take_links(clocks, &record);
	}
	if (scan.match_count > LIMIT_SENDERS)
		return error_create(EFBIG, "more matched TCP segments than the limit of %u",
				    LIMIT_SENDERS);
	if (senders)
		put_part(clocks, PART_SENDERS, senders);
	return NULL;
}

struct error *host_clocks_load(struct host_clocks *clocks)
{
	if (clocks->has_links)
		return NULL;
	SCOPED_LONG_LOCK(&clocks->mutex);
	if (clocks->has_links)
		return NULL;
	TRY(trace_index_find_packets(clocks->selection->trace_index));
	AUTO_BUFFER record = { 0 };
	if (get_part(clocks, PART_LINKS, &record)) {
		take_links(clocks, &record);
		return NULL;
	}
	struct error *err = scan_segments(clocks, NULL);
	if (!err || err->code != EFBIG)
		return err;
	error_destroy(err);
	clocks->is_past_limit = true;
	clocks->has_links = true;
	return NULL;
}

struct error *host_clocks_need_links(struct host_clocks *clocks)
{
	TRY(host_clocks_load(clocks));
	return clocks->is_past_limit ? too_many_segment_events() : NULL;
}

static struct error *load_senders(struct host_clocks *clocks)
{
	SCOPED_LONG_LOCK(&clocks->mutex);
	if (clocks->has_senders)
		return NULL;
	TRY(trace_index_find_packets(clocks->selection->trace_index));
	AUTO_BUFFER record = { 0 };
	if (!get_part(clocks, PART_SENDERS, &record)) {
		record.length = 0;
		TRY(scan_segments(clocks, &record));
	}
	take_senders(clocks, &record);
	return NULL;
}

struct error *host_clocks_load_senders(struct host_clocks *clocks)
{
	if (!clocks->has_senders)
		TRY(load_senders(clocks));
	return host_clocks_load(clocks);
}

bool host_clocks_disagree(const struct host_clocks *clocks, uint32_t trace, uint32_t other)
{
	assert(clocks->has_links);
	if (!clocks->reversed)
		return false;
	uint32_t a = clocks->hosts.of_trace[trace], b = clocks->hosts.of_trace[other];
	const struct link *forth = links_find(&clocks->links, a, b);
	const struct link *back = links_find(&clocks->links, b, a);
	return has_reversed(forth) || has_reversed(back) ||
	       (clocks->network[a] == clocks->network[b] &&
		clocks->agreeing[a] != clocks->agreeing[b]);
}

bool host_clocks_sender(const struct host_clocks *clocks, struct segment_id id,
			struct segment_sender *ret)
{
	assert(clocks->has_senders);
	if (!clocks->senders.count)
		return false;
	const struct segment_event *sent =
		bsearch(&(struct segment_event){ id }, clocks->senders.items, clocks->senders.count,
			sizeof(*sent), segment_event_compare);
	if (sent)
		*ret = (struct segment_sender){ clocks->stream_traces[sent->stream], sent->stream,
						sent->time };
	return sent;
}
