/*
 * Dialogs that show an event, a command, a change or a host in full, and reviewers' notes on them.
 */
#ifndef TUI_DIALOGS_DETAILS_H
#define TUI_DIALOGS_DETAILS_H

#include "tui/model/prompt_queue.h"
#include "tui/widgets/dialog.h"

void details_event(struct model *, int64_t seq);
void details_other_prompt(struct app *, const struct queued_prompt *);
void details_command(struct model *,
		     const struct execution *);		    /* Includes its hosts and its diff. */
void details_command_or_event(struct model *, int64_t seq); /* An exec is shown as a command. */
void details_change(struct model *, const struct change *);
/* Lists the latest events on a path or a host. `subject` must be the timeline's own pointer. */
void details_subject(struct model *, const char *subject);
void details_tool(struct model *, const struct contacted_host *); /* Lists its latest calls. */

void details_capabilities(struct model *); /* Compares grants with use, and lists risks. */

/*
 * Asks the user for the text. If the note replaces another, an empty text removes that one.
 * Afterwards the screen does `then`, unless that is ACT_NONE.
 */
void notes_write(struct model *, struct note_event about, const char *label, enum act then);
/* Returns the seq of the note's event, or of the last write to its file. */
int64_t notes_moment(const struct timeline *, const struct reviewer_note *);
bool notes_are_on(const struct timeline *, int64_t seq);
void notes_add_to_page(struct page *, const struct timeline *, int64_t seq);
void notes_list(struct model *); /* Choosing a note seeks to it. */

#endif
