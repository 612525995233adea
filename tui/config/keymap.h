/* The active key bindings, which are the defaults plus the user's settings. */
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
/* Applies the `keys` section of the settings. */
int keymap_read(struct keymap *, const struct node *keys, struct error *);
enum act keymap_find(const struct keymap *, enum key_group, uint32_t key);
void keymap_add_names(struct buffer *, const struct keymap *, enum act); /* "j, down". */
/* Appends what to press, such as "ctrl-\ S", or nothing if the action has no key. */
void keymap_add_keystrokes(struct buffer *, const struct keymap *, enum act);

#endif
