#include "pgo/samples/events.h"

/*
 * Whether the text has only the letters that perf-list(1) allows after an event, as in cycles:upp.
 */
static bool are_modifiers(struct pd_bytes text)
{
	for (size_t i = 0; i < text.size; i++) {
		if (!text.data[i] || !strchr("ukhIGHpPSDWebR", text.data[i]))
			return false;
	}
	return true;
}

static struct pd_bytes without_modifiers(struct pd_bytes name)
{
	struct pd_bytes before, after;
	return pd_bytes_cut_last(name, ':', &before, &after) && are_modifiers(after) ? before
										     : name;
}

struct pd_bytes pd_event_kind(struct pd_bytes name)
{
	static const char *const cores[] = { "cpu/", "cpu_", "armv8_", "armv9_", "apple_" };
	name = without_modifiers(name);
	struct pd_bytes body, modifiers, unit;
	if (!pd_bytes_cut_last(name, '/', &body, &modifiers) || !are_modifiers(modifiers))
		return name;
	for (size_t i = 0; i < PD_COUNT(cores); i++) {
		if (pd_bytes_starts(body, cores[i]) && pd_bytes_cut(body, "/", &unit, &body))
			return without_modifiers(body);
	}
	/* A rate, as in cpu-clock/freq=99/, does not change what is counted. Other terms may. */
	pd_bytes_cut(body, "/", &unit, &modifiers);
	return pd_bytes_starts(modifiers, "freq=") || pd_bytes_starts(modifiers, "period=")
		       ? unit
		       : pd_bytes_head(name, body.size + 1);
}
