#include "base/codec.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>

#ifdef HAVE_BZIP2
#include <bzlib.h>
#endif
#ifdef HAVE_LIBMD
#include <md5.h>
#include <sha1.h>
#endif
#ifdef HAVE_XZ
#include <lzma.h>
#endif
#ifdef HAVE_ZLIB
#define ZLIB_CONST
#include <zlib.h>
#endif

/* `xz -9` needs 65 MiB to expand. */
#define XZ_MEMORY_LIMIT (128 * MIB)

/* Input and output that a library has not used yet. */
struct flow {
	const uint8_t *in;
	unsigned int in_left;
	uint8_t *out;
	unsigned int out_left;
};

enum progress { PROGRESS_MORE, PROGRESS_END, PROGRESS_DAMAGED, PROGRESS_NO_MEMORY };

/* The functions are NULL if the library is not built in. A state starts zeroed. */
struct codec {
	size_t state_size;
	bool (*begin)(void *state);
	enum progress (*step)(void *state, struct flow *flow);
	void (*end)(void *state);
	/* All at once, into the *@room bytes at @out. It leaves the number used there. */
	bool (*compress)(const uint8_t *data, size_t size, uint8_t *out, size_t *room);
};

/* Writes the digest, most significant byte first. */
typedef void digest_function(const uint8_t *data, size_t size, uint8_t *digest);

#ifdef HAVE_BZIP2
static bool bzip2_begin(void *state)
{
	return BZ2_bzDecompressInit(state, 0, 0) == BZ_OK;
}

static enum progress bzip2_step(void *state, struct flow *flow)
{
	bz_stream *stream = state;
	stream->next_in = (char *)flow->in;
	stream->avail_in = flow->in_left;
	stream->next_out = (char *)flow->out;
	stream->avail_out = flow->out_left;
	int status = BZ2_bzDecompress(stream);
	flow->in_left = stream->avail_in;
	flow->out_left = stream->avail_out;
	if (status == BZ_STREAM_END)
		return PROGRESS_END;
	return status == BZ_OK ? PROGRESS_MORE : PROGRESS_DAMAGED;
}

static void bzip2_end(void *state)
{
	BZ2_bzDecompressEnd(state);
}

static bool bzip2_compress(const uint8_t *data, size_t size, uint8_t *out, size_t *room)
{
	unsigned int used = (unsigned int)*room;
	int status = BZ2_bzBuffToBuffCompress((char *)out, &used, (char *)data, (unsigned int)size,
					      9, 0, 0);
	*room = used;
	return status == BZ_OK;
}

static const struct codec bzip2 = { sizeof(bz_stream), bzip2_begin, bzip2_step, bzip2_end,
				    bzip2_compress };
#else
static const struct codec bzip2;
#endif

#ifdef HAVE_ZLIB
static bool gzip_begin(void *state)
{
	/* Adding 32 accepts a zlib header as well as a gzip one. */
	return inflateInit2((z_stream *)state, MAX_WBITS + 32) == Z_OK;
}

static enum progress gzip_step(void *state, struct flow *flow)
{
	z_stream *stream = state;
	stream->next_in = flow->in;
	stream->avail_in = flow->in_left;
	stream->next_out = flow->out;
	stream->avail_out = flow->out_left;
	int status = inflate(stream, Z_NO_FLUSH);
	flow->in_left = stream->avail_in;
	flow->out_left = stream->avail_out;
	if (status == Z_STREAM_END)
		return PROGRESS_END;
	return status == Z_OK || status == Z_BUF_ERROR ? PROGRESS_MORE : PROGRESS_DAMAGED;
}

static void gzip_end(void *state)
{
	inflateEnd(state);
}

