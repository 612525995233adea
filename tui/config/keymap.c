#include "tui/config/keymap.h"

#include <stdio.h>

#include "core/util/memory.h"

const struct key_group_text key_groups[GROUPS] = {
	[GROUP_PROMPT] = { "prompt", "Answering, after the prefix" },
	[GROUP_SESSION] = { "session", "The workbench, after the prefix or from a list" },
	[GROUP_LIST] = { "list", "Lists and pages" },
	[GROUP_SCROLL] = { "scroll", "Scrollback" },
	[GROUP_REVIEW] = { "review", "Review" },
	[GROUP_PICKER] = { "picker", "The dashboard" },
	[GROUP_REPLAY] = { "replay", "Replay" },
	[GROUP_COMPARE] = { "compare", "Comparing two sessions" },
	[GROUP_LESSON] = { "lesson", "A lesson, after the prefix" },
};

#define BINDING_ROW(act, ...) [act] = { __VA_ARGS__ },
const struct binding bindings[ACTS] = { BINDINGS(BINDING_ROW) };

char *binding_name(enum act act)
{
	return xasprintf("%s.%s", key_groups[bindings[act].group].name, bindings[act].name);
}

void keymap_init(struct keymap *keymap)
{
	*keymap = (struct keymap){ .prefix = K_CTRL | '\\' };
	for (enum act act = ACT_NONE + 1; act < ACTS; act++) {
		scoped_strlist names = { 0 };

		strlist_split(&names, bindings[act].keys, " ");
		for (size_t i = 0; i < names.count; i++)
			keymap->keys[act][i] = key_parse(names.items[i]);
	}
}

static bool has_key(const struct keymap *keymap, enum act act, uint32_t key)
{
	for (size_t i = 0; i < KEYS_PER_ACT; i++)
		if (keymap->keys[act][i] == key)
			return true;
	return false;
}

enum act keymap_find(const struct keymap *keymap, enum key_group group, uint32_t key)
{
	for (enum act act = ACT_NONE + 1; key && act < ACTS; act++)
		if (bindings[act].group == group && has_key(keymap, act, key))
			return act;
	return ACT_NONE;
}

static void add_name(struct key_names *out, const char *separator, uint32_t key)
{
	size_t used = strlen(out->text);

	snprintf(out->text + used, sizeof(out->text) - used, "%s%.30s", used ? separator : "",
		 key_text(key).text);
}

struct key_names keymap_names(const struct keymap *keymap, enum act act)
{
	struct key_names names = { "" };

	for (size_t i = 0; i < KEYS_PER_ACT && keymap->keys[act][i]; i++)
		add_name(&names, ", ", keymap->keys[act][i]);
	return names;
}

struct key_names keymap_keystrokes(const struct keymap *keymap, enum act act)
{
	struct key_names names = { "" };

	if (keymap->keys[act][0] && bindings[act].group == GROUP_SESSION)
		names = key_text(keymap->prefix);
	if (keymap->keys[act][0])
		add_name(&names, " ", keymap->keys[act][0]);
	return names;
}

static enum act find_named(const char *name)
{
	for (enum act act = ACT_NONE + 1; act < ACTS; act++) {
		scoped_free char *full = binding_name(act);

		if (text_equal(full, name))
			return act;
	}
	return ACT_NONE;
}

static int read_key(uint32_t *key, const struct node *node, struct error *err)
{
	if (node_expect(node, NODE_SCALAR, err) < 0)
		return -1;
	*key = key_parse(node->text);
	if (*key == (K_CTRL | 'm') || *key == (K_CTRL | 'i') || *key == (K_CTRL | '['))
		return node_error(node, err,
				  "a terminal sends %s as enter, tab or esc; choose another key",
				  node->text);
	return *key ? 0
		    : node_error(node, err,
				 "'%s' is not a key; examples are j, ctrl-a, shift-tab, pgdn or f5",
				 node->text);
}

static int read_binding(struct keymap *keymap, enum act act, const struct node *node,
			struct error *err)
{
	size_t count = node->kind == NODE_LIST ? node->count : 1;

