/*
 * probe FIRST COUNT [stay]: emits COUNT numbered probe:sample events with LTTng-UST, then
 * probe:done. With `stay` it then runs until it is killed.
 */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "probe.h"

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;

	int first = atoi(argv[1]), count = atoi(argv[2]);

	for (int n = first; n < first + count; n++) {
		int16_t items[] = { n % 1000, -(n % 1000), 7 };
		char text[32];

		snprintf(text, sizeof(text), "line, \"%d\"", n);
		lttng_ust_tracepoint(probe, sample, n, text, items);
	}
	lttng_ust_tracepoint(probe, done);
	if (argc > 3)
		pause();
	return 0;
}
