// Recursive algorithms that call back into the program.
#include "service.h"

uint32_t store_hash(const char *text, size_t size)
{
	uint32_t hash = 2166136261u;
#pragma nounroll
	for (size_t i = 0; i < size; i++)
		hash = (hash ^ (uint8_t)text[i]) * 16777619u;
	return hash;
}

void store_sort(record **records, record **spare, size_t count, order_function *order)
{
	if (count < 2)
		return;
	const size_t half = count / 2;
	store_sort(records, spare, half, order);
	store_sort(records + half, spare, count - half, order);
	size_t left = 0, right = half, filled = 0;
	while (left < half) {
		const bool takes_right = right < count && order(records[right], records[left]) < 0;
		spare[filled++] = records[takes_right ? right++ : left++];
	}
	__builtin_memcpy(records, spare, filled * sizeof(*records));
}

Node *store_insert(Node *root, Node *node, order_function *order)
{
	if (!root)
		return node;
	Node *&child = root->children[order(node->value, root->value) > 0];
	child = store_insert(child, node, order);
	return root;
}

void store_walk(const Node *root, Visitor &visitor)
{
	if (!root)
		return;
	store_walk(root->children[0], visitor);
	visitor.visit(*root->value);
	store_walk(root->children[1], visitor);
}
