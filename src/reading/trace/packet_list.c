#include "trace/packet_list.h"

#include <assert.h>

#include "base/interrupt.h"

/* A page's first packet takes some 50 bytes. Finding a packet decodes half a page: 0.2 us. */
#define PACKETS_PER_PAGE 32

/* Threads that read one stream are in a few packets in a row. */
#define KEPT_WRAPS 4

struct kept_wraps {
	uint32_t packet; /* plus one */
	struct packet_wraps wraps;
};

/* Over those of all lists. Few streams ever have any. */
static pthread_mutex_t wraps_mutex = PTHREAD_MUTEX_INITIALIZER;

struct encoded_packets {
	struct buffer bytes;
	VECTOR(size_t) pages; /* where each starts in @bytes */
	VECTOR(struct packet_source) sources;
	uint32_t count;
	struct packet_code last;
	struct kept_wraps *kept; /* KEPT_WRAPS of them, or NULL */
};

struct encoded_packets *encoded_packets_create(void)
{
	return xcalloc(1, sizeof(struct encoded_packets));
}

void encoded_packets_destroy(struct encoded_packets *packets)
{
	if (!packets)
		return;
	buffer_deinit(&packets->bytes);
	free(packets->pages.items);
	free(packets->sources.items);
	free(packets->kept);
	free(packets);
}

void encoded_packets_replace(struct encoded_packets **packets, struct encoded_packets *others)
{
	encoded_packets_destroy(*packets);
	*packets = others;
}

void encoded_packets_add(struct encoded_packets *packets, const struct packet *packet)
{
	assert(packets->count < UINT32_MAX);
	if (packets->count++ % PACKETS_PER_PAGE == 0) {
		vector_push(&packets->pages, packets->bytes.length);
		packets->last = (struct packet_code){ 0 };
	}
	struct packet_source source = { packet->file, packet->class, packet->stretches };
	if (!packets->sources.count ||
	    memcmp(vector_last(&packets->sources), &source, sizeof(source)) != 0)
		vector_push(&packets->sources, source);
	packet_code_put(&packets->last, &packets->bytes, packet, packets->sources.count - 1);
}

uint32_t encoded_packets_count(const struct encoded_packets *packets)
{
	return packets->count;
}

size_t encoded_packets_memory(const struct encoded_packets *packets)
{
	return sizeof(*packets) + packets->bytes.length +
	       packets->pages.count * sizeof(*packets->pages.items) +
	       packets->sources.count * sizeof(*packets->sources.items);
}

const struct packet *packet_reader_get(struct packet_reader *reader, uint32_t index)
{
	const struct encoded_packets *packets = reader->encoded;
	assert(index < packets->count);
	if (index + 1 == reader->next)
		return &reader->packet;
	uint32_t page = index / PACKETS_PER_PAGE, page_first = page * PACKETS_PER_PAGE;
	if (reader->next <= page_first || reader->next > index) {
		size_t start = packets->pages.items[page];
		reader->in =
			varint_reader(packets->bytes.data + start, packets->bytes.length - start);
		reader->code = (struct packet_code){ 0 };
		reader->next = page_first;
	}
	for (; reader->next <= index; reader->next++)
		packet_code_next(&reader->code, &reader->in);
	struct packet *packet = &reader->packet;
	const struct packet_source *source =
		&packets->sources.items[packet_code_get(&reader->code, packet)];
	packet->file = source->file;
	packet->class = source->class;
	packet->stretches = source->stretches;
	return packet;
}

struct encoded_packets *encoded_packets_copy(const struct encoded_packets *packets, uint32_t count,
					     void (*move)(void *arg, struct packet_source *source),
					     void *arg)
{
	struct encoded_packets *copy = encoded_packets_create();
	if (!count)
		return copy;
	struct packet_reader reader = { packets };
	packet_reader_get(&reader, count - 1);
	copy->count = count;
	copy->last = reader.code;
	buffer_append(&copy->bytes, packets->bytes.data,
		      (size_t)((const char *)reader.in.at - packets->bytes.data));
	for (size_t i = 0; i <= (count - 1) / PACKETS_PER_PAGE; i++)
		vector_push(&copy->pages, packets->pages.items[i]);
	for (size_t i = 0, last = packet_code_get(&reader.code, &reader.packet); i <= last; i++) {
		vector_push(&copy->sources, packets->sources.items[i]);
		move(arg, vector_last(&copy->sources));
	}
	return copy;
}

struct packet packet_list_get(const struct packet_list *list, uint32_t index)
{
	assert(index < list->packet_count);
	if (list->only)
		return *list->only;
	struct packet_reader reader = { list->encoded };
	return *packet_reader_get(&reader, index);
}

void packet_list_keep_wraps(const struct packet_list *list, uint32_t index,
			    const struct packet_wraps *wraps)
{
	struct encoded_packets *packets = (struct encoded_packets *)list->encoded;
	if (!packets)
		return;
	SCOPED_LOCK(&wraps_mutex);
	if (!packets->kept)
		packets->kept = xcalloc(KEPT_WRAPS, sizeof(*packets->kept));
	packets->kept[index % KEPT_WRAPS] = (struct kept_wraps){ index + 1, *wraps };
}

bool packet_list_recall_wraps(const struct packet_list *list, uint32_t index,
			      struct packet_wraps *ret)
{
	SCOPED_LOCK(&wraps_mutex);
	const struct kept_wraps *kept = list->encoded ? list->encoded->kept : NULL;
	if (!kept || kept[index % KEPT_WRAPS].packet != index + 1)
		return false;
	*ret = kept[index % KEPT_WRAPS].wraps;
	return true;
}
