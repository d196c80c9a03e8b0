#include "operand/unpack.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <inttypes.h>
#include <locale.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/arena.h"
#include "base/limits.h"
#include "base/utf8.h"
#include "operand/zip_end.h"

struct error *unpack_write(int fd, const void *data, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t count =
			pwrite(fd, (const char *)data + done, size - done, (off_t)(offset + done));
		if (count < 0 && errno != EINTR)
			return error_from_errno("cannot write to the cache");
		done += (size_t)MAX(count, 0);
	}
	return NULL;
}

#ifndef HAVE_LIBARCHIVE

struct error *unpack(const struct unpack_request *request)
{
	(void)request;
	return error_create(ENOTSUP, "it is an archive, and this ctffs was built without"
				     " libarchive: unpack it, and name the directory");
}

#else

#include <archive.h>
#include <archive_entry.h>
#include <zlib.h>

/* Making this many files takes longer than decompressing a usual archive twice. */
#define MANY_MEMBERS 4096

/* One pass through an archive. */
struct reader {
	const struct unpack_request *request;
	struct archive *archive;
	int fd;
	gzFile gzip; /* libarchive 3.6 would not verify the CRC */
	const char *input_fault; /* libarchive 3.8 would put its own words in the place of ours */
	bool ran_out; /* the decoder wanted more than the file has */
	bool is_cut;
	bool ends_in_junk; /* after an end mark of tar */
	bool has_bad_header; /* the latest member */
	uint64_t members, directories, bytes; /* so far */
	struct buffer input, name;
	VECTOR(const char *) links; /* where those that were left out would be */
	struct arena arena;
};

static la_ssize_t read_input(struct archive *archive, void *arg, const void **ret)
{
	(void)archive;
	struct reader *reader = arg;
	const unsigned int size = 256 * KIB;
	char *data = buffer_reserve(&reader->input, size);
	ssize_t count =
		reader->gzip ? gzread(reader->gzip, data, size) : read(reader->fd, data, size);
	if (count < 0)
		reader->input_fault =
			reader->gzip ? "bad compressed data, or a wrong CRC" : strerror(errno);
	reader->ran_out |= count == 0;
	*ret = data;
	return count;
}

static la_int64_t seek_input(struct archive *archive, void *arg, la_int64_t offset, int whence)
{
	(void)archive;
	return lseek(((struct reader *)arg)->fd, offset, whence);
}

static const char *last_cause(struct reader *reader)
{
	if (reader->input_fault)
		return reader->input_fault;
	const char *cause = archive_error_string(reader->archive);
	cause = cause ? cause : "bad data";
	return arena_printf(&reader->arena, "%.*s", (int)strcspn(cause, "\n"), cause);
}

/* Of a call that failed with @status. NULL if that was only because the archive is cut. */
static struct error *failure(struct reader *reader, int status)
{
	bool is_whole_zip = reader->request->kind == FILE_ZIP && !reader->is_cut;
	if (status == ARCHIVE_FATAL && reader->ran_out && !is_whole_zip) {
		reader->is_cut = true;
		return NULL;
	}
	return error_create(EINVAL, "the archive is corrupt or encrypted: %s", last_cause(reader));
}

static struct error *reader_init(struct reader *reader, const struct unpack_request *request)
{
	struct archive *archive = archive_read_new();
	*reader = (struct reader){ request, archive, open(request->path, O_RDONLY | O_CLOEXEC) };
	if (!archive || reader->fd < 0 ||
	    (request->kind == FILE_GZIP && !(reader->gzip = gzdopen(reader->fd, "r"))))
		return error_from_errno("cannot read it");
	archive_read_support_filter_bzip2(archive);
	archive_read_support_filter_lzma(archive);
	archive_read_support_filter_xz(archive);
	archive_read_support_filter_zstd(archive);
	if (request->kind == FILE_ZIP) {
		enum zip_end end = zip_find_end(reader->fd, request->size);
		reader->is_cut = end == ZIP_END_MISSING;
		const char *split = end == ZIP_END_OF_LAST_PART ? SNIFF_SPLIT_ZIP
				    : reader->is_cut ? sniff_zip_part(basename(request->path))
						     : NULL;
		if (split)
			return error_create(EINVAL, "it is %s", split);
		/* The seeking reader looks for the end record only in the last 16 KiB. */
		archive_read_support_format_zip_streamable(archive);
		if (!reader->is_cut)
			archive_read_support_format_zip_seekable(archive);
	} else {
		archive_read_support_format_tar(archive);
		/* A compressor's checksum comes after tar's end mark, so reading must go on. */
		archive_read_set_format_option(archive, "tar", "read_concatenated_archives", "1");
	}
	if (!reader->gzip)
		archive_read_set_seek_callback(archive, seek_input);
	if (archive_read_open(archive, reader, NULL, read_input, NULL) == ARCHIVE_OK)
		return NULL;
	return error_create(EINVAL, request->kind == FILE_TAR || request->kind == FILE_ZIP
					    ? "the archive is corrupt, or cut short at its start"
					    : "it is compressed, but is corrupt, is cut short at "
					      "its start, or holds no tar archive:"
					      " decompress it first");
}

