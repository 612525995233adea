#include "core/setup/settings_node.h"

#define KEY_PART_MAX 256 /* Each key repeats its parent's, so long names would add up. */

void settings_visit(struct settings_node *root, settings_visit_fn *visit, void *context)
{
	settings_foreach(item, root) {
		if (item->value)
			visit(context, item, root);
		if (!item->is_removed)
			settings_visit(item, visit, context);
	}
}

void settings_set(struct settings_node *node, const char *value)
{
	char *copy = xstrdup(value);

	free(node->value);
	node->value = copy;
	node->is_bare = false;
}

struct settings_node *settings_add(struct settings_node *parent, enum settings_kind kind,
				   const char *name, const char *value)
{
	struct settings_node *node = array_push(parent->items, parent->count);

	*node = (struct settings_node){ kind, xstrdup_or_null(name),
					.value = xstrdup_or_null(value) };
	return node;
}

static const char *find_value(const struct settings_node *table, const char *name)
{
	settings_foreach(item, table) {
		if (text_equal(item->name, name))
			return item->value;
	}
	return NULL;
}

static char *join(const char *key, const char *name)
{
	return xasprintf("%s%s%.*s", key, *key && name ? "." : "", KEY_PART_MAX, name ?: "");
}

/* A table that is bare is an XML element, which may be repeated as the item of a list is. */
void settings_assign_keys(struct settings_node *root)
{
	settings_foreach(item, root) {
		scoped_free char *key = join(root->key ?: "", item->name);
		bool is_repeated = !item->name || item->is_bare;

		item->key =
			join(key, is_repeated ? find_value(item, "id") ?: find_value(item, "name")
					      : NULL);
		settings_assign_keys(item);
	}
}

void settings_node_free(struct settings_node *node)
{
	for (size_t i = 0; i < node->count; i++)
		settings_node_free(&node->items[i]);
	free(node->items);
	free(node->name);
	free(node->value);
	free(node->key);
	*node = (struct settings_node){ 0 };
}
