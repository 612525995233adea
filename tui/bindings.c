#include "tui/bindings.h"

const struct key_group_text key_groups[GROUPS] = {
	[GROUP_PROMPT] = { "prompt", "Answering, after the prefix" },
	[GROUP_SESSION] = { "session", "The workbench, after the prefix or from a list" },
	[GROUP_LIST] = { "list", "Lists and pages" },
	[GROUP_SCROLL] = { "scroll", "Scrollback" },
	[GROUP_REVIEW] = { "review", "Review" },
	[GROUP_PICKER] = { "picker", "Sessions" },
	[GROUP_REPLAY] = { "replay", "Replay" },
};

/* clang-format off */
const struct binding bindings[ACTS] = {
	[ACT_ONCE] = { GROUP_PROMPT, "once", "y", "once", "Allow it this once" },
	[ACT_SESSION] = { GROUP_PROMPT, "session", "s", "session", "Allow it for this session" },
	[ACT_ALWAYS] = { GROUP_PROMPT, "always", "a", "always", "Allow it in this workspace from now on" },
	[ACT_LINE] = { GROUP_PROMPT, "line", "l", "whole line", "Allow the rest of this command line, new hosts apart" },
	[ACT_WIDEN] = { GROUP_PROMPT, "widen", "w", "widen", "Edit the pattern, then save it as a rule" },
	[ACT_DENY] = { GROUP_PROMPT, "deny", "n", "deny", "Deny it" },
	[ACT_NOTE] = { GROUP_PROMPT, "note", "m", "note", "Deny it, with a note for the assistant" },
	[ACT_DETAILS] = { GROUP_PROMPT, "details", "enter", "details", "Show the prompt uncut" },
	[ACT_NEXT_PROMPT] = { GROUP_PROMPT, "next", ".", "next", "Go to the next prompt that waits" },

	[ACT_REVIEW] = { GROUP_SESSION, "review", "r", "review", "Review the changes" },
	[ACT_NEXT_PANE] = { GROUP_SESSION, "next_pane", "tab", "pane", "Go to the next pane" },
	[ACT_PREVIOUS_PANE] = { GROUP_SESSION, "previous_pane", "shift-tab", "pane", "Go to the previous pane" },
	[ACT_ASSISTANT] = { GROUP_SESSION, "assistant", "1", "assistant", "Go to the assistant" },
	[ACT_COMMANDS] = { GROUP_SESSION, "commands", "2", "commands", "Go to Commands" },
	[ACT_FILES] = { GROUP_SESSION, "files", "3", "files", "Go to Files" },
	[ACT_NETWORK] = { GROUP_SESSION, "network", "4", "network", "Go to Network" },
	[ACT_TIMELINE] = { GROUP_SESSION, "timeline", "5", "timeline", "Go to the merged timeline" },
	[ACT_SHELL] = { GROUP_SESSION, "shell", "! 6", "shell", "Open your own shell in the jail" },
	[ACT_ALERTS] = { GROUP_SESSION, "alerts", "7", "alerts", "Go to Alerts" },
	[ACT_CONVERSATION] = { GROUP_SESSION, "conversation", "8", "conversation", "Go to the conversation with the model" },
	[ACT_CAPABILITIES] = { GROUP_SESSION, "capabilities", "C", "capabilities", "Show what was granted against what was used, and the risk" },
	[ACT_ZOOM] = { GROUP_SESSION, "zoom", "z", "zoom", "Give this pane the whole screen, or take it back" },
	[ACT_SCROLL] = { GROUP_SESSION, "scrollback", "[", "scroll", "Scroll back, search and copy" },
	[ACT_LINKS] = { GROUP_SESSION, "links", "u", "links", "List the links in the terminal, to copy one whole" },
	[ACT_CHECKPOINTS] = { GROUP_SESSION, "checkpoints", "c", "rewind", "List checkpoints, to rewind" },
	[ACT_RULES] = { GROUP_SESSION, "rules", "R", "rules", "List remembered answers, to revoke one" },
	[ACT_PORTS] = { GROUP_SESSION, "ports", "P", "ports", "List the ports that listen inside, to publish one" },
	[ACT_PAUSE] = { GROUP_SESSION, "pause", "p", "pause", "Pause the jail, or let it go on" },
	[ACT_STOP] = { GROUP_SESSION, "stop", "X", "stop", "Stop the session, and keep its files" },
	[ACT_DETACH] = { GROUP_SESSION, "detach", "d", "detach", "Leave, and let the session run" },
	[ACT_REDRAW] = { GROUP_SESSION, "redraw", "ctrl-l", "redraw", "Draw the screen afresh" },

	[ACT_DOWN] = { GROUP_LIST, "down", "j down", "down", "Move down" },
	[ACT_UP] = { GROUP_LIST, "up", "k up", "up", "Move up" },
	[ACT_PAGE_DOWN] = { GROUP_LIST, "page_down", "pgdn ctrl-f", "page", "Move down a page" },
	[ACT_PAGE_UP] = { GROUP_LIST, "page_up", "pgup ctrl-b", "page", "Move up a page" },
	[ACT_FIRST] = { GROUP_LIST, "first", "g home", "first", "Go to the start" },
	[ACT_LAST] = { GROUP_LIST, "last", "G end", "follow", "Go to the end, and follow it" },
	[ACT_OPEN] = { GROUP_LIST, "open", "enter", "open", "Open it, or show its details" },
	[ACT_FOLD] = { GROUP_LIST, "fold", "space", "fold", "Unfold or fold what is beneath" },
	[ACT_SEARCH] = { GROUP_LIST, "search", "/", "search", "Filter a list, or search a text" },
	[ACT_NEXT_MATCH] = { GROUP_LIST, "next_match", "ctrl-n", "next", "Go to the next match" },
	[ACT_PREVIOUS_MATCH] = { GROUP_LIST, "previous_match", "ctrl-p", "previous", "Go to the previous match" },
	[ACT_BACK] = { GROUP_LIST, "back", "esc", "back", "Back out" },
	[ACT_QUIT] = { GROUP_LIST, "quit", "q ctrl-c", "quit", "Close this screen" },
	[ACT_HELP] = { GROUP_LIST, "help", "?", "help", "List the keys; also after the prefix" },

	[ACT_SELECT] = { GROUP_SCROLL, "select", "v space", "select", "Start or drop a selection of lines" },
	[ACT_COPY] = { GROUP_SCROLL, "copy", "y enter", "copy", "Copy the selection, or this line" },
	[ACT_OLDER_MATCH] = { GROUP_SCROLL, "older_match", "n", "older", "Go to an older match" },
	[ACT_NEWER_MATCH] = { GROUP_SCROLL, "newer_match", "N", "newer", "Go to a newer match" },

	[ACT_ACCEPT] = { GROUP_REVIEW, "accept", "y", "accept", "Accept this hunk, or this file or folder in the tree" },
	[ACT_REJECT] = { GROUP_REVIEW, "reject", "n", "reject", "Reject it" },
	[ACT_ACCEPT_FILE] = { GROUP_REVIEW, "accept_file", "a", "file", "Accept the whole file" },
	[ACT_REJECT_FILE] = { GROUP_REVIEW, "reject_file", "d", "drop file", "Reject the whole file" },
	[ACT_ACCEPT_ALL] = { GROUP_REVIEW, "accept_all", "A", "all", "Accept all that is undecided, but not held or ignored" },
	[ACT_UNMARK] = { GROUP_REVIEW, "unmark", "u", "unmark", "Leave it undecided again" },
	[ACT_TOGGLE_LINE] = { GROUP_REVIEW, "line", "space", "line", "Accept or reject this line; in the tree, fold" },
	[ACT_SPLIT] = { GROUP_REVIEW, "split", "s", "split", "Split this hunk into smaller ones" },
	[ACT_EDIT] = { GROUP_REVIEW, "edit", "e", "edit", "Edit the jail's file in $EDITOR" },
	[ACT_NEXT_HUNK] = { GROUP_REVIEW, "next_hunk", "]", "hunk", "Go to the next hunk" },
	[ACT_PREVIOUS_HUNK] = { GROUP_REVIEW, "previous_hunk", "[", "hunk", "Go to the previous hunk" },
	[ACT_NEXT_FILE] = { GROUP_REVIEW, "next_file", "J }", "next file", "Go to the next file" },
	[ACT_PREVIOUS_FILE] = { GROUP_REVIEW, "previous_file", "K {", "previous file", "Go to the previous file" },
	[ACT_SWITCH] = { GROUP_REVIEW, "switch", "tab shift-tab", "tree", "Switch between the tree and the diff" },
	[ACT_SIDE_BY_SIDE] = { GROUP_REVIEW, "side_by_side", "|", "sides", "Show the diff unified, or side by side" },
	[ACT_RESOLVE] = { GROUP_REVIEW, "resolve", "m", "resolve", "Resolve this file's conflict" },
	[ACT_APPLY] = { GROUP_REVIEW, "apply", "w", "apply", "Apply what is accepted, after a summary" },
	[ACT_UNDO] = { GROUP_REVIEW, "undo", "U", "undo", "Take the last export back" },
	[ACT_REWIND] = { GROUP_REVIEW, "checkpoints", "c", "rewind", "List checkpoints, to rewind" },
	[ACT_NOTE_HUNK] = { GROUP_REVIEW, "note", "N", "note", "Leave a note on this hunk" },
	[ACT_WHEN] = { GROUP_REVIEW, "when", "t", "when written", "In a replay, go to the moment when this hunk was written" },

	[ACT_NEW] = { GROUP_PICKER, "new", "n", "new", "Start a session with a command that you type" },
	[ACT_REVIEW_SESSION] = { GROUP_PICKER, "review", "r", "review", "Review this session's changes" },
	[ACT_RESUME] = { GROUP_PICKER, "resume", "R", "resume", "Start this session again" },
	[ACT_DISCARD] = { GROUP_PICKER, "discard", "D", "discard", "Delete this session" },
	[ACT_REPLAY] = { GROUP_PICKER, "replay", "p", "replay", "Play this session back" },

	[ACT_PLAY] = { GROUP_REPLAY, "play", "space p", "play", "Play, or pause" },
	[ACT_FASTER] = { GROUP_REPLAY, "faster", "+ =", "faster", "Play twice as fast" },
	[ACT_SLOWER] = { GROUP_REPLAY, "slower", "-", "slower", "Play half as fast" },
	[ACT_IDLE] = { GROUP_REPLAY, "idle", "i", "idle", "Skip idle time, or play it" },
	[ACT_STEP] = { GROUP_REPLAY, "step", ".", "step", "Go to the next event" },
	[ACT_STEP_BACK] = { GROUP_REPLAY, "step_back", ",", "back", "Go to the previous event" },
	[ACT_LATER] = { GROUP_REPLAY, "later", "right l", "seek", "Go five seconds on" },
	[ACT_EARLIER] = { GROUP_REPLAY, "earlier", "left h", "seek", "Go five seconds back" },
	[ACT_LEAP] = { GROUP_REPLAY, "leap", ">", "leap", "Go a tenth of the session on" },
	[ACT_LEAP_BACK] = { GROUP_REPLAY, "leap_back", "<", "leap", "Go a tenth of the session back" },
	[ACT_START] = { GROUP_REPLAY, "start", "0", "start", "Go to the start" },
	[ACT_END] = { GROUP_REPLAY, "end", "$", "end", "Go to the end" },
	[ACT_NEXT_TROUBLE] = { GROUP_REPLAY, "next_alert", "a", "alert", "Go to the next alert or denial" },
	[ACT_PREVIOUS_TROUBLE] = { GROUP_REPLAY, "previous_alert", "A", "alert", "Go to the previous alert or denial" },
	[ACT_GO_TO] = { GROUP_REPLAY, "go_to", "t", "go to", "Go to an event, a time or a percentage that you type" },
	[ACT_GO_TO_ROW] = { GROUP_REPLAY, "go_to_row", "s", "go there", "Go to the event under the cursor" },
	[ACT_ANNOTATE] = { GROUP_REPLAY, "note", "N", "note", "Leave a note on the event under the cursor, or on the latest" },
	[ACT_NOTES] = { GROUP_REPLAY, "notes", "n", "notes", "List the notes, to go to one" },
	[ACT_UNFOLD] = { GROUP_REPLAY, "fold", "f", "fold", "Unfold or fold what is beneath" },
};
/* clang-format on */

