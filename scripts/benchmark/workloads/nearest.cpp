// Nearest neighbours in a k-d tree (Debian's libnanoflann-dev). Usage: nearest ROUNDS SEED
#include <cstdio>
#include <nanoflann.hpp>
#include <random>

using Point = std::array<float, 3>;

struct Cloud {
	std::vector<Point> points;

	size_t kdtree_get_point_count() const
	{
		return points.size();
	}
	float kdtree_get_pt(size_t i, size_t axis) const
	{
		return points[i][axis];
	}
	template <class Box> bool kdtree_get_bbox(Box &) const
	{
		return false;
	}
};

using Tree =
	nanoflann::KDTreeSingleIndexAdaptor<nanoflann::L2_Simple_Adaptor<float, Cloud>, Cloud, 3>;

int main(int, char **argv)
{
	std::minstd_rand next(atoi(argv[2]));
	const auto point = [&] {
		return Point{ float(next() % 1000), float(next() % 1000), float(next() % 300) };
	};
	size_t sum = 0;
	for (int round = atoi(argv[1]); round--;) {
		Cloud cloud;
		std::generate_n(std::back_inserter(cloud.points), 4000, point);
		const Tree tree(3, cloud);
		std::vector<std::pair<uint32_t, float>> within;
		for (int i = 0; i < 1000; i++) {
			uint32_t found[5];
			float distances[5];
			tree.knnSearch(point().data(), 5, found, distances);
			sum += found[4] + tree.radiusSearch(point().data(), 3000, within, {});
		}
	}
	printf("%zu\n", sum);
}
