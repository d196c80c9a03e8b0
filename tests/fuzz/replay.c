/* Stands in for libFuzzer: runs a target once on each file given. */
#include <errno.h>
#include <stdio.h>

#include "tests/fuzz/fuzz.h"

static void replay(const char *path)
{
	FILE *file = fopen(path, "rb");
	REQUIRE(file, "%s: %s", path, strerror(errno));
	AUTO_BUFFER input = { 0 };
	for (size_t count; (count = fread(buffer_reserve(&input, BUFSIZ), 1, BUFSIZ, file));)
		input.length += count;
	REQUIRE(!ferror(file), "%s: %s", path, strerror(errno));
	fclose(file);
	/* Without the buffer's slack, so that a sanitizer sees a read past the end. */
	AUTO_POINTER(uint8_t) exact = xmemdup(input.data, input.length);
	LLVMFuzzerTestOneInput(exact, input.length);
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		fprintf(stderr, "usage: %s FILE...\n", argv[0]);
		return 2;
	}
	for (int i = 1; i < argc; i++) {
		fprintf(stderr, "input %s\n", argv[i]);
		replay(argv[i]);
	}
	return 0;
}