void keymap_init(struct keymap *keymap)
{
	*keymap = (struct keymap){ .prefix = K_CTRL | '\\' };
	for (enum act act = ACT_NONE + 1; act < ACTS; act++) {
		scoped_free char *names = xstrdup(bindings[act].keys);
		char *state;
		size_t count = 0;

		for (char *name = strtok_r(names, " ", &state); name;
		     name = strtok_r(NULL, " ", &state))
			keymap->keys[act][count++] = key_parse(name);
	}
}

enum act keymap_find(const struct keymap *keymap, enum key_group group, uint32_t key)
{
	for (enum act act = ACT_NONE + 1; key && act < ACTS; act++)
		for (size_t i = 0; bindings[act].group == group && i < KEYS_PER_ACT; i++)
			if (keymap->keys[act][i] == key)
				return act;
	return ACT_NONE;
}

void keymap_add_names(struct buffer *out, const struct keymap *keymap, enum act act)
{
	for (size_t i = 0; i < KEYS_PER_ACT && keymap->keys[act][i]; i++) {
		buffer_add_text(out, i ? ", " : "");
		key_add_name(out, keymap->keys[act][i]);
	}
}

static enum act find_named(const char *name)
{
	for (enum act act = ACT_NONE + 1; act < ACTS; act++) {
		scoped_free char *full = xasprintf("%s.%s", key_groups[bindings[act].group].name,
						   bindings[act].name);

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
				 "'%s' is no key; keys read like j, ctrl-a, shift-tab, pgdn or f5",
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
		if (act >= ACT_ONCE && act <= ACT_LINE && (*key == K_ENTER || *key == ' '))
			return node_error(
				node, err,
				"enter and space never allow an action; choose another key");
	}
	return 0;
}

