/*
 * Numbers as people read them. Each comes back by value, to be used within the expression that asks
 * for it:
 *
 *	pd_say(out, "%s of %s", pd_percent(1, 8).text, pd_counted(1500, "probe").text);
 *
 * writes "12.5% of 1,500 probes".
 */
#pragma once
#include "base/sink.h"

struct pd_figure {
	char text[96]; /* a 128-bit number with commas takes 51 bytes, and a noun may follow it */
};

/** A number with commas: "1,234,567". */
struct pd_figure pd_grouped(pd_u128 count);
/** A number and its noun: "1 probe" or "1,234 probes". */
struct pd_figure pd_counted(pd_u128 count, const char *noun);
/** A percentage: "12.5%". It never rounds to 0.0% or to 100.0%. It is empty if `whole` is 0. */
struct pd_figure pd_percent(pd_u128 part, pd_u128 whole);
