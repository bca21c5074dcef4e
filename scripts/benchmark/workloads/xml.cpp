// Parsing and querying XML in place (Debian's librapidxml-dev). Usage: xml ROUNDS SEED
#include <cstdio>
#include <random>
#include <rapidxml/rapidxml.hpp>
#include <string>

static std::string element(std::minstd_rand &next, int depth)
{
	const char *const names[] = { "section", "item", "note", "reference" };
	const std::string name = names[next() % 4];
	std::string text = "<" + name + " id='" + std::to_string(next()) + "'";
	text += next() % 3 ? ">" : " lang=\"en\">\n  ";
	for (int children = depth ? 2 + next() % 4 : 0; children--;)
		text += element(next, depth - 1);
	text += next() % 5 ? std::string(next() % 20, 'x') : "salt &amp; pepper<!-- to taste -->";
	return text + "</" + name + ">";
}

static size_t weigh(const rapidxml::xml_node<> *parent)
{
	size_t sum = parent->value_size() + !!parent->first_attribute("lang");
	for (auto *node = parent->first_node(); node; node = node->next_sibling())
		sum += weigh(node) + !!node->first_node("note");
	return sum;
}

int main(int, char **argv)
{
	std::minstd_rand next(atoi(argv[2]));
	std::string text;
	while (text.size() < 30000)
		text += element(next, 3);
	size_t sum = 0;
	for (int round = atoi(argv[1]) * 40; round--;) {
		std::string copy = text;
		rapidxml::xml_document<> document;
		document.parse<rapidxml::parse_validate_closing_tags>(copy.data());
		sum += weigh(&document);
	}
	printf("%zu\n", sum);
}
