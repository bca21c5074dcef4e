// Weighted matchings in graphs (Debian's liblemon-dev). Usage: matching ROUNDS SEED
#define LEMON_ONLY_TEMPLATES
#include <cstdio>
#include <lemon/matching.h>
#include <lemon/smart_graph.h>
#include <random>

using lemon::SmartGraph;

int main(int, char **argv)
{
	std::minstd_rand next(atoi(argv[2]));
	long sum = 0;
	for (int round = atoi(argv[1]) * 6; round--;) {
		const int nodes = 600;
		SmartGraph graph;
		SmartGraph::EdgeMap<int> weights(graph);
		for (int i = 0; i < nodes; i++)
			graph.addNode();
		for (int i = 0; i < 5 * nodes; i++) {
			const int from = next() % nodes, to = (from + 1 + next() % 40) % nodes;
			weights[graph.addEdge(graph.nodeFromId(from), graph.nodeFromId(to))] =
				next() % 1000;
		}
		lemon::MaxWeightedMatching<SmartGraph> matching(graph, weights);
		matching.run();
		sum += matching.matchingWeight();
	}
	printf("%ld\n", sum);
}
