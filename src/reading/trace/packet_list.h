/*
 * The packets of a stream. Some tracers write millions, so they are kept encoded (packet_code.h),
 * in pages that each decode by themselves. Loops use a reader, which decodes each packet once.
 */
#ifndef CTFFS_TRACE_PACKET_LIST_H
#define CTFFS_TRACE_PACKET_LIST_H

#include "trace/packet_code.h"

/* One thread fills it; then any may read it. */
struct encoded_packets *encoded_packets_create(void);
void encoded_packets_destroy(struct encoded_packets *packets);
void encoded_packets_add(struct encoded_packets *packets, const struct packet *packet);
uint32_t encoded_packets_count(const struct encoded_packets *packets);

/* What packets in a row have in common. */
struct packet_source {
	struct file *file;
	const struct stream_class *class;
	const struct stretches *stretches;
};

/* Of the first @count, without decoding them. @move may change each source of the copy. */
struct encoded_packets *encoded_packets_copy(const struct encoded_packets *packets, uint32_t count,
					     void (*move)(void *arg, struct packet_source *source),
					     void *arg);

/* The bytes that it takes up. */
size_t encoded_packets_memory(const struct encoded_packets *packets);

/* Destroys *@packets, and puts @others there. */
void encoded_packets_replace(struct encoded_packets **packets, struct encoded_packets *others);

/* The packets of one stream in order, with what it takes to decode them. */
struct packet_list {
	const struct schema *schema;
	uint32_t first_class; /* the trace's, in the catalog */
	const struct packet *only; /* for a list of one, in place of @encoded */
	uint32_t packet_count;
	const struct encoded_packets *encoded;
};

struct packet packet_list_get(const struct packet_list *list, uint32_t index);

/* What walks of a whole packet have shown; see walker_wraps.c. */
struct packet_wraps {
	bool is_known;
	bool is_sound; /* no whole time is before that of an earlier event */
	uint32_t damaged_count;
	uint64_t last_clock; /* if every fall of a timestamp is a wrap */
	uint64_t damaged[16]; /* the bits at which events start that add a wrap too many */
};

/* A list remembers these for a few packets, since many walks may resume in one. Thread-safe. */
void packet_list_keep_wraps(const struct packet_list *list, uint32_t index,
			    const struct packet_wraps *wraps);

/* False if it does not remember them. */
bool packet_list_recall_wraps(const struct packet_list *list, uint32_t index,
			      struct packet_wraps *ret);

/* It starts out as { encoded }, and needs no ending. */
struct packet_reader {
	const struct encoded_packets *encoded;

	/* Private. */
	uint32_t next; /* the index after that of @packet */
	struct varint_reader in;
	struct packet_code code;
	struct packet packet;
};

/* Valid until the next call. It is fastest for the same packet again, or the one after. */
const struct packet *packet_reader_get(struct packet_reader *reader, uint32_t index);

#endif
