// A backtracking matcher (libstdc++'s <regex>). Usage: regex ROUNDS SEED
#include <cstdio>
#include <random>
#include <regex>

int main(int, char **argv)
{
	std::minstd_rand next(atoi(argv[2]));
	const auto number = [&](unsigned limit) { return std::to_string(next() % limit); };
	const char *const verbs[] = { "GET", "PUT", "POST", "HEAD" };
	std::vector<std::string> lines;
	for (int i = 0; i < 750; i++)
		lines.push_back("10." + number(256) + "." + number(256) + ".7 user" + number(999) +
				"@example.org " + verbs[next() % 4] + " /files/" + number(99999) +
				(next() % 3 ? ".html " : ".png ") + number(600));
	const std::regex patterns[] = { std::regex(R"((\d+)\.(\d+)\.\d+\.\d+)"),
					std::regex(R"([a-z0-9]+@\w+\.(com|org))"),
					std::regex(R"((PUT|POST) (/\w+)+\.png [45]\d\d$)") };
	size_t sum = 0;
	for (int round = atoi(argv[1]); round--;) {
		for (const std::string &line : lines) {
			std::smatch match;
			for (const std::regex &pattern : patterns)
				sum += std::regex_search(line, match, pattern) ? match.length(1)
									       : 0;
		}
	}
	printf("%zu\n", sum);
}