/* Both groups follow the prefix, so they share its keys. */
static enum key_group table_of(enum act act)
{
	return bindings[act].group == GROUP_PROMPT ? GROUP_SESSION : bindings[act].group;
}

/* A screen's own keys come before those of lists, and the usual ones hide nothing that it needs. */
static bool hides(enum act act, enum act other, uint32_t key)
{
	enum act own = bindings[act].group == GROUP_LIST ? other : act;
	struct keymap usual;

	if (bindings[own == act ? other : act].group != GROUP_LIST ||
	    bindings[own].group < GROUP_SCROLL)
		return false;
	keymap_init(&usual);
	return keymap_find(&usual, bindings[act].group, key) != act;
}

static int check_clashes(const struct keymap *keymap, const struct node *node, struct error *err)
{
	enum act act = find_named(node->key);

	for (enum act other = ACT_NONE + 1; other < ACTS; other++) {
		for (size_t i = 0; i < (size_t)KEYS_PER_ACT * KEYS_PER_ACT; i++) {
			uint32_t theirs = keymap->keys[other][i % KEYS_PER_ACT];
			bool clash =
				act ? other != act &&
						(table_of(other) == table_of(act) ||
						 hides(act, other, theirs)) &&
						theirs == keymap->keys[act][i / KEYS_PER_ACT]
				    : theirs == keymap->prefix && table_of(other) == GROUP_SESSION;

			if (theirs && (clash || (other == act && theirs == keymap->prefix)))
				return node_error(
					node, err,
					"that key is taken by %s%s%s; give that another, or []",
					clash ? key_groups[bindings[other].group].name
					      : "the prefix",
					clash ? "." : "", clash ? bindings[other].name : "");
		}
	}
	return 0;
}

