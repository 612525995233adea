/*
 * The record of what a session takes from the user's set-up, and what it leaves out. The code that
 * plans the mounts, the environment and the home directory adds to it at the point where it
 * decides. The notices at the start of a run and the list in `fumehood doctor` are both computed
 * from it.
 *
 * A run has one record, `layout->carried`. `config->carried` and `home_spec->carried` point to it.
 * doctor runs layout_plan(), assistant_setup(), registry_setup() and home_populate(), the last on a
 * scratch directory, so what those report is listed. They must start none of the user's credential
 * commands.
 */
#ifndef CORE_SETUP_CARRIED_H
#define CORE_SETUP_CARRIED_H

#include "core/util/schema.h"
#include "core/util/table.h"

enum carried_state {
	CARRIED_IN,	     /* The jail has it as it is. */
	CARRIED_CHANGED,     /* The jail has an edited copy. It is told only if it has a step. */
	CARRIED_PLACEHOLDER, /* The secret stays outside, and the gateway inserts it. */
	CARRIED_LEFT_OUT,    /* It is told, unless it is quiet. */
};

extern const char *const carried_state_names[]; /* Ends with NULL. */

/*
 * No field may hold a secret's value, and only `what` is required. The notices read
 *
 *	WHAT in FROM is left out, because WHY; STEP	for CARRIED_LEFT_OUT, and
 *	WHAT in FROM WHY; STEP				for the other states.
 *
 * Items that are left out for the same reason and with the same step share one notice.
 */
/* clang-format off */
#define CARRIED_ITEM_FIELDS(F) \
	F(ENUM(carried_state, carried_state_names), state, .always = true) \
	F(TEXT, what)		/* A path, a variable, a setting, or a few words. */ \
	F(TEXT, from)		/* The file that has it, if `what` is not itself a file. */ \
	F(TEXT, why) \
	F(TEXT, step, .key = "fix") /* The one step that brings it in, as an imperative. */ \
	F(FLAG, is_quiet, .key = "quiet") /* Nothing would miss it, so only doctor lists it. */
/* clang-format on */
SCHEMA_STRUCT(carried_item, CARRIED_ITEM_FIELDS);

/* A zeroed struct is empty. */
struct carried {
	struct carried_item_list list;
	struct table seen;
};

/* Copies the item, unless the record has it. In its step, "in a profile" gets the file's name. */
void carried_add(struct carried *, const struct carried_item *);
/* For example, CARRY(carried, CARRIED_LEFT_OUT, .what = path, .why = "...", .step = "..."). */
#define CARRY(carried, ...) carried_add(carried, &(struct carried_item){ .state = __VA_ARGS__ })

char *carried_describe(const struct carried_item *); /* As one sentence, to free. */
/*
 * Adds the notices for the start of a run. If they are more than a few, those in `told` shrink to
 * one line, which names `doctor_command`. `told` holds digests, and is brought up to date.
 */
void carried_tell(const struct carried *, struct strlist *told, const char *doctor_command,
		  struct strlist *notices);
void carried_free(struct carried *);

#endif
