// Calls shop::Cart::add 5 times in its two forms, shop::Cart::clear once, and the template 7 times.
#define KEEP __attribute__((noipa))

namespace shop
{
struct Cart {
	KEEP void add(int)
	{
	}
	KEEP void add(const char *)
	{
	}
	KEEP void clear()
	{
	}
};

template <typename A, typename B> KEEP void pair(A, B)
{
}
} // namespace shop

int main()
{
	shop::Cart cart;

	for (int i = 0; i < 3; i++)
		cart.add(i);
	for (int i = 0; i < 2; i++)
		cart.add("pear");
	for (int i = 0; i < 7; i++)
		shop::pair(i, 'c');
	cart.clear();
}