static void reader_deinit(struct reader *reader)
{
	archive_read_free(reader->archive);
	if (reader->gzip)
		gzclose(reader->gzip);
	else
		close_at(&reader->fd);
	buffer_deinit(&reader->input);
	buffer_deinit(&reader->name);
	free(reader->links.items);
	arena_deinit(&reader->arena);
}

static bool ends_early(struct reader *reader)
{
	int gzip_status = Z_OK;
	if (reader->gzip)
		gzerror(reader->gzip, &gzip_status);
	bool lacks_end_mark = reader->request->kind != FILE_ZIP &&
			      archive_read_header_position(reader->archive) ==
				      archive_filter_bytes(reader->archive, 0);
	return gzip_status == Z_BUF_ERROR || lacks_end_mark;
}

/*
 * POSIX lets anything follow an end mark, and each retry passes one block of that. If a member
 * comes after it, the zeros were no end mark.
 */
static int read_header(struct reader *reader, struct archive_entry **ret)
{
	const int64_t end_mark_bytes = 1024;
	struct archive *archive = reader->archive;
	int status = archive_read_next_header(archive, ret);
	int64_t passed = archive_filter_bytes(archive, 0) - archive_read_header_position(archive);
	if (status != ARCHIVE_RETRY || passed <= end_mark_bytes)
		return status;
	while (status == ARCHIVE_RETRY)
		status = archive_read_next_header(archive, ret);
	reader->ends_in_junk = status != ARCHIVE_OK && status != ARCHIVE_WARN;
	if (reader->ends_in_junk)
		return status;
	archive_set_error(archive, EINVAL, "a header is blank");
	return ARCHIVE_FAILED;
}

/* Gives NULL at the end. */
static struct error *next_member(struct reader *reader, struct archive_entry **ret)
{
	int status = read_header(reader, ret);
	/* Any warning but of a name's encoding may mean that the name or the size is lost. */
	reader->has_bad_header = status == ARCHIVE_WARN && archive_errno(reader->archive) != EILSEQ;
	if (status == ARCHIVE_OK || status == ARCHIVE_WARN)
		return NULL;
	*ret = NULL;
	if (status != ARCHIVE_EOF)
		return failure(reader, status);
	reader->is_cut |= ends_early(reader);
	return NULL;
}

static struct error *add_to_totals(struct reader *reader, uint64_t members, uint64_t bytes)
{
	if ((reader->members += members) > LIMIT_ARCHIVE_MEMBERS)
		return error_create(E2BIG,
				    "it has more than the limit of %u members: unpack it yourself",
				    LIMIT_ARCHIVE_MEMBERS);
	if (bytes > LIMIT_ARCHIVE_BYTES - reader->bytes)
		return error_create(EFBIG,
				    "it unpacks to more than the limit of %" PRIu64
				    " TiB: unpack it yourself",
				    LIMIT_ARCHIVE_BYTES >> 40);
	reader->bytes += bytes;
	return NULL;
}

/* Other programs need the disk too, so a twentieth of it, up to 256 MiB, is left to them. */
static struct error *check_space(const char *directory, uint64_t bytes)
{
	struct statvfs disk;
	if (statvfs(directory, &disk) != 0 || !disk.f_blocks)
		return NULL;
	uint64_t spare = MIN(disk.f_blocks * disk.f_frsize / 20, 256 * MIB);
	uint64_t available = disk.f_bavail * disk.f_frsize;
	if (bytes + spare <= available)
		return NULL;
	return error_create(
		ENOSPC,
		"too little space to unpack it in %s: it needs at least %.1f MiB more;"
		" unpack it yourself, or set XDG_CACHE_HOME to a directory with more room",
		directory, (double)(bytes + spare - available) / MIB);
}

