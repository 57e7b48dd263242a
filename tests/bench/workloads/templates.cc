// Slow to compile, and rich in inlined functions. It works in a static constructor and exports
// nothing, so many copies of its object link into one program that runs them all.
#include <algorithm>
#include <ctime>
#include <map>
#include <regex>
#include <string>
#include <vector>

namespace {

constexpr std::clock_t cpu_time = CLOCKS_PER_SEC / 20;

std::size_t count_addresses(int seed)
{
	const std::regex address(R"((\w+)@(\w+)\.(com|org))");
	std::map<std::string, std::vector<std::string>> users;

	for (int i = 0; i < 200; i++) {
		const auto line = "user" + std::to_string(i * seed % 97) + "@host" +
				  std::to_string(i % 7) + ".org";
		std::smatch match;

		if (std::regex_search(line, match, address))
			users[match[2]].push_back(match[1]);
	}
	for (auto &[host, names] : users)
		std::sort(names.begin(), names.end());
	return users.size();
}

const std::size_t total = [] {
	std::size_t sum = 0;

	for (const auto end = std::clock() + cpu_time; std::clock() < end;)
		sum += count_addresses(static_cast<int>(sum % 1000));
	return sum;
}();

} // namespace
