/* Calls a function before and after it has its session rotated. */
#include <stdlib.h>

static void before(void)
{
}

static void after(void)
{
}

int main(void)
{
	before();
	unsetenv("LD_PRELOAD");
	int status = system("lttng --no-sessiond --quiet rotate");
	after();
	return status != 0;
}
