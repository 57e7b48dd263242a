// Built by clang 18 or later, the hot functions are by_concept<int>, by_enable_if<int, 0>,
// by_auto<7> and by_requires<int>.
#include "../../case.h"

#include <concepts>
#include <type_traits>

template <std::integral T> KEEP void by_concept(T)
{
	BURN(0.05);
}

template <class T, std::enable_if_t<std::is_integral<T>::value, int> = 0> KEEP void by_enable_if(T)
{
	BURN(0.05);
}

template <auto N> KEEP void by_auto()
{
	BURN(0.05);
}

template <class T>
requires(sizeof(T) > 1) KEEP void by_requires(T)
{
	BURN(0.05);
}

int main()
{
	by_concept(1);
	by_enable_if(1);
	by_auto<7>();
	by_requires(1);
}
