/* The keys in force: the usual bindings, with the user's changes. */
#ifndef TUI_CONFIG_KEYMAP_H
#define TUI_CONFIG_KEYMAP_H

#include "core/util/yaml.h"
#include "tui/config/bindings.h"
#include "tui/terminal/input.h"

#define KEYS_PER_ACT 4

struct keymap {
	uint32_t prefix;
	uint32_t keys[ACTS][KEYS_PER_ACT];
};

void keymap_init(struct keymap *);
int keymap_read(struct keymap *, const struct node *keys, struct error *); /* The user's changes. */
enum act keymap_find(const struct keymap *, enum key_group, uint32_t key);
void keymap_add_names(struct buffer *, const struct keymap *, enum act); /* "j, down". */
/* What to press for it: "ctrl-\ S" in the workbench. Nothing, if it has no key. */
void keymap_add_keystrokes(struct buffer *, const struct keymap *, enum act);

#endif
