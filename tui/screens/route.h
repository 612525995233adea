/*
 * Says which screen comes next. A screen sets the route and closes, while the terminal stays open,
 * and tui/cli/tour.c follows it. Like the terminal, the route belongs to the process.
 */
#ifndef TUI_SCREENS_ROUTE_H
#define TUI_SCREENS_ROUTE_H

#include "core/util/text.h"
#include "tui/widgets/app.h"

/* The words are a subcommand and its arguments, and end with NULL. */
void route_to_command(struct app *, const char *const *words);
void route_to_session(struct app *, const char *subcommand, const char *id);
void route_to_dashboard(struct app *);
bool route_is_set(void);
/* Moves the route's words, of which the dashboard has none, to an empty list. */
void route_take(struct strlist *words);

#endif