static bool is_named(const struct node *keys, enum act act)
{
	scoped_free char *name =
		xasprintf("%s.%s", key_groups[bindings[act].group].name, bindings[act].name);

	return node_get(keys, name) != NULL;
}

static bool is_taken(const struct keymap *keymap, const struct node *keys, enum act act,
		     uint32_t key)
{
	for (enum act other = ACT_NONE + 1; other < ACTS; other++)
		for (size_t i = 0; other != act && i < KEYS_PER_ACT; i++)
			if (keymap->keys[other][i] == key && is_named(keys, other) &&
			    (table_of(other) == table_of(act) || hides(other, act, key)))
				return true;
	return false;
}

/* Settings that were saved before these actions existed may have given their keys to others. */
static void give_way(struct keymap *keymap, const struct node *keys)
{
	for (enum act act = ACT_NONE + 1; act < ACTS; act++) {
		bool is_late = (act >= ACT_ALERTS && act <= ACT_CAPABILITIES) ||
			       act == ACT_NOTE_HUNK || act == ACT_WHEN || act >= ACT_REPLAY;
		uint32_t *own = keymap->keys[act];
		size_t kept = 0;

		for (size_t i = 0; is_late && !is_named(keys, act) && i < KEYS_PER_ACT; i++) {
			uint32_t key = own[i];

			own[i] = 0;
			if (key && !is_taken(keymap, keys, act, key))
				own[kept++] = key;
		}
	}
}

int keymap_read(struct keymap *keymap, const struct node *keys, struct error *err)
{
	if (node_expect(keys, NODE_MAP, err) < 0)
		return -1;
	for (const struct node *node = keys->items; node < keys->items + keys->count; node++) {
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
	give_way(keymap, keys);
	for (size_t i = 0; i < keys->count; i++)
		if (check_clashes(keymap, &keys->items[i], err) < 0)
			return -1;
	return 0;
}
