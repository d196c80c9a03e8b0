// Its own operator new is traced like any function.
#include <cstdlib>

void *operator new(std::size_t size)
{
	return std::malloc(size);
}

static char *volatile kept;

static void make_one()
{
	kept = new char;
}

static void make_many()
{
	kept = new char[77];
}

int main()
{
	make_one();
	make_many();
}
