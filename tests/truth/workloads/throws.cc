// Throws through destructors, rethrows, and catches, between bouts of ordinary C++.
#include <map>
#include <stdexcept>
#include <string>

#define KEEP __attribute__((noipa))

KEEP static int parse(const std::string &text)
{
	if (text.back() % 2)
		throw std::invalid_argument(text);
	return std::stoi(text);
}

KEEP static int look_up(std::map<std::string, int> &seen, int number)
{
	std::string key = std::to_string(number * 7919);

	try {
		return seen[key] += parse(key);
	} catch (const std::invalid_argument &) {
		if (number % 3)
			throw;
	}
	return 0;
}

extern "C" KEEP void work(int rounds)
{
	std::map<std::string, int> seen;

	for (int number = 0; number < rounds; number++) {
		try {
			look_up(seen, number);
		} catch (const std::exception &error) {
			seen[error.what()]--;
		}
	}
}

int main()
{
	work(1000);
}