/* Reads all headers, to refuse at once what would be refused in the end. */
static struct error *check_ahead(const struct reader *unpacking)
{
	AUTO(reader) reader;
	TRY(reader_init(&reader, unpacking->request));
	for (struct archive_entry *entry;;) {
		/* Unpacking will meet the same fault, and say more about it. */
		error_destroy(next_member(&reader, &entry));
		if (!entry)
			break;
		TRY(add_to_totals(&reader, 1, (uint64_t)archive_entry_size(entry)));
	}
	return check_space(reader.request->directory,
			   reader.bytes - MIN(unpacking->bytes, reader.bytes));
}

/*
 * Where the member @name goes, or NULL if it leads upwards. No symbolic link is ever made, so the
 * rest cannot lead outside. As for tar, a leading slash means nothing.
 */
static char *place_of(const char *directory, const char *name)
{
	AUTO_FREE char *parts = xstrdup(name);
	AUTO_BUFFER path = { 0 };
	buffer_puts(&path, directory);
	for (char *rest = parts, *part; (part = strtok_r(rest, "/", &rest));) {
		if (streq(part, ".."))
			return NULL;
		if (!streq(part, "."))
			buffer_printf(&path, "/%s", part);
	}
	return buffer_take(&path);
}

/* A later member replaces an earlier one. Directories count, since a path can imply many. */
static struct error *make_room(struct reader *reader, char *path)
{
	const struct unpack_request *request = reader->request;
	if (unlink(path) == 0)
		problems_add(request->problems, basename(request->path), 0, "took the later one",
			     "two members are named %s", path + strlen(request->directory) + 1);
	for (char *slash = path + strlen(request->directory);
	     *slash && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		bool made = mkdir(path, 0700) == 0;
		*slash = '/';
		if ((reader->directories += made) > LIMIT_ARCHIVE_MEMBERS)
			return add_to_totals(reader, reader->directories, 0);
	}
	return NULL;
}

static struct error *reserve(struct reader *reader, uint64_t bytes)
{
	TRY(add_to_totals(reader, 0, bytes));
	return check_space(reader->request->directory, bytes);
}

/* Sets @whole unless the archive ends in this member. */
static struct error *copy_data(struct reader *reader, uint64_t declared, int fd, bool *whole)
{
	const struct unpack_request *request = reader->request;
	for (uint64_t reserved = declared;;) {
		const void *data;
		size_t size;
		la_int64_t offset;
		int status = archive_read_data_block(reader->archive, &data, &size, &offset);
		*whole = status == ARCHIVE_EOF;
		if (status != ARCHIVE_OK)
			return *whole ? NULL : failure(reader, status);
		/* A zip file need not tell a member's size beforehand, or truly. */
		uint64_t end = (uint64_t)offset + size;
		if (end > reserved)
			TRY(reserve(reader, end - reserved));
		reserved = MAX(reserved, end);
		TRY(unpack_write(fd, data, size, (uint64_t)offset));
		if (request->show_progress)
			request->show_progress(
				MIN((uint64_t)lseek(reader->fd, 0, SEEK_CUR), request->size - 1),
				request->size);
	}
}

static struct error *write_file(struct reader *reader, struct archive_entry *entry, char *path,
				bool *whole)
{
	TRY(reserve(reader, (uint64_t)archive_entry_size(entry)));
	TRY(make_room(reader, path));
	AUTO_FD fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return error_from_errno("cannot make it in the cache");
	TRY(copy_data(reader, (uint64_t)archive_entry_size(entry), fd, whole));
	/* A sparse file may end in a hole. */
	if (*whole && archive_entry_sparse_count(entry) &&
	    ftruncate(fd, archive_entry_size(entry)) != 0)
		return error_from_errno("cannot write to the cache");
	struct timespec date = { archive_entry_mtime(entry), archive_entry_mtime_nsec(entry) };
	futimens(fd, (struct timespec[]){ date, date });
	return NULL;
}

static struct error *link_file(struct reader *reader, const char *name, char *path)
{
	AUTO_FREE char *target = place_of(reader->request->directory, name);
	if (streq_or_null(target, path))
		return NULL;
	TRY(make_room(reader, path));
	if (target && link(target, path) == 0)
		return NULL;
	if (target && errno != ENOENT)
		return error_from_errno("cannot link it in the cache");
	vector_push(&reader->links, arena_strdup(&reader->arena, path));
	return NULL;
}

