#include "operand/sniff.h"

#include <endian.h>
#include <fnmatch.h>
#include <regex.h>

#include "base/ascii.h"

#define UNPACK_FIRST ": unpack it first, since only tar and zip are read"
#define ZSTD_MAGIC "\x28\xb5\x2f\xfd"
#define MAGIC(bytes) bytes, sizeof(bytes) - 1

static const struct {
	size_t offset;
	const char *magic;
	size_t length;
	struct sniffed sniffed;
} signatures[] = {
	{ 0, MAGIC("\xc1\x1f\xfc\xc1"), { FILE_PACKETS, "a CTF data stream" } },
	{ 0, MAGIC("\xc1\xfc\x1f\xc1"), { FILE_PACKETS, "a CTF data stream" } },
	{ 0, MAGIC("\x57\x1d\xd1\x75"), { FILE_METADATA } },
	{ 0, MAGIC("\x75\xd1\x1d\x57"), { FILE_METADATA } },
	{ 257, MAGIC("ustar\00000"), { FILE_TAR } },
	{ 257, MAGIC("ustar  \0"), { FILE_TAR } },
	{ 0, MAGIC("PK\3\4"), { FILE_ZIP } },
	{ 0, MAGIC("PK\7\10PK\3\4"), { FILE_ZIP } }, /* made to be split, if it had been larger */
	{ 0, MAGIC("PK00PK\3\4"), { FILE_ZIP } },
	{ 0, MAGIC("PK\5\6"), { FILE_FOREIGN, "an empty zip archive" } },
	{ 0, MAGIC("\x1f\x8b\x08"), { FILE_GZIP } },
	{ 0, MAGIC("\3757zXZ\0"), { FILE_COMPRESSED } },
	{ 0, MAGIC(ZSTD_MAGIC), { FILE_COMPRESSED } },
	{ 0, MAGIC("\x50\x2a\x4d\x18"), { FILE_COMPRESSED } }, /* pzstd */
	{ 4, MAGIC("1AY&SY"), { FILE_COMPRESSED } }, /* bzip2 */
	{ 0, MAGIC("7z\xbc\xaf"), { FILE_FOREIGN, "a 7z archive" UNPACK_FIRST } },
	{ 0, MAGIC("Rar!\x1a"), { FILE_FOREIGN, "a RAR archive" UNPACK_FIRST } },
	{ 0, MAGIC("\x04\x22\x4d\x18"), { FILE_FOREIGN, "compressed with LZ4: run lz4 -d on it" } },
	{ 0,
	  MAGIC("PERFILE2"),
	  { FILE_FOREIGN, "perf's own format: convert it with `perf data convert --to-ctf DIR`" } },
	{ 0,
	  MAGIC("\x17\x08\x44tracing"),
	  { FILE_FOREIGN, "trace-cmd's format, not CTF: read it with `trace-cmd report`" } },
	{ 0,
	  MAGIC("\xc1\xf1\xdc\xc1"),
	  { FILE_FOREIGN, "LTTng's index of a data file: name the directory above index/" } },
	{ 0,
	  MAGIC("SQLite format 3"),
	  { FILE_FOREIGN,
	    "an SQLite database: name the trace, and its index with -o index=FILE" } },
	{ 0, MAGIC("\177ELF"), { FILE_FOREIGN, "a program: name the trace that it wrote" } },
};

static bool matches(const char *pattern, const char *text, int flags)
{
	regex_t regex;
	if (regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB | flags) != 0)
		return false;
	bool found = regexec(&regex, text, 0, NULL, 0) == 0;
	regfree(&regex);
	return found;
}

