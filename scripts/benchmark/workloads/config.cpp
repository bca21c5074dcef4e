// A TOML parser and a visitor, with virtual calls (Debian's libcpptoml-dev). Usage: config ROUNDS
// SEED
#include <limits>

#include <cpptoml.h>
#include <cstdio>
#include <random>

static size_t weigh(const cpptoml::table &table)
{
	size_t sum = 0;
	for (const auto &[key, value] : table) {
		if (value->is_table())
			sum += weigh(*value->as_table());
		else
			sum += key.size() +
			       (value->is_array() ? value->as_array()->get().size() : 0);
	}
	return sum;
}

int main(int, char **argv)
{
	std::minstd_rand next(atoi(argv[2]));
	const auto number = [&](unsigned limit) { return std::to_string(next() % limit); };
	std::string text;
	for (int i = 0; i < 250; i++) {
		text += "[rack" + number(9) + ".server" + std::to_string(i) + "]  # in service\n";
		text += "name = \"host " + number(99999) +
			", \\\"spare\\\"\"\nport = " + number(65536);
		text += next() % 3 ? "\nenabled = true\n" : "\nsince = 2019-05-27T07:32:00Z\n";
		text += "disks = [ " + number(999) + ", " + number(99) + ", " + number(9) + " ]\n";
	}
	size_t sum = 0;
	for (int round = atoi(argv[1]) * 6; round--;) {
		std::istringstream input(text);
		sum += weigh(*cpptoml::parser(input).parse());
	}
	printf("%zu\n", sum);
}
