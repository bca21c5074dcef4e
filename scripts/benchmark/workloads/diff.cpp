// Shortest edit scripts and patching (Debian's libdtl-dev). Usage: diff ROUNDS SEED
#include <cstdio>
#include <dtl/dtl.hpp>
#include <random>

int main(int, char **argv)
{
	std::minstd_rand next(atoi(argv[2]));
	size_t sum = 0;
	for (int pairs = atoi(argv[1]) * 20; pairs--;) {
		std::vector<int> before, after;
		for (int i = 0; i < 1500; i++) {
			before.push_back(next() % 200);
			if (next() % 30)
				after.push_back(before.back());
			while (next() % 30 == 0)
				after.push_back(next() % 200);
		}
		dtl::Diff<int> diff(before, after);
		diff.compose();
		diff.composeUnifiedHunks();
		sum += diff.getEditDistance() + diff.getUniHunks().size() + diff.patch(before).size();
	}
	printf("%zu\n", sum);
}
