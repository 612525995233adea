/*
 * Writes out an MCP request, its result and a changed definition in full, for a dialog, the command
 * line or a report. The text still has to be escaped.
 */
#ifndef TUI_OUTPUT_MCP_TEXT_H
#define TUI_OUTPUT_MCP_TEXT_H

#include "core/event/event.h"
#include "tui/config/theme.h"

#define READ_ONLY_CLAIM "read-only, by the server's own word, which nothing checks"

struct labelled_line {
	const char *label; /* It is fumehood's own text, and empty on a field's later lines. */
	enum look look;
	const char *text;
	const bool *changed; /* In a diff, a flag for each byte of `text`. It may be NULL. */
};

struct line_sink {
	void (*add)(void *context, const struct labelled_line *);
	void *context;
};

/* The arguments, and the tool's definition if the action has it. */
void mcp_text_request(const struct line_sink *, const struct mcp_action *);
void mcp_text_result(const struct line_sink *, const struct mcp_result_event *);
/* A diff, each line of which starts with -, + or a space. */
void mcp_text_change(const struct line_sink *, const json_t *pinned, const json_t *definition);
/* Prints what a prompt's own line leaves out, if it is about an MCP request. */
void mcp_text_print(const struct action *, void (*print)(const char *format, ...));

#endif
