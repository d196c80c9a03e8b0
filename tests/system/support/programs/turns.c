/* Passes a byte from its input to its output five times, so two in a ring take turns at WORK. */
#include <unistd.h>

static int WORK(void)
{
	char byte;

	return read(0, &byte, 1) == 1 && write(1, &byte, 1) == 1;
}

int main(void)
{
	for (int turn = 0; turn < 5; turn++) {
		if (!WORK())
			return 1;
	}
	return 0;
}
