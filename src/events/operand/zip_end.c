#include "operand/zip_end.h"

#include <endian.h>
#include <unistd.h>

#include "base/util.h"

/* The @size little-endian bytes at @offset, or 0 if the file has none there. */
static uint64_t number_at(int fd, uint64_t offset, size_t size)
{
	uint64_t number = 0;
	return pread(fd, &number, size, (off_t)offset) == (ssize_t)size ? le64toh(number) : 0;
}

/* That of a zip file stored in this one counts its offsets from elsewhere. */
static enum zip_end judge(int fd, uint64_t end, uint64_t file_size)
{
	const uint64_t zip64_locator = 0x07064b50, zip64_end = 0x06064b50;
	bool is_zip64 = number_at(fd, end - 20, 4) == zip64_locator;
	bool follows_parts = is_zip64 ? number_at(fd, end - 4, 4) > 1 : number_at(fd, end + 4, 2);
	if (follows_parts && end + 22 + number_at(fd, end + 20, 2) == file_size)
		return ZIP_END_OF_LAST_PART;
	bool is_own = is_zip64 ? number_at(fd, number_at(fd, end - 12, 8), 4) == zip64_end
			       : number_at(fd, end + 16, 4) + number_at(fd, end + 12, 4) == end;
	return is_own ? ZIP_END_OF_WHOLE : ZIP_END_MISSING;
}

enum zip_end zip_find_end(int fd, uint64_t file_size)
{
	const size_t record = 22, size = MIN(file_size, record + UINT16_MAX); /* and a comment */
	AUTO_FREE char *tail = xmalloc(size);
	enum zip_end found = ZIP_END_MISSING;
	if (pread(fd, tail, size, (off_t)(file_size - size)) != (ssize_t)size)
		return found;
	for (size_t left = record; left <= size && found == ZIP_END_MISSING; left++) {
		if (memcmp(tail + size - left, "PK\5\6", 4) == 0)
			found = judge(fd, file_size - left, file_size);
	}
	return found;
}
