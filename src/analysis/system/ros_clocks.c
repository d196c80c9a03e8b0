/*
 * DDS mostly uses UDP, so segments say little. But a message that is taken before it is published
 * shows as much. A stamp is the publisher's time, so the take that comes soonest after its stamp is
 * the likeliest to be such a one. One pass picks that take for each subscription and chapter, and a
 * second finds when those few were published.
 */
#include "system/ros_clocks.h"

#include <inttypes.h>

#include "sync/host_clocks.h"
#include "system/ros_graph.h"

/* An event that has a stamp. */
struct sighting {
	int64_t stamp, key;
	uint64_t host;
};

struct sightings {
	struct sum sum;
	VECTOR(struct sighting) list;
};

struct ros_clocks {
	const struct host_clocks *tcp;
	struct id_map disagreeing; /* a set of pairs of hosts */
};

static struct sightings *sightings_of(struct sum *sum)
{
	return CONTAINER_OF(sum, struct sightings, sum);
}

static struct sighting sighting_of(const struct sum *sum, const struct chapter_event *event,
				   const struct bound_meaning *meaning)
{
	const struct host_clocks *clocks = sum->reduction->plan->engine->clocks;
	return (struct sighting){ field_integer(event, meaning->fields[ROS_NUMBER]), event->key,
				  host_clocks_of_stream(clocks, event->packet->stream) };
}

static void add_takes(struct sum *sum, const struct attribution *chapter)
{
	struct sightings *takes = sightings_of(sum);
	AUTO(id_map) indexes = { 0 }; /* by process and handle, plus one */
	vector_for_each(event, &chapter->events.list) {
		const struct bound_meaning *meaning = ros_meaning(sum, event);
		if (!meaning->action)
			continue;
		struct sighting take = sighting_of(sum, event, meaning);
		if (!take.stamp || !field_integer(event, meaning->fields[ROS_FLAG]))
			continue;
		enum ros_argument which = meaning->action == ROS_TAKE ? ROS_RMW_HANDLE : ROS_HANDLE;
		struct id_entry *entry = id_map_entry(
			&indexes,
			(struct id_key){ take.host << 32 |
						 event_process(&chapter->schedule->threads, event),
					 (uint64_t)field_integer(event, meaning->fields[which]) });
		if (!entry->value) {
			vector_push(&takes->list, take);
			id_map_set(&indexes, entry, (uint32_t)takes->list.count);
		}
		struct sighting *soonest = &takes->list.items[entry->value - 1];
		if ((wide_int)take.key - take.stamp < (wide_int)soonest->key - soonest->stamp)
			*soonest = take;
	}
}

static int compare_sightings(const void *left, const void *right)
{
	const struct sighting *a = left, *b = right;
	return a->stamp != b->stamp ? COMPARE(a->stamp, b->stamp) : COMPARE(a->key, b->key);
}

/* In sorted @sightings, the first with @stamp or a later one. */
static size_t first_with(const struct sightings *sightings, int64_t stamp)
{
	return PARTITION_POINT(i, 0, sightings->list.count, sightings->list.items[i].stamp < stamp);
}

static void add_publications(struct sum *sum, const struct attribution *chapter)
{
	const struct sightings *takes =
		((const struct ros_scan *)sum->reduction->settings)->settings;
	vector_for_each(event, &chapter->events.list) {
		const struct bound_meaning *meaning = ros_meaning(sum, event);
		if (!meaning->action)
			continue;
		struct sighting published = sighting_of(sum, event, meaning);
		size_t at = first_with(takes, published.stamp);
		if (at < takes->list.count && takes->list.items[at].stamp == published.stamp)
			vector_push(&sightings_of(sum)->list, published);
	}
}

static void save(struct sum *sum, struct buffer *out)
{
	vector_for_each(sighting, &sightings_of(sum)->list) {
		varint_put(out, (uint64_t)sighting->stamp);
		varint_put(out, (uint64_t)sighting->key);
		varint_put(out, sighting->host);
	}
}

