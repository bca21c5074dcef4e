// Counts words with the standard library, so that most of the code is inlined templates.
#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace
{
struct Scorer {
	virtual ~Scorer() = default;
	virtual int score(const std::string &word) const = 0;
};

struct ByLength : Scorer {
	int score(const std::string &word) const override
	{
		return static_cast<int>(word.size());
	}
};

struct ByVowels : Scorer {
	int score(const std::string &word) const override
	{
		return static_cast<int>(std::count(word.begin(), word.end(), 'a'));
	}
};

std::string word_for(unsigned seed)
{
	std::string word;
	for (; seed; seed /= 5)
		word += static_cast<char>('a' + seed % 5);
	return word;
}
} // namespace

int main(int count, char **)
{
	std::vector<std::unique_ptr<Scorer>> scorers;
	scorers.push_back(std::make_unique<ByLength>());
	scorers.push_back(std::make_unique<ByVowels>());
	std::map<std::string, int> scores;
	for (unsigned i = 0; i < 24; i++) {
		const std::string word = word_for(i * 2654435761u % 97 + count);
		scores[word] += scorers[i % 2]->score(word);
	}
	std::vector<std::pair<std::string, int>> ranked(scores.begin(), scores.end());
	const std::function<bool(int, int)> before = std::greater<int>();
	std::sort(ranked.begin(), ranked.end(),
		  [&](const auto &a, const auto &b) { return before(a.second, b.second); });
	return ranked.empty();
}
