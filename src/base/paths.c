#include "base/paths.h"

static bool ends_component(struct pd_bytes path, size_t at)
{
	return at == path.size || path.data[at] == '/';
}

size_t pd_shared_directories(struct pd_bytes a, struct pd_bytes b)
{
	size_t shared = 0;
	for (size_t i = 0; i < PD_MIN(a.size, b.size) && a.data[i] == b.data[i]; i++) {
		if (ends_component(a, i + 1) && ends_component(b, i + 1))
			shared = i + 1;
	}
	return shared;
}

/* Removes the last component from `path`, and returns it. */
static struct pd_bytes take_last(struct pd_bytes *path)
{
	size_t start = path->size;
	while (start && path->data[start - 1] != '/')
		start--;
	const struct pd_bytes last = pd_bytes_skip(*path, start);
	path->size = start ? start - 1 : 0;
	return last;
}

size_t pd_shared_last_components(struct pd_bytes a, struct pd_bytes b)
{
	size_t shared = 0;
	while (a.size && b.size && pd_bytes_equal(take_last(&a), take_last(&b)))
		shared++;
	return shared;
}
