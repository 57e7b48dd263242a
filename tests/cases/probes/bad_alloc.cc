// Exits with 0 once it has caught the exception of an allocation that cannot succeed.
#include <new>

int main(int argc, char **)
{
	try {
		operator delete(operator new((1UL << 60) + argc));
	} catch (const std::bad_alloc &) {
		return 0;
	}
	return 1;
}
