/* Validates the value of each key of a profile, with the check that its row in keys.h names. */
#ifndef CORE_POLICY_KEY_CHECKS_H
#define CORE_POLICY_KEY_CHECKS_H

#include "core/policy/keys.h"

/* Both also fill in the parsed form of the entry's text, such as its number or its rule. */
int key_check(struct key_entry *, struct error *);
int check_switch(struct key_entry *, struct error *);

#endif
