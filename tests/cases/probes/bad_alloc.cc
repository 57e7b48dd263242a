// Catches the exceptions of allocations that cannot succeed, and then allocates 100 times 8 KiB.
#include <new>

extern "C" void afterwards()
{
	for (int i = 0; i < 100; i++)
		operator delete(operator new(8192));
}

static bool is_refused(void *(*allocate)(std::size_t))
{
	try {
		return !allocate(1UL << 60);
	} catch (const std::bad_alloc &) {
		return true;
	}
}

int main()
{
	if (!is_refused([](std::size_t size) { return operator new(size, std::nothrow); }) ||
	    !is_refused([](std::size_t size) { return operator new(size, std::align_val_t(64)); }) ||
	    !is_refused(operator new[]) || !is_refused(operator new))
		return 1;
	afterwards();
}
