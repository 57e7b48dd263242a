// Right answer: the marked line, which copies a vector, is the hottest of this file. Nearly all of
// its time is in the templates of the standard library and in malloc.
#include <algorithm>
#include <cmath>
#include <iostream>
#include <map>
#include <string>
#include <vector>

template <class K, class V> struct Index {
	std::map<K, std::vector<V> > entries;

	template <class F> double fold(const std::vector<K> &keys, F measure)
	{
		double sum = 0;

		for (auto &key : keys) {
			auto values = entries[key]; // HOT
			sum += measure(values.front()) + measure(values.back());
		}
		return sum;
	}
};

template <class T> T run(int rounds)
{
	Index<std::string, std::pair<T, std::string> > index;
	std::vector<std::string> keys;
	T sum = 0;

	for (int i = 0; i < 20000; i++) {
		auto key = "key" + std::to_string(i % 300);

		index.entries[key].push_back({ T(i), std::string(30, 'x') });
		keys.push_back(key);
	}
	for (int i = 0; i < rounds; i++) {
		auto sorted = keys;

		std::sort(sorted.begin(), sorted.end(), [](auto &a, auto &b) { return a > b; });
		sum += index.fold(sorted, [](auto &value) { return std::sqrt(value.first); });
	}
	return sum;
}

int main()
{
	std::cout << run<double>(2) + run<float>(2) << "\n";
}
