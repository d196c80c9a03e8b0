/* The input is a file of rules, for a small synthetic trace of firmware. */
#include "tests/fuzz/fuzz.h"

static const char metadata[] =
	"/* CTF 1.8 */\n"
	"typealias integer { size = 8; } := u8;\n"
	"typealias enum : u8 { idle, main, pump = 2 ... 3 } := id;\n"
	"trace { major = 1; minor = 8; byte_order = le; };\n"
	"clock { name = c; };\n"
	"stream {\n"
	"  packet.context := struct { u8 core; };\n"
	"  event.header := struct { u8 id; integer { size = 8; map = clock.c.value; } timestamp; "
	"};\n"
	"  event.context := struct { id task; };\n"
	"};\n"
	"event { name = run; id = 0; fields := struct { id to; u8 n; string text; }; };\n"
	"event { name = ready; id = 1; fields := struct { id to; u8 pair[2]; u8 n; }; };\n"
	"event { name = in; id = 2; fields := struct { u8 n; struct { u8 x; } at; string text; }; "
	"};\n"
	"event { name = out; id = 3; fields := struct {\n"
	"  floating_point { exp_dig = 8; mant_dig = 24; align = 8; } volts;\n"
	"}; };\n";

/* Every payload has four bytes. */
static void write_stream(const char *name, char core)
{
	AUTO_BUFFER data = { 0 };
	buffer_putc(&data, core);
	for (int n = 0; n < 24; n++) {
		const char event[] = { (char)(n * n / 3 % 4),
				       (char)(n * 9 + core),
				       (char)(n % 3),
				       (char)(n % 5),
				       (char)(n % 2),
				       (char)('a' + n % 3),
				       0 };
		buffer_append(&data, event, sizeof(event));
	}
	scratch_write(name, data.data, data.length);
}

static void check_files(struct volume *tiny, struct volume *usual, const char *directory)
{
	AUTO_LISTING listing = { 0 };
	AUTO_BUFFER text = { 0 };
	check_directory(tiny, directory, &listing);
	vector_for_each(entry, &listing.entries) {
		AUTO_FREE char *path = xasprintf("%s/%s", directory, entry->name);
		if (!entry->is_directory && check_file(tiny, path, &text))
			check_same_text(usual, path, &text);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scratch_write("metadata", metadata, strlen(metadata));
	write_stream("core0", 0);
	write_stream("core1", 1);
	scratch_write(".rules", data, size);
	AUTO_FREE char *rules = xasprintf("%s/.rules", scratch_path());
	const struct volume_options options = { .trace = scratch_path(),
						.rules = rules,
						.no_index = true,
						.threads = 1,
						.cache_bytes = 4 * MIB };
	struct volume *volume;
	struct error *err = volume_open(&options, &volume);
	REQUIRE(!err || strstr(err->message, rules), "the rules are not blamed: %s", err->message);
	if (refused(err))
		return 0;
	volume_start(volume);
	static const char *const directories[] = {
		"time/..100ns/spans/open",  "spans",   "spans/open",
		"time/50ns..100ns/profile", "profile",
	};
	struct volume *tiny = scratch_open_tiny(rules, 1 + size % 32, size % 5 == 0);
	for (size_t i = 0; i < ARRAY_SIZE(directories); i++)
		check_files(tiny, volume, directories[i]);
	check_timeline(volume, "");
	check_timeline(tiny, "time/50ns..100ns/");
	volume_close(tiny);
	volume_close(volume);
	return 0;
}
