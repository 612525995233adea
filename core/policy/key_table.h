/* Where each key stands in a profile, what shape it has, and what its values may be. */
#ifndef CORE_POLICY_KEY_TABLE_H
#define CORE_POLICY_KEY_TABLE_H

#include "core/policy/keys.h"

enum shape { SHAPE_SCALAR, SHAPE_LIST, SHAPE_MAP, SHAPE_MAP_OF_LISTS };

struct key_kind {
	const char *section, *name;
	enum shape shape;
	int (*check)(struct key_entry *, struct error *); /* Or NULL. */
};

extern const struct key_kind key_table[KEY_COUNT];

/* For a list of records, the names of their fields, which end with NULL. */
extern const char *const *const key_fields[KEY_COUNT];

int key_check_switch(struct key_entry *, struct error *);

#endif
