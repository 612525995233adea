/* Rates the risk of one event. */
#ifndef CORE_DETECT_RISK_H
#define CORE_DETECT_RISK_H

#include "core/event/timeline.h"

/* A likelihood or an impact. */
struct rating {
	int level;
	const char *why;
};

/* The likelihood of harm and its impact, each from 1 to 5, with their reasons. */
struct risk {
	int likelihood, impact;
	const char *likelihood_why, *impact_why;
};

/* For an action or a prompt. The timeline knows which alerts touch it. */
struct risk risk_of(const struct journal_event *, const struct timeline *);
struct risk risk_of_alert(const struct raised_alert *);
int risk_score(struct risk);
const char *risk_level(struct risk); /* "low", "medium" or "high". */
/* "low, 2 = likelihood 1 (why) x impact 2 (why)". */
void risk_add_text(struct buffer *, struct risk);
void risk_to_json(struct risk, json_t *object);

#endif
