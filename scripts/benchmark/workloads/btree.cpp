// An ordered index (Debian's libabsl-dev). Usage: btree ROUNDS SEED
#define NDEBUG
#include <absl/container/btree_map.h>
#include <cstdio>
#include <random>
#include <string>

int main(int, char **argv)
{
	std::minstd_rand next(atoi(argv[2]));
	absl::btree_map<std::pair<int, int>, std::string> index;
	size_t sum = 0;
	for (int step = atoi(argv[1]) * 70000; step--;) {
		const std::pair<int, int> key(next() % 50, next() % 200);
		const unsigned action = next() % 8;
		if (action < 3)
			index[key].assign(next() % 12, 'x');
		else if (action < 5)
			sum += index.erase(key);
		else if (auto found = index.lower_bound(key); found != index.end())
			sum += found->second.size();
	}
	printf("%zu %zu\n", sum, index.size());
}
