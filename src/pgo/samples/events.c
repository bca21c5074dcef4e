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

static bool starts_with_word(struct pd_bytes name, const char *word)
{
	return pd_bytes_is_word(pd_bytes_head(name, strlen(word)), word);
}

enum pd_quantity pd_event_quantity(struct pd_bytes name)
{
	/* A colon is in the name of a tracepoint or a breakpoint. */
	static const char *const others[] = { "miss",	"misp",	     "fault", "cache",
					      "tlb",	"stall",     "load",  "store",
					      "switch", "migration", ":" };
	static const char *const times[] = {
		"cycles",    "cpu-cycles", "cpu_cycles",       "ref-cycles",	   "bus-cycles",
		"cpu-clock", "task-clock", "cpu_clk_unhalted", "ls_not_halted_cyc"
	};
	static const char *const executions[] = { "instructions",    "inst_retired",
						  "branches",	     "branch-instructions",
						  "br_inst_retired", "br_retired",
						  "ex_ret_brn",	     "ex_ret_instr" };
	name = pd_event_kind(name);
	/* What follows a slash or a comma only sets the event up. */
	struct pd_bytes terms;
	pd_bytes_cut(name, "/", &name, &terms);
	pd_bytes_cut(name, ",", &name, &terms);
	for (size_t at = 0; at < name.size; at++) {
		for (size_t i = 0; i < PD_COUNT(others); i++) {
			/* libpfm's names have a colon too, as in BR_INST_RETIRED:NEAR_TAKEN. */
			if (starts_with_word(pd_bytes_skip(name, at), others[i]) &&
			    (name.data[at] != ':' || name.data[0] >= 'a'))
				return PD_QUANTITY_OTHER;
		}
	}
	for (size_t i = 0; i < PD_COUNT(times); i++) {
		if (starts_with_word(name, times[i]))
			return PD_QUANTITY_TIME;
	}
	for (size_t i = 0; i < PD_COUNT(executions); i++) {
		if (starts_with_word(name, executions[i]))
			return PD_QUANTITY_EXECUTIONS;
	}
	return PD_QUANTITY_UNKNOWN;
}

bool pd_event_is_precise(struct pd_bytes name)
{
	struct pd_bytes before, modifiers;
	return (pd_bytes_cut_last(name, ':', &before, &modifiers) ||
		pd_bytes_cut_last(name, '/', &before, &modifiers)) &&
	       are_modifiers(modifiers) && pd_bytes_contains(modifiers, "pp");
}