static void merge(struct sum *sum, struct varint_reader in)
{
	while (varint_more(&in)) {
		int64_t stamp = (int64_t)varint_get(&in), key = (int64_t)varint_get(&in);
		vector_push(&sightings_of(sum)->list,
			    (struct sighting){ stamp, key, varint_get(&in) });
	}
}

static void deinit(struct sum *sum)
{
	free(sightings_of(sum)->list.items);
}

static void sightings_deinit(struct sightings *sightings)
{
	deinit(&sightings->sum);
}

static struct id_key pair_of(uint64_t a, uint64_t b)
{
	return (struct id_key){ MIN(a, b), MAX(a, b) };
}

/* Returns a hash of the pair of hosts if they are newly seen to disagree; else 0. */
static uint64_t note_order(struct ros_clocks *clocks, const struct engine *engine,
			   const struct sighting *published, const struct sighting *take)
{
	struct id_key pair = pair_of(take->host, published->host);
	if (take->key >= published->key || take->host == published->host ||
	    id_map_get(&clocks->disagreeing, pair))
		return 0;
	id_map_set(&clocks->disagreeing, id_map_entry(&clocks->disagreeing, pair), true);
	const struct trace *const *hosts = clocks->tcp->hosts.list.items;
	AUTO_FREE char *message = xasprintf(
		"spans/messages: %s takes a message %" PRIu64
		" ns before %s publishes it, so their "
		"clocks disagree. Such messages have no rows, and others between the two are "
		"doubtful; correct a clock with -o shift=",
		hosts[take->host]->name, (uint64_t)published->key - (uint64_t)take->key,
		hosts[published->host]->name);
	engine_log(engine, message);
	return hash_bytes(0, &pair, sizeof(pair));
}

static struct error *compare_hosts(struct ros_clocks *clocks, struct engine *engine, uint64_t *hash)
{
	struct reducer reducer = {
		.name = "ROS 2 takes",
		.version = 1,
		.size = sizeof(struct sightings),
		.add_chapter = add_takes,
		.save = save,
		.merge = merge,
		.deinit = deinit,
	};
	AUTO(sightings) takes = { 0 };
	TRY(ros_scan(engine, &reducer, BIT(ROS_TAKE) | BIT(ROS_DISPATCH), NULL, 0, &takes.sum));
	if (!takes.list.count)
		return NULL;
	vector_sort(&takes.list, compare_sightings);
	reducer.name = "ROS 2 publications";
	reducer.add_chapter = add_publications;
	AUTO(sightings) publications = { 0 };
	TRY(ros_scan(engine, &reducer, BIT(ROS_STAMP), &takes,
		     hash_bytes(0, takes.list.items, takes.list.count * sizeof(struct sighting)),
		     &publications.sum));
	vector_sort(&publications.list, compare_sightings);
	vector_for_each(take, &takes.list) {
		size_t at = first_with(&publications, take->stamp);
		if (at < publications.list.count &&
		    publications.list.items[at].stamp == take->stamp)
			*hash ^= note_order(clocks, engine, &publications.list.items[at], take);
	}
	return NULL;
}

void ros_clocks_destroy(void *facts)
{
	struct ros_clocks *clocks = facts;
	id_map_deinit(&clocks->disagreeing);
	free(clocks);
}

struct error *ros_clocks_load(struct engine *engine, void **facts, uint64_t *hash)
{
	TRY(host_clocks_load(engine->clocks));
	struct ros_clocks *clocks = *facts = xmalloc(sizeof(*clocks));
	*clocks = (struct ros_clocks){ engine->clocks };
	*hash = host_clocks_doubt_hash(clocks->tcp);
	struct error *err =
		clocks->tcp->hosts.list.count > 1 ? compare_hosts(clocks, engine, hash) : NULL;
	if (err)
		ros_clocks_destroy(clocks);
	return err;
}

bool ros_clocks_disagree(const struct ros_clocks *clocks, uint32_t trace, uint32_t other)
{
	const uint32_t *hosts = clocks->tcp->hosts.of_trace;
	return hosts[trace] != hosts[other] &&
	       (host_clocks_may_disagree(clocks->tcp, trace, other) ||
		id_map_get(&clocks->disagreeing, pair_of(hosts[trace], hosts[other])));
}