static bool gzip_compress(const uint8_t *data, size_t size, uint8_t *out, size_t *room)
{
	z_stream stream = { .next_in = data, .avail_in = (unsigned int)size };
	stream.next_out = out;
	stream.avail_out = (unsigned int)*room;
	/* Adding 16 asks for a gzip header. */
	if (deflateInit2(&stream, Z_BEST_COMPRESSION, Z_DEFLATED, MAX_WBITS + 16, MAX_MEM_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return false;
	int status = deflate(&stream, Z_FINISH);
	*room = stream.total_out;
	deflateEnd(&stream);
	return status == Z_STREAM_END;
}

static void digest_crc32(const uint8_t *data, size_t size, uint8_t *digest)
{
	unsigned long crc = crc32_z(0, data, size);
	for (int i = 0; i < 4; i++)
		digest[i] = (uint8_t)(crc >> (24 - 8 * i));
}

static const struct codec gzip = { sizeof(z_stream), gzip_begin, gzip_step, gzip_end,
				   gzip_compress };
#else
static const struct codec gzip;
#define digest_crc32 NULL
#endif

#ifdef HAVE_XZ
static bool xz_begin(void *state)
{
	return lzma_stream_decoder(state, XZ_MEMORY_LIMIT, 0) == LZMA_OK;
}

static enum progress xz_step(void *state, struct flow *flow)
{
	lzma_stream *stream = state;
	stream->next_in = flow->in;
	stream->avail_in = flow->in_left;
	stream->next_out = flow->out;
	stream->avail_out = flow->out_left;
	lzma_ret status = lzma_code(stream, LZMA_RUN);
	flow->in_left = (unsigned int)stream->avail_in;
	flow->out_left = (unsigned int)stream->avail_out;
	if (status == LZMA_STREAM_END)
		return PROGRESS_END;
	if (status == LZMA_MEMLIMIT_ERROR || status == LZMA_MEM_ERROR)
		return PROGRESS_NO_MEMORY;
	return status == LZMA_OK ? PROGRESS_MORE : PROGRESS_DAMAGED;
}

static void xz_end(void *state)
{
	lzma_end(state);
}

static bool xz_compress(const uint8_t *data, size_t size, uint8_t *out, size_t *room)
{
	lzma_options_lzma options;
	lzma_lzma_preset(&options, LZMA_PRESET_DEFAULT);
	/* It takes a dozen times this much memory. */
	options.dict_size = (uint32_t)MIN(MAX(size, LZMA_DICT_SIZE_MIN), MIB);
	lzma_filter filters[] = { { LZMA_FILTER_LZMA2, &options }, { LZMA_VLI_UNKNOWN } };
	size_t used = 0;
	lzma_ret status = lzma_stream_buffer_encode(filters, LZMA_CHECK_CRC32, NULL, data, size,
						    out, &used, *room);
	*room = used;
	return status == LZMA_OK;
}

static const struct codec xz = { sizeof(lzma_stream), xz_begin, xz_step, xz_end, xz_compress };
#else
static const struct codec xz;
#endif

#ifdef HAVE_LIBMD
static void digest_md5(const uint8_t *data, size_t size, uint8_t *digest)
{
	MD5_CTX context;
	MD5Init(&context);
	MD5Update(&context, data, size);
	MD5Final(digest, &context);
}

static void digest_sha1(const uint8_t *data, size_t size, uint8_t *digest)
{
	SHA1_CTX context;
	SHA1Init(&context);
	SHA1Update(&context, data, size);
	SHA1Final(digest, &context);
}
#else
#define digest_md5 NULL
#define digest_sha1 NULL
#endif

static const struct compression {
	const char *name;
	const struct codec *with;
} compressions[] = {
	[COMPRESSION_BZIP2] = { "bzip2", &bzip2 },
	[COMPRESSION_GZIP] = { "gzip", &gzip },
	[COMPRESSION_XZ] = { "xz", &xz },
};

static const struct checksum {
	const char *name;
	size_t size;
	digest_function *compute;
} checksums[] = {
	[CHECKSUM_MD5] = { "MD5", 16, digest_md5 },
	[CHECKSUM_SHA1] = { "SHA-1", 20, digest_sha1 },
	[CHECKSUM_CRC32] = { "CRC-32", 4, digest_crc32 },
};

/* How many of a digest's leading bits an integer field holds, as a number. */
static unsigned int number_bits(const struct storage *storage, const struct digest *digest)
{
	return MIN(MIN(storage->checksum_bits, 64), (unsigned int)digest->size * 8);
}

struct digest storage_digest(const struct storage *storage, const void *data, size_t size)
{
	const struct checksum *checksum = &checksums[storage->checksum_scheme];
	struct digest digest = { .size = checksum->size };
	checksum->compute(data, size, digest.bytes);
	unsigned int bits = number_bits(storage, &digest);
	for (unsigned int i = 0; i < (bits + 7) / 8; i++)
		digest.number = digest.number << 8 | digest.bytes[i];
	digest.number >>= -bits % 8;
	return digest;
}

/*
 * For MD5 and SHA-1, a little-endian writer that copies the leading bytes into an integer field
 * gives the reverse of the number, which is accepted too.
 */
static bool digest_matches(const struct storage *storage, const struct digest *digest)
{
	if (storage->checksum_bytes)
		return memcmp(storage->checksum_bytes, digest->bytes,
			      MIN(digest->size, storage->checksum_bits / 8)) == 0;
	uint64_t reverse = 0;
	for (unsigned int i = 0; i < (number_bits(storage, digest) + 7) / 8; i++)
		reverse |= (uint64_t)digest->bytes[i] << 8 * i;
	return storage->checksum == digest->number ||
	       (storage->checksum_scheme != CHECKSUM_CRC32 && storage->checksum == reverse);
}

static struct error *verify(const struct storage *storage, const void *data, size_t size)
{
	if (storage->checksum_scheme >= ARRAY_SIZE(checksums))
		return error_create(EIO, "checksum scheme %" PRIu64 " is unknown",
				    storage->checksum_scheme);
	const struct checksum *checksum = &checksums[storage->checksum_scheme];
	if (!checksum->compute)
		return error_create(ENOTSUP, "this build cannot verify %s checksums",
				    checksum->name);
	if (!storage->checksum_bits)
		return error_create(EIO, "the scheme is %s, but there is no `checksum` field",
				    checksum->name);
	struct digest digest = storage_digest(storage, data, size);
	if (!digest_matches(storage, &digest))
		return error_create(EIO, "the %s checksum is wrong", checksum->name);
	return NULL;
}

static struct error *too_large(size_t limit)
{
	return error_create(EFBIG, "the content expands past the limit of %zu bytes", limit);
}

static struct error *pump(const struct compression *scheme, void *state, struct flow flow,
			  size_t limit, struct buffer *out)
{
	const uint8_t *end = flow.in + flow.in_left;
	for (size_t produced = 0;;) {
		/* One byte past the limit shows whether the stream ends at it or goes on. */
		size_t room = MIN(MAX(produced, 16 * KIB), 64 * MIB);
		room = MIN(room - 1, limit - produced) + 1;
		flow.in = end - flow.in_left;
		flow.out = (uint8_t *)buffer_reserve(out, room);
		flow.out_left = (unsigned int)room;
		enum progress progress = scheme->with->step(state, &flow);
		out->length += room - flow.out_left;
		produced += room - flow.out_left;

		if (produced > limit)
			return too_large(limit);
		if (progress == PROGRESS_NO_MEMORY)
			return error_create(EFBIG,
					    "the %s stream needs more than %zu MiB of memory",
					    scheme->name, XZ_MEMORY_LIMIT / MIB);
		if (progress == PROGRESS_DAMAGED)
			return error_create(EIO, "the %s stream is damaged", scheme->name);
		if (progress == PROGRESS_END && flow.in_left)
			return error_create(EIO, "%u bytes follow the end of the %s stream",
					    flow.in_left, scheme->name);
		if (progress == PROGRESS_END)
			return NULL;
		if (!flow.in_left && flow.out_left)
			return error_create(EIO, "the %s stream is cut", scheme->name);
	}
}

static struct error *expand(uint64_t number, const void *data, size_t size, size_t limit,
			    struct buffer *out)
{
	if (number >= ARRAY_SIZE(compressions))
		return error_create(EIO, "compression scheme %" PRIu64 " is unknown", number);
	const struct compression *scheme = &compressions[number];
	if (!scheme->with->begin)
		return error_create(ENOTSUP, "this build cannot expand %s", scheme->name);
	if (size > UINT_MAX)
		return too_large(limit);
	/* A packet with no events needs no stream. */
	if (!size)
		return NULL;

	AUTO_POINTER(void) state = xcalloc(1, scheme->with->state_size);
	if (!scheme->with->begin(state))
		return error_create(ENOMEM, "no memory to expand %s", scheme->name);
	size_t length = out->length;
	struct error *err =
		pump(scheme, state, (struct flow){ data, (unsigned int)size }, limit, out);
	scheme->with->end(state);
	if (err)
		out->length = length;
	return err;
}

struct error *storage_unpack(const struct storage *storage, const void *data, size_t size,
			     size_t limit, struct buffer *out)
{
	if (storage->checksum_scheme != CHECKSUM_NONE)
		TRY(verify(storage, data, size));
	if (storage->encryption == ENCRYPTION_AES)
		return error_create(ENOTSUP, "the content is encrypted with AES, for which CTF "
					     "specifies no mode or key");
	if (storage->encryption != ENCRYPTION_NONE)
		return error_create(ENOTSUP, "encryption scheme %" PRIu64 " is unknown",
				    storage->encryption);
	if (storage->compression != COMPRESSION_NONE)
		return expand(storage->compression, data, size, limit, out);
	if (size > limit)
		return too_large(limit);
	buffer_append(out, data, size);
	return NULL;
}

struct error *storage_compress(const struct storage *storage, const void *data, size_t size,
			       struct buffer *out)
{
	if (storage->compression == COMPRESSION_NONE) {
		buffer_append(out, data, size);
		return NULL;
	}
	const struct compression *scheme = &compressions[storage->compression];
	/* bzip2 can add the most: a hundredth, and 600 bytes. */
	size_t room = size + size / 64 + KIB;
	if (!scheme->with->compress(data, size, (uint8_t *)buffer_reserve(out, room), &room))
		return error_create(ENOMEM, "no memory to compress with %s", scheme->name);
	out->length += room;
	return NULL;
}