static struct sniffed sniff_text(const struct buffer *start)
{
	/* Without its NULs, UTF-16 reads like ASCII. */
	AUTO_BUFFER text = { 0 };
	for (size_t i = 0; i < start->length; i++) {
		char c = start->data[i];
		if (c && text.length < KIB && (unsigned char)c < '\x1b' && !ascii_is_space(c))
			return (struct sniffed){ FILE_UNKNOWN, "binary, and no archive" };
		if (c)
			buffer_putc(&text, c);
	}
	if (!text.length)
		return (struct sniffed){ FILE_UNKNOWN, start->length ? "blank" : "empty" };
	if (matches("^[[:space:]]*<(!doctype )?html", buffer_string(&text), REG_ICASE))
		return (struct sniffed){ FILE_FOREIGN,
					 "a web page: download the file itself, by its raw link" };
	if (matches("^/\\* CTF 1|typealias[[:space:]]|(^|[;/[:space:]])trace[[:space:]]*\\{|"
		    "\"preamble\"|\"CTF 2\"",
		    buffer_string(&text), 0))
		return (struct sniffed){ FILE_METADATA };
	return (struct sniffed){ FILE_UNKNOWN, "text, but not CTF metadata" };
}

static bool is_named(const char *name, const char *pattern)
{
	return fnmatch(pattern, name, FNM_CASEFOLD) == 0;
}

const char *sniff_zip_part(const char *name)
{
	if (is_named(name, "*.zip.[0-9][0-9][0-9]"))
		return "a part of a split zip archive: join the parts with"
		       " `cat NAME.zip.* > WHOLE.zip`";
	return is_named(name, "*.z[0-9][0-9]") ? SNIFF_SPLIT_ZIP : NULL;
}

/* libarchive leaves zstd's limit of 128 MiB as it is. The frame header is in RFC 8878. */
static bool has_long_zstd_window(const struct buffer *start)
{
	const uint8_t *header = (const uint8_t *)start->data;
	if (start->length < 18 || memcmp(header, ZSTD_MAGIC, 4) != 0)
		return false;
	bool is_one_segment = header[4] & 0x20;
	if (!is_one_segment)
		return header[5] > (27 - 10) << 3;
	/* Then the window is the content, whose size follows any dictionary's id. */
	uint64_t size = 0;
	memcpy(&size, header + 5 + (1 << (header[4] & 3)) / 2, 1 << (header[4] >> 6));
	return le64toh(size) > 128 * MIB;
}

/* It has no magic number, only usual settings and mostly an unknown size. */
static bool is_lzma(const char *name, const struct buffer *start)
{
	return is_named(name, "*.lzma") || is_named(name, "*.tlz") ||
	       (start->length > 13 && memcmp(start->data, "\x5d\0\0", 3) == 0 &&
		memcmp(start->data + 5, "\xff\xff\xff\xff\xff\xff\xff\xff", 8) == 0);
}

struct sniffed sniff(const char *name, const struct buffer *start)
{
	if (streq(name, "metadata"))
		return (struct sniffed){ FILE_METADATA };
	if (has_long_zstd_window(start))
		return (struct sniffed){ FILE_FOREIGN,
					 "compressed with zstd and a window of more than 128 MiB:"
					 " run `zstd -d --long=31` on it" };
	for (size_t i = 0; i < ARRAY_SIZE(signatures); i++) {
		size_t offset = signatures[i].offset, length = signatures[i].length;
		if (offset + length <= start->length &&
		    memcmp(start->data + offset, signatures[i].magic, length) == 0)
			return signatures[i].sniffed;
	}
	struct sniffed sniffed = sniff_text(start);
	if (sniffed.kind == FILE_FOREIGN || !start->length)
		return sniffed;
	/* The oldest kind of tar has no magic number, nor have the later parts of a zip archive. */
	if (is_named(name, "*.tar"))
		sniffed.kind = FILE_TAR;
	else if (is_named(name, "*.zip") || sniff_zip_part(name))
		sniffed.kind = FILE_ZIP;
	else if (is_lzma(name, start))
		sniffed.kind = FILE_COMPRESSED;
	return sniffed;
}
