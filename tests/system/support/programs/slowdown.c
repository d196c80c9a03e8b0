/* Three steps of a loop. Built with -DPAUSE_NS=N, the second one sleeps that long. */
#include <time.h>

static void parse(void)
{
}

static void lookup(void)
{
#ifdef PAUSE_NS
	nanosleep(&(struct timespec){ .tv_nsec = PAUSE_NS }, NULL);
#endif
}

static void reply(void)
{
}

static void serve(void)
{
	parse();
	lookup();
	reply();
}

int main(void)
{
	for (int i = 0; i < 40; i++)
		serve();
	return 0;
}
