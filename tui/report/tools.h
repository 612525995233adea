/* The sections of a report about the tools of MCP servers. */
#ifndef TUI_REPORT_TOOLS_H
#define TUI_REPORT_TOOLS_H

#include "tui/report/data.h"
#include "tui/report/writer.h"

void section_changed_tools(struct report_writer *, const struct report_data *);
void section_tool_calls(struct report_writer *, const struct report_data *);

#endif
