/*
 * Escaping of text from a file, so that it cannot control a terminal or break a line of TSV or
 * JSON.
 */
#pragma once
#include "base/sink.h"

enum pd_escape {
	/* \t, \n, \r and \\; \xNN for other controls, direction overrides and invalid UTF-8. */
	PD_ESCAPE_TEXT,
	/* The inside of a JSON string. A byte that is not valid UTF-8 becomes U+FFFD. */
	PD_ESCAPE_JSON,
	/*
	 * Like PD_ESCAPE_TEXT. A backtick, which would end a Markdown code span, also becomes \x60.
	 */
	PD_ESCAPE_CODE_SPAN,
	/* For what another program has laid out: tabs, newlines and backslashes are left alone. */
	PD_ESCAPE_CONTROLS,
	PD_ESCAPE_NONE,
};

void pd_put_escaped(struct pd_sink *sink, struct pd_bytes text, enum pd_escape style);
