/* The parts of a report. A new one is a function like these, and a line in report.c. */
#ifndef TUI_REPORT_SECTIONS_H
#define TUI_REPORT_SECTIONS_H

#include "tui/report/facts.h"
#include "tui/report/writer.h"

typedef void section_fn(struct writer *, const struct facts *);

section_fn section_overview;				       /* overview.c */
section_fn section_alerts, section_decisions, section_denials; /* verdicts.c */
section_fn section_changes, section_work, section_diff;	       /* changes.c */
section_fn section_timeline, section_commands, section_hosts;  /* activity.c */
section_fn section_credentials, section_grants;		       /* grants.c */
section_fn section_notes, section_exports, section_syncs;      /* people.c */

static inline enum span span_of_severity(enum severity severity)
{
	return (enum span)(SPAN_CALM + severity);
}

#endif
