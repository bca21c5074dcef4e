#include "pgo/samples/stacks.h"

void pd_stacks_deinit(struct pd_stacks *stacks)
{
	pd_vec_each(map, &stacks->by_parent)
		pd_u64map_deinit(map);
	pd_vec_free(&stacks->by_parent);
	pd_vec_free(&stacks->nodes);
}

uint32_t pd_stacks_add(struct pd_stacks *stacks, struct pd_stack_node node)
{
	while (stacks->by_parent.count <= node.binary) {
		if (!pd_vec_push(&stacks->by_parent, (struct pd_u64map){ 0 }))
			return PD_NONE;
	}
	uint32_t *number = pd_u64map_at(&stacks->by_parent.items[node.binary],
					pd_pair(node.parent, node.offset));
	if (!number || stacks->nodes.count >= PD_NONE - 1)
		return PD_NONE;
	if (*number == PD_NONE)
		return pd_vec_push(&stacks->nodes, node)
			       ? *number = (uint32_t)stacks->nodes.count - 1
			       : PD_NONE;
	struct pd_stack_node *known = &stacks->nodes.items[*number];
	known->is_call |= node.is_call;
	if (!node.is_call)
		pd_saturating_add(&known->weight, node.weight);
	return *number;
}
