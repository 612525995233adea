/* The sections of a report. To add one, write such a function and list it in report.c. */
#ifndef TUI_REPORT_SECTIONS_H
#define TUI_REPORT_SECTIONS_H

#include "tui/report/data.h"
#include "tui/report/writer.h"

typedef void section_fn(struct report_writer *, const struct report_data *);

section_fn section_overview;				       /* overview.c */
section_fn section_alerts, section_decisions, section_denials; /* verdicts.c */
section_fn section_changes, section_work, section_diff;	       /* changes.c */
section_fn section_timeline, section_commands, section_hosts;  /* activity.c */
section_fn section_credentials, section_grants;		       /* activity.c */
section_fn section_notes, section_exports, section_syncs;      /* user_events.c */

static inline enum span span_of_severity(enum severity severity)
{
	return (enum span)(SPAN_OK + severity);
}

#endif
