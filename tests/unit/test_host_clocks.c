/* Whose clocks disagree, and who sent a segment. */
#include "paths/volume_private.h"
#include "tests/fuzz/scratch.h"
#include "tests/unit/unit.h"

static const char metadata[] =
	"/* CTF 1.8 */ typealias integer { size = 8; } := byte;"
	"trace { major = 1; minor = 8; byte_order = le; }; clock { name = c; };"
	"typealias integer { size = 8; map = clock.c.value; } := stamp;"
	"stream { event.header := struct { byte id; stamp timestamp; }; };"
	"struct tcp { byte seq; byte ack_seq; byte flags; };"
	"event { id = 1; name = inet_sock_local_out; fields := struct tcp; };"
	"event { id = 2; name = inet_sock_local_in; fields := struct tcp; };";

#define HOST_COUNT 5

/*
 * In @segments, "ab" goes from a to b, and "aB" arrives there before it is sent. The nth has seq n,
 * and is sent at 10n + 5.
 */
static struct volume *open_network(const char *segments, const char *index)
{
	for (char host = 'a'; segments && host < 'a' + HOST_COUNT; host++) {
		AUTO_BUFFER data = { 0 };
		for (const char *at = segments; at < segments + strlen(segments); at += 3) {
			char n = (char)((at - segments) / 3), sent = (char)(10 * n + 5);
			char received = (char)(sent + (at[1] < 'a' ? -1 : 1));
			if (at[0] == host)
				buffer_append(&data, (char[]){ 1, sent, n, 0, 0 }, 5);
			if ((at[1] | 0x20) == host)
				buffer_append(&data, (char[]){ 2, received, n, 0, 0 }, 5);
		}
		AUTO_FREE char *name = xasprintf("hosts/%c/metadata", host);
		AUTO_FREE char *stream = xasprintf("hosts/%c/stream", host);
		scratch_write(name, metadata, strlen(metadata));
		if (data.length)
			scratch_write(stream, data.data, data.length);
	}
	AUTO_FREE char *path = xasprintf("%s/hosts", scratch_path());
	struct volume *volume;
	assert_ok(volume_open(&(struct volume_options){ path, .index = index, .no_index = !index,
							.threads = 1, .cache_bytes = MIB },
			      &volume));
	volume_start(volume);
	return volume;
}

static const struct {
	const char *segments, *disagreeing;
} networks[] = {
	{ "ab ba bc", "" },	 { "ab bA", "ab" },
	{ "aB bc de", "ab ac" }, { "aB bC ad dc", "ab bc bd" },
	{ "aB bc ac", "ab" },
};

START_TEST(clocks_disagree_directly_or_through_every_chain)
{
	scratch_clear();
	struct volume *volume = open_network(networks[_i].segments, NULL);
	struct host_clocks *clocks;
	assert_ok(snapshot_host_clocks(volume->latest.snapshot, &clocks));
	assert_ok(host_clocks_load(clocks));
	for (uint32_t a = 0; a < HOST_COUNT; a++) {
		for (uint32_t b = 0; b < HOST_COUNT; b++) {
			const char pair[] = { (char)('a' + MIN(a, b)), (char)('a' + MAX(a, b)), 0 };
			bool is_listed = strstr(networks[_i].disagreeing, pair);
			ck_assert_msg(host_clocks_disagree(clocks, a, b) == is_listed, "%s", pair);
		}
	}
	volume_close(volume);
}

START_TEST(senders_are_found_and_kept_in_the_index)
{
	scratch_clear();
	AUTO_FREE char *index = xasprintf("%s/index", scratch_path());
	for (int round = 0; round < 2; round++) {
		/* There is no host z. */
		struct volume *volume = open_network(round ? NULL : "ab cA cc az", index);
		struct host_clocks *clocks;
		assert_ok(snapshot_host_clocks(volume->latest.snapshot, &clocks));
		assert_ok(host_clocks_load_senders(clocks));
		ck_assert_uint_eq(volume->context.chapters_scanned, !round);
		ck_assert(host_clocks_disagree(clocks, 0, 2));
		struct segment_sender sender;
		for (uint32_t n = 0; n < 3; n++) {
			ck_assert(host_clocks_sender(clocks, (struct segment_id){ n }, &sender));
			const struct trace_set *trace_set = volume->latest.snapshot->trace_set;
			ck_assert_uint_eq(sender.trace, n ? 2 : 0);
			ck_assert_str_eq(trace_set->streams.items[sender.stream]->name,
					 n ? "c/stream" : "a/stream");
			ck_assert_int_eq(sender.time, 10 * n + 5);
		}
		ck_assert(!host_clocks_sender(clocks, (struct segment_id){ 3 }, &sender));
		ck_assert(!host_clocks_sender(clocks, (struct segment_id){ 0, 1 }, &sender));
		volume_close(volume);
	}
}

void unit_add_tests(TCase *tests)
{
	add_table_test(tests, clocks_disagree_directly_or_through_every_chain, networks);
	tcase_add_test(tests, senders_are_found_and_kept_in_the_index);
}