static struct error *take_member(struct reader *reader, struct archive_entry *entry,
				 const char *name, bool *whole)
{
	const struct unpack_request *request = reader->request;
	if (strlen(name) > LIMIT_ARCHIVE_PATH_BYTES)
		return error_create(ENAMETOOLONG, "its path is longer than the limit of %d bytes",
				    LIMIT_ARCHIVE_PATH_BYTES);
	AUTO_FREE char *path = place_of(request->directory, name);
	bool is_file = archive_entry_filetype(entry) == AE_IFREG;
	if (!path && is_file)
		problems_add(request->problems, basename(request->path), 0, "left it out",
			     "the member %s would lie outside the archive's directory", name);
	else if (path && archive_entry_hardlink(entry))
		return link_file(reader, archive_entry_hardlink(entry), path);
	else if (path && is_file)
		return write_file(reader, entry, path, whole);
	else if (path && archive_entry_filetype(entry) == AE_IFLNK)
		vector_push(&reader->links, arena_strdup(&reader->arena, path));
	return NULL;
}

/* A link matters only where it would be a trace's metadata or data file. */
static void report_links(const struct reader *reader)
{
	const struct unpack_request *request = reader->request;
	vector_for_each(path, &reader->links) {
		const char *name = basename(*path);
		AUTO_FREE char *metadata = xasprintf("%.*smetadata", (int)(name - *path), *path);
		if (streq(name, "metadata") || access(metadata, F_OK) == 0)
			problems_add(request->problems, basename(request->path), 0, "left it out",
				     "the member %s is a link, not a file",
				     *path + MIN(strlen(request->directory) + 1, strlen(*path)));
	}
}

static bool is_utf8(const char *text)
{
	for (size_t left = strlen(text), length; left; text += length, left -= length) {
		if (!(length = utf8_length((const uint8_t *)text, left)))
			return false;
	}
	return true;
}

/* Zip's own encoding is CP437, but many programs write UTF-8 without saying so. NULL if unknown. */
static const char *member_name(struct reader *reader, struct archive_entry *entry)
{
	const char *name = archive_entry_pathname(entry);
	if (!name || reader->request->kind != FILE_ZIP || is_utf8(name))
		return name;
	iconv_t converter = iconv_open("UTF-8", "CP437");
	if (converter == (iconv_t)-1)
		return name;
	size_t left = strlen(name), room = 3 * left;
	char *in = (char *)name, *out = buffer_reserve(&reader->name, room + 1);
	iconv(converter, &in, &left, &out, &room);
	iconv_close(converter);
	*out = '\0';
	return reader->name.data;
}

static struct error *take_members(const struct unpack_request *request)
{
	AUTO(reader) reader;
	TRY(reader_init(&reader, request));
	bool can_skip = request->kind == FILE_TAR || request->kind == FILE_ZIP;
	for (bool whole = true; whole;) {
		if (reader.members == (can_skip ? 0 : MANY_MEMBERS))
			TRY(check_ahead(&reader));
		struct archive_entry *entry;
		TRY(next_member(&reader, &entry));
		if (!entry)
			break;
		TRY(add_to_totals(&reader, 1, 0));
		const char *name = member_name(&reader, entry);
		if (name && reader.has_bad_header)
			problems_add(request->problems, basename(request->path), 0,
				     "took the rest of the header, so the member may be misnamed",
				     "the member %.200s has a bad header (%s)", name,
				     last_cause(&reader));
		if (name)
			TRY(error_prefix(take_member(&reader, entry, name, &whole), "%.200s",
					 name));
		else
			problems_add(
				request->problems, basename(request->path), 0, "left it out",
				"a member's name is not in the encoding that the archive declares");
	}
	report_links(&reader);
	if (reader.ends_in_junk)
		problems_add(request->problems, basename(request->path), 0, "skipped them",
			     "bytes that are no tar archive follow its end mark");
	else if (reader.is_cut)
		problems_add(request->problems, basename(request->path), request->size,
			     "read what it holds", "the archive is cut short");
	return NULL;
}

struct error *unpack(const struct unpack_request *request)
{
	/* libarchive converts names to the locale's character set, and in "C" that is ASCII. */
	locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL), before = uselocale(utf8);
	struct error *err = take_members(request);
	uselocale(before);
	if (utf8)
		freelocale(utf8);
	if (request->show_progress)
		request->show_progress(request->size, request->size);
	return err;
}

#endif
