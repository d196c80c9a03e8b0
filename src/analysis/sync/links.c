#include "sync/links.h"

__extension__ typedef unsigned __int128 wide_unsigned;

void links_deinit(struct links *links)
{
	vector_for_each(link, &links->list)
		free(link->transits.items);
	free(links->list.items);
	id_map_deinit(&links->by_hosts);
	*links = (struct links){ 0 };
}

static struct link *link_between(struct links *links, uint32_t sender, uint32_t receiver)
{
	struct id_entry *entry =
		id_map_entry(&links->by_hosts, (struct id_key){ sender, receiver });
	if (!entry->value) {
		vector_push(&links->list, (struct link){ sender, receiver });
		id_map_set(&links->by_hosts, entry, (uint32_t)links->list.count);
	}
	return &links->list.items[entry->value - 1];
}

const struct link *links_find(const struct links *links, uint32_t sender, uint32_t receiver)
{
	uint32_t number = id_map_get(&links->by_hosts, (struct id_key){ sender, receiver });
	return number ? &links->list.items[number - 1] : NULL;
}

void links_add(struct links *links, uint32_t sender, uint32_t receiver, struct transit transit)
{
	struct link *link = link_between(links, sender, receiver);
	link->matches++;
	link->reversed += transit.received < transit.sent;
	vector_push(&link->transits, transit);
}

static int compare_transits(const void *left, const void *right)
{
	const struct transit *a = left, *b = right;
	return a->sent != b->sent ? COMPARE(a->sent, b->sent) : COMPARE(a->received, b->received);
}

/* Whether @b lies below the line from @a to @c. Unsigned, since a product can take all 128 bits. */
static bool is_below(struct transit a, struct transit b, struct transit c)
{
	wide_int rise_b = (wide_int)b.received - a.received;
	wide_int rise_c = (wide_int)c.received - a.received;
	if ((rise_b < 0) != (rise_c < 0))
		return rise_b < 0;
	uint64_t run_b = (uint64_t)b.sent - (uint64_t)a.sent;
	uint64_t run_c = (uint64_t)c.sent - (uint64_t)a.sent;
	return rise_b < 0 ? (wide_unsigned)-rise_b * run_c > (wide_unsigned)-rise_c * run_b
			  : (wide_unsigned)rise_b * run_c < (wide_unsigned)rise_c * run_b;
}

/* Andrew's monotone chain, in place. */
static void keep_hull(struct link *link)
{
	vector_sort(&link->transits, compare_transits);
	struct transit *hull = link->transits.items;
	size_t count = 0;
	vector_for_each(next, &link->transits) {
		if (count && hull[count - 1].sent == next->sent)
			continue;
		while (count >= 2 && !is_below(hull[count - 2], hull[count - 1], *next))
			count--;
		hull[count++] = *next;
	}
	link->transits.items = xreallocarray(hull, count, sizeof(*hull));
	link->transits.count = link->transits.capacity = count;
}

void links_reduce(struct links *links)
{
	vector_for_each(link, &links->list)
		keep_hull(link);
}

void links_encode(const struct links *links, struct buffer *out)
{
	vector_for_each(link, &links->list) {
		varint_put(out, link->sender);
		varint_put(out, link->receiver);
		varint_put(out, link->matches);
		varint_put(out, link->reversed);
		varint_put(out, link->transits.count);
		vector_for_each(transit, &link->transits) {
			varint_put_change(out, 0, transit->sent);
			varint_put_change(out, transit->sent, transit->received);
		}
	}
}

void links_decode(struct links *links, struct varint_reader *in)
{
	while (varint_more(in)) {
		uint32_t sender = (uint32_t)varint_get(in);
		struct link *link = link_between(links, sender, (uint32_t)varint_get(in));
		link->matches = varint_get(in);
		link->reversed = varint_get(in);
		for (uint64_t count = varint_get(in); count && varint_more(in); count--) {
			int64_t sent = varint_get_change(in, 0);
			vector_push(&link->transits,
				    (struct transit){ sent, varint_get_change(in, sent) });
		}
	}
}
