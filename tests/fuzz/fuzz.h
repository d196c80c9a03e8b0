/*
 * What the fuzz targets share. Each target defines LLVMFuzzerTestOneInput(), and runs under
 * libFuzzer or under replay.c. A broken promise aborts.
 */
#ifndef CTFFS_TESTS_FUZZ_H
#define CTFFS_TESTS_FUZZ_H

#include "tests/fuzz/scratch.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

_Noreturn void fuzz_fail(const char *format, ...) PRINTF(1, 2);

#define REQUIRE(condition, ...) ((condition) ? (void)0 : fuzz_fail(__VA_ARGS__))

/* Aborts on an error, saying that it is @subject's. */
void require_ok(struct error *err, const char *subject);

/* Whether there was an error, which must give a cause. Destroys it. */
bool refused(struct error *err);

/* Metadata that is read at all can be written as CTF 2, which reads back and writes the same. */
void check_metadata(const uint8_t *data, size_t size);

/* Whether the text, packetized or not, starts like JSON. It divides the two metadata targets. */
bool looks_like_json(const uint8_t *data, size_t size);

/*
 * Writes @path into @out, and holds the file's size and reads at offsets against that. Returns
 * false for a file so large that checking it would stall the fuzzer.
 */
bool check_file(struct volume *volume, const char *path, struct buffer *out);

/* @path must be @text, which is from the same traces in other chapters. */
void check_same_text(struct volume *volume, const char *path, struct buffer *text);

/* Its profile/timeline.pftrace must be whole packets. @directory is empty or ends in /. */
void check_timeline(struct volume *volume, const char *directory);

/*
 * The cut of a healthy trace in @window/@view, which is ctf or ctf2, must be healthy and read as
 * the window does. Closes @volume, and replaces the scratch directory with the cut.
 */
void check_cut(struct volume *volume, const char *window, const char *view);

/* Fills @ret. Every entry must be found by its name, as what it was listed as. */
void check_directory(struct volume *volume, const char *path, struct listing *ret);

#define AUTO_LISTING CLEANUP(listing_deinit) struct listing

#endif