	if (count > KEYS_PER_ACT)
		return node_error(node, err, "an action has at most %d keys", KEYS_PER_ACT);
	memset(keymap->keys[act], 0, sizeof(keymap->keys[act]));
	for (size_t i = 0; i < count; i++) {
		uint32_t *key = &keymap->keys[act][i];

		if (read_key(key, node->kind == NODE_LIST ? &node->items[i] : node, err) < 0)
			return -1;
		if (act >= ACT_ONCE && act <= ACT_MASK && (*key == K_ENTER || *key == ' '))
			return node_error(
				node, err,
				"enter and space never allow an action; choose another key");
	}
	return 0;
}

/* Prompt, lesson and session keys all follow the prefix, so they must not clash. */
static enum key_group table_of(enum act act)
{
	enum key_group group = bindings[act].group;

	return group == GROUP_PROMPT || group == GROUP_LESSON ? GROUP_SESSION : group;
}

/* A screen's own keys take priority over list keys. Only the default keys may shadow one. */
static bool shadows(enum act act, enum act other, uint32_t key)
{
	enum act own = bindings[act].group == GROUP_LIST ? other : act;
	struct keymap usual;

	if (bindings[own == act ? other : act].group != GROUP_LIST || table_of(own) < GROUP_SCROLL)
		return false;
	keymap_init(&usual);
	return !has_key(&usual, act, key);
}

/* Whether the user's setting for `act`, or for the prefix if that is ACT_NONE, takes other's key.
 */
static bool clashes(const struct keymap *keymap, enum act act, enum act other, uint32_t key)
{
	if (!act)
		return key == keymap->prefix && table_of(other) == GROUP_SESSION;
	return other != act && has_key(keymap, act, key) &&
	       (table_of(other) == table_of(act) || shadows(act, other, key));
}

/* Settings that are older than these actions may use their default keys for something else. */
static bool yields_default_keys(enum act act)
{
	static const enum act later[] = { ACT_MASK,	    ACT_ALERTS,	     ACT_CONVERSATION,
					  ACT_CAPABILITIES, ACT_PASTE_IMAGE, ACT_SYNC,
					  ACT_GRANTS,	    ACT_RELAX,	     ACT_SYNTAX,
					  ACT_COMMIT,	    ACT_REVERT,	     ACT_DASHBOARD,
					  ACT_NEXT_SESSION, ACT_SERVER };

	for (size_t i = 0; i < ARRAY_SIZE(later); i++)
		if (later[i] == act)
			return true;
	return (act >= ACT_REVIEW_SYNC && act <= ACT_WHEN) || act >= ACT_REPLAY;
}

static int resolve_clashes(struct keymap *keymap, const struct node *keys, const struct node *node,
			   struct error *err)
{
	enum act act = find_named(node->key);

	if (has_key(keymap, act, keymap->prefix))
		return node_error(node, err, "that key is taken by the prefix; choose another key");
	for (enum act other = ACT_NONE + 1; other < ACTS; other++) {
		scoped_free char *name = binding_name(other);
		uint32_t *theirs = keymap->keys[other];
		size_t kept = 0;

		for (size_t i = 0; i < KEYS_PER_ACT && theirs[i]; i++) {
			if (!clashes(keymap, act, other, theirs[i]))
				theirs[kept++] = theirs[i];
			else if (!act || !yields_default_keys(other) || node_get(keys, name))
				return node_error(node, err,
						  "that key is taken by %s; bind that to another "
						  "key, or to []",
						  name);
		}
		memset(theirs + kept, 0, (KEYS_PER_ACT - kept) * sizeof(*theirs));
	}
	return 0;
}

int keymap_read(struct keymap *keymap, const struct node *keys, struct error *err)
{
	if (node_expect(keys, NODE_MAP, err) < 0)
		return -1;
	array_foreach(const struct node, node, keys->items, keys->count) {
		enum act act = find_named(node->key);

		if (!act && !text_equal(node->key, "prefix"))
			return node_error(node, err,
					  "there is no action '%s'; 'fumehood keys' lists them",
					  node->key);
		if ((act ? read_binding(keymap, act, node, err)
			 : read_key(&keymap->prefix, node, err)) < 0)
			return -1;
		if (!(keymap->prefix & (K_CTRL | K_ALT)) && (keymap->prefix & K_CODE) < K_F1)
			return node_error(node, err,
					  "the assistant needs that key; choose one with ctrl or "
					  "alt, or a function key");
	}
	for (size_t i = 0; i < keys->count; i++)
		if (resolve_clashes(keymap, keys, &keys->items[i], err) < 0)
			return -1;
	return 0;
}
