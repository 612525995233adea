/* What the files of the timeline's fold share. */
#ifndef CORE_JOURNAL_TIMELINE_PARTS_H
#define CORE_JOURNAL_TIMELINE_PARTS_H

#include "core/journal/timeline.h"

void timeline_add_alert(struct timeline *, json_t *event, int64_t time);
void timeline_add_repeat(struct timeline *, const json_t *event);
void timeline_free_alerts(struct timeline *);

void timeline_add_turn(struct timeline *, const json_t *event, int64_t time);
void timeline_link_run(struct timeline *, struct run *, const struct action *);
void timeline_free_turns(struct timeline *);

#endif
