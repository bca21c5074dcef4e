// Text formatting (Debian's libfmt-dev). Usage: format ROUNDS SEED
#define FMT_HEADER_ONLY
#include <fmt/format.h>
#include <random>

int main(int, char **argv)
{
	std::minstd_rand next(atoi(argv[2]));
	const char *const names[] = { "bolt", "washer", "hexagonal nut", "rivet" };
	size_t sum = 0;
	for (int rows = atoi(argv[1]) * 5000; rows--;) {
		fmt::memory_buffer text;
		const unsigned id = next(), count = next() % 5000;
		const double price = next() % 100000 / 97.0;
		fmt::format_to(std::back_inserter(text), "{:#010x} {:<16}|{:>6}|", id,
			       names[id % 4], count);
		if (count % 8)
			fmt::format_to(std::back_inserter(text), "{:9.2f} {}\n", price,
				       id % 3 == 0);
		else
			fmt::format_to(std::back_inserter(text), "{} of {:+e}\n", price,
				       price * count);
		sum += text.size() + text[text.size() / 2];
	}
	fmt::print("{}\n", sum);
}
