/* The tree that holds a settings file of any format. */
#ifndef CORE_SETUP_SETTINGS_NODE_H
#define CORE_SETUP_SETTINGS_NODE_H

#include "core/util/text.h"

enum settings_kind { SETTINGS_VALUE, SETTINGS_TABLE, SETTINGS_LIST };

struct settings_node {
	enum settings_kind kind;
	char *name;  /* NULL for the root, and for an item of a list. */
	char *value; /* Without quotes and escapes. NULL for a table or a list. */
	/*
	 * The names that lead here, joined by dots. An item of a list has the list's key. If an
	 * item or an XML element has an `id` or a `name`, that is added, as in
	 * "servers.server.ID.url".
	 */
	char *key;
	struct settings_node *items;
	size_t count;
	bool is_bare;	   /* It has no quotes, so it may be a number or a boolean. */
	bool is_attribute; /* Of an XML element. */
	bool is_removed;   /* Set this to leave it out when the file is written. */
	bool is_safe;	   /* Set this if it has no secret, whatever its name suggests. */
};

/* Loops over the items that have not been removed. */
#define settings_foreach(item, node)                                                               \
	array_foreach(struct settings_node, item, (node)->items, (node)->count)                    \
		if (!(item)->is_removed)

/* Visits each value that has not been removed, in the file's order. */
typedef void settings_visit_fn(void *context, struct settings_node *value,
			       struct settings_node *parent);
void settings_visit(struct settings_node *root, settings_visit_fn *, void *context);
void settings_set(struct settings_node *, const char *value);
/* Appends a node without a key. It may move the parent's other items. The texts may be NULL. */
struct settings_node *settings_add(struct settings_node *parent, enum settings_kind,
				   const char *name, const char *value);
void settings_assign_keys(struct settings_node *root);
void settings_node_free(struct settings_node *);

#endif
