// Unrelated inlined functions that are all called step, and have no linkage names from gcc.
// Each has its own row, with its scopes.
#include "../../case.h"

#define ALWAYS_INLINE __attribute__((always_inline))

namespace
{
struct Reader {
	ALWAYS_INLINE void step()
	{
		BURN(0.05);
	}
};

template <class T> struct Writer {
	inline ALWAYS_INLINE void step();
};

template <class T> void Writer<T>::step()
{
	BURN(0.05);
}
} // namespace

namespace app
{
INLINE void step()
{
	BURN(0.05);
}
} // namespace app

int main()
{
	Reader().step();
	Writer<int>().step();
	app::step();
	[]() ALWAYS_INLINE { BURN(0.05); }();
}
