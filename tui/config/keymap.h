/*
 * The one table of key bindings, which drives dispatch, the footer, the help screen and the manual.
 * A keymap is its default keys plus the user's settings.
 */
#ifndef TUI_CONFIG_KEYMAP_H
#define TUI_CONFIG_KEYMAP_H

#include "core/util/yaml.h"
#include "tui/terminal/input.h"

#define KEYS_PER_ACT 4

enum key_group {
	GROUP_NONE,
	GROUP_PROMPT,
	GROUP_SESSION,
	GROUP_LIST,
	GROUP_SCROLL,
	GROUP_REVIEW,
	GROUP_PICKER,
	GROUP_REPLAY,
	GROUP_LESSON,
	GROUP_COMPARE,
	GROUPS
};

/* clang-format off */
/* A row has the action, its group and name, its default keys, its footer label and its help. */
#define BINDINGS(B) \
	B(ACT_ONCE, GROUP_PROMPT, "once", "y", "once", "Allow it this once") \
	B(ACT_SESSION, GROUP_PROMPT, "session", "s", "session", "Allow it for this session") \
	B(ACT_ALWAYS, GROUP_PROMPT, "always", "a", "always", "Allow it in this workspace from now on") \
	B(ACT_LINE, GROUP_PROMPT, "line", "l", "whole line", "Allow the rest of this command line, except new hosts") \
	B(ACT_MASK, GROUP_PROMPT, "mask", "x", "mask", "Mask the secrets in the request, and send the rest") \
	B(ACT_WIDEN, GROUP_PROMPT, "widen", "w", "widen", "Edit the pattern, then save it as a rule") \
	B(ACT_SERVER, GROUP_PROMPT, "server", "A", "server", "Save a rule for every tool of the MCP server") \
	B(ACT_DENY, GROUP_PROMPT, "deny", "n", "deny", "Deny it") \
	B(ACT_NOTE, GROUP_PROMPT, "note", "m", "note", "Deny it, with a note for the assistant") \
	B(ACT_DETAILS, GROUP_PROMPT, "details", "enter", "details", "Show the prompt in full") \
	B(ACT_NEXT_PROMPT, GROUP_PROMPT, "next", ".", "next", "Go to the next waiting prompt") \
	B(ACT_REVIEW, GROUP_SESSION, "review", "r", "review", "Review the changes") \
	B(ACT_NEXT_PANE, GROUP_SESSION, "next_pane", "tab", "pane", "Go to the next pane") \
	B(ACT_PREVIOUS_PANE, GROUP_SESSION, "previous_pane", "shift-tab", "pane", "Go to the previous pane") \
	B(ACT_ASSISTANT, GROUP_SESSION, "assistant", "1", "assistant", "Go to the assistant") \
	B(ACT_COMMANDS, GROUP_SESSION, "commands", "2", "commands", "Go to Commands") \
	B(ACT_FILES, GROUP_SESSION, "files", "3", "files", "Go to Files") \
	B(ACT_NETWORK, GROUP_SESSION, "network", "4", "network", "Go to Network") \
	B(ACT_TIMELINE, GROUP_SESSION, "timeline", "5", "timeline", "Go to the merged timeline") \
	B(ACT_SHELL, GROUP_SESSION, "shell", "! 6", "shell", "Open your own shell in the jail") \
	B(ACT_ALERTS, GROUP_SESSION, "alerts", "7", "alerts", "Go to Alerts") \
	B(ACT_CONVERSATION, GROUP_SESSION, "conversation", "8", "conversation", "Go to the conversation with the model") \
	B(ACT_CAPABILITIES, GROUP_SESSION, "capabilities", "C", "capabilities", "Compare grants with their use, and show the risk") \
	B(ACT_ZOOM, GROUP_SESSION, "zoom", "z", "zoom", "Toggle full screen for this pane") \
	B(ACT_SCROLL, GROUP_SESSION, "scrollback", "[", "scroll", "Scroll back, search and copy") \
	B(ACT_LINKS, GROUP_SESSION, "links", "u", "links", "List the links in the terminal, to copy one whole") \
	B(ACT_PASTE_IMAGE, GROUP_SESSION, "paste_image", "v", "image", "Paste the clipboard's image to the assistant") \
	B(ACT_CHECKPOINTS, GROUP_SESSION, "checkpoints", "c", "rewind", "List checkpoints, to rewind") \
	B(ACT_SYNC, GROUP_SESSION, "sync", "S", "sync", "Bring your files and commits into the jail") \
	B(ACT_RULES, GROUP_SESSION, "rules", "R", "rules", "List remembered answers, to revoke one") \
	B(ACT_PORTS, GROUP_SESSION, "ports", "P", "ports", "List the ports that listen inside, to publish one") \
	B(ACT_GRANTS, GROUP_SESSION, "grants", "O", "grant", "List offers, to grant a path, a port or a hidden file") \
	B(ACT_PAUSE, GROUP_SESSION, "pause", "p", "pause", "Pause or continue the jail") \
	B(ACT_RELAX, GROUP_SESSION, "relax", "T", "relax", "Lift the restrictions that an alert added") \
	B(ACT_STOP, GROUP_SESSION, "stop", "X", "stop", "Stop the session, and keep its files") \
	B(ACT_DETACH, GROUP_SESSION, "detach", "d", "detach", "Leave, and let the session run") \
	B(ACT_DASHBOARD, GROUP_SESSION, "dashboard", "h", "dashboard", "Go to the dashboard, and let the session run") \
	B(ACT_NEXT_SESSION, GROUP_SESSION, "next_session", "j", "next session", "Go to the next session that needs you") \
	B(ACT_REDRAW, GROUP_SESSION, "redraw", "ctrl-l", "redraw", "Redraw the screen") \
	B(ACT_DOWN, GROUP_LIST, "down", "j down", "down", "Move down") \
	B(ACT_UP, GROUP_LIST, "up", "k up", "up", "Move up") \
	B(ACT_PAGE_DOWN, GROUP_LIST, "page_down", "pgdn ctrl-f", "page", "Move down a page") \
	B(ACT_PAGE_UP, GROUP_LIST, "page_up", "pgup ctrl-b", "page", "Move up a page") \
	B(ACT_FIRST, GROUP_LIST, "first", "g home", "first", "Go to the start") \
	B(ACT_LAST, GROUP_LIST, "last", "G end", "follow", "Go to the end, and follow it") \
	B(ACT_OPEN, GROUP_LIST, "open", "enter", "open", "Open it, or show its details") \
	B(ACT_FOLD, GROUP_LIST, "fold", "space", "fold", "Expand or collapse this row") \
	B(ACT_SEARCH, GROUP_LIST, "search", "/", "search", "Filter a list, or search a text") \
	B(ACT_NEXT_MATCH, GROUP_LIST, "next_match", "ctrl-n", "next", "Go to the next match") \
	B(ACT_PREVIOUS_MATCH, GROUP_LIST, "previous_match", "ctrl-p", "previous", "Go to the previous match") \
	B(ACT_BACK, GROUP_LIST, "back", "esc", "back", "Back out") \
	B(ACT_QUIT, GROUP_LIST, "quit", "q ctrl-c", "quit", "Close this screen") \
	B(ACT_HELP, GROUP_LIST, "help", "?", "help", "List the keys; also after the prefix") \
	B(ACT_SELECT, GROUP_SCROLL, "select", "v space", "select", "Start or cancel a selection of lines") \
	B(ACT_COPY, GROUP_SCROLL, "copy", "y enter", "copy", "Copy the selection, or this line") \
	B(ACT_OLDER_MATCH, GROUP_SCROLL, "older_match", "n", "older", "Go to an older match") \
	B(ACT_NEWER_MATCH, GROUP_SCROLL, "newer_match", "N", "newer", "Go to a newer match") \
	B(ACT_ACCEPT, GROUP_REVIEW, "accept", "y", "accept", "Accept this hunk, or this file or directory in the tree") \
	B(ACT_REJECT, GROUP_REVIEW, "reject", "n", "reject", "Reject it") \
	B(ACT_ACCEPT_FILE, GROUP_REVIEW, "accept_file", "a", "file", "Accept the whole file") \
	B(ACT_REJECT_FILE, GROUP_REVIEW, "reject_file", "d", "drop file", "Reject the whole file") \
	B(ACT_ACCEPT_ALL, GROUP_REVIEW, "accept_all", "A", "all", "Accept all that is undecided, but not held or ignored") \
	B(ACT_UNMARK, GROUP_REVIEW, "unmark", "u", "unmark", "Leave it undecided again") \
	B(ACT_TOGGLE_LINE, GROUP_REVIEW, "line", "space", "line", "Accept or reject this line; in the tree, fold") \
	B(ACT_SPLIT, GROUP_REVIEW, "split", "s", "split", "Split this hunk into smaller ones") \
	B(ACT_EDIT, GROUP_REVIEW, "edit", "e", "edit", "Edit the jail's file in $EDITOR") \
	B(ACT_NEXT_HUNK, GROUP_REVIEW, "next_hunk", "]", "hunk", "Go to the next hunk") \
	B(ACT_PREVIOUS_HUNK, GROUP_REVIEW, "previous_hunk", "[", "hunk", "Go to the previous hunk") \
	B(ACT_NEXT_FILE, GROUP_REVIEW, "next_file", "J }", "next file", "Go to the next file") \
	B(ACT_PREVIOUS_FILE, GROUP_REVIEW, "previous_file", "K {", "previous file", "Go to the previous file") \
	B(ACT_SWITCH, GROUP_REVIEW, "switch", "tab shift-tab", "tree", "Switch between the tree and the diff") \
	B(ACT_SIDE_BY_SIDE, GROUP_REVIEW, "side_by_side", "|", "sides", "Show the diff unified, or side by side") \
	B(ACT_SYNTAX, GROUP_REVIEW, "syntax", "H", "colours", "Turn syntax colours on or off") \
	B(ACT_RESOLVE, GROUP_REVIEW, "resolve", "m", "resolve", "Resolve this file's conflict") \
	B(ACT_APPLY, GROUP_REVIEW, "apply", "w", "apply", "Apply what is accepted, after a summary") \
	B(ACT_COMMIT, GROUP_REVIEW, "commit", "C", "commit", "Apply what is accepted and commit it, after a summary") \
	B(ACT_UNDO, GROUP_REVIEW, "undo", "U", "undo", "Undo the last export") \
	B(ACT_REVERT, GROUP_REVIEW, "revert", "R", "revert", "Take what is rejected out of the jail, after a summary") \
	B(ACT_REWIND, GROUP_REVIEW, "checkpoints", "c", "rewind", "List checkpoints, to rewind") \
	B(ACT_REVIEW_SYNC, GROUP_REVIEW, "sync", "S", "sync", "Bring your files and commits into the jail") \
	B(ACT_TRY, GROUP_REVIEW, "try", "T", "try", "Run a command on the accepted hunks alone, or read its output") \
	B(ACT_SSH, GROUP_REVIEW, "ssh", "E", "editor access", "Show how to reach the jail with ssh or your editor") \
	B(ACT_VERDICT, GROUP_REVIEW, "verdict", "V", "verdict", "On a pack, write your verdict to a file; elsewhere, list verdicts") \
	B(ACT_LOAD_REVIEW, GROUP_REVIEW, "load_review", "I", "load review", "Load a reviewer's file") \
	B(ACT_WORK, GROUP_REVIEW, "work", "o", "other work", "List commits and other work, to read and export") \
	B(ACT_NOTE_HUNK, GROUP_REVIEW, "note", "N", "note", "Leave a note on this hunk or the selected lines; on a note, edit it") \
	B(ACT_REJECT_WITH_NOTE, GROUP_REVIEW, "reject_with_note", "x", "reject+note", "Reject it, and write the reason as a note") \
	B(ACT_SELECT_LINES, GROUP_REVIEW, "select", "v", "select", "Start or cancel a selection of lines, to mark or note") \
	B(ACT_FEEDBACK, GROUP_REVIEW, "feedback", "F", "feedback", "Paste your notes and rejections for the assistant, after a preview") \
	B(ACT_COMMITS, GROUP_REVIEW, "commits", "l", "commits", "List the jail's new commits, to read them one by one") \
	B(ACT_NEXT_COMMIT, GROUP_REVIEW, "next_commit", ">", "next commit", "In the commits, go to the next one") \
	B(ACT_PREVIOUS_COMMIT, GROUP_REVIEW, "previous_commit", "<", "previous", "In the commits, go to the previous one") \
	B(ACT_COMPARE_WITH, GROUP_REVIEW, "compare", "=", "compare", "List the other sessions, to compare with one") \
	B(ACT_ONLY_NEW, GROUP_REVIEW, "only_new", "L", "new", "Show only what changed since your last look, or everything") \
	B(ACT_WHEN, GROUP_REVIEW, "when", "t", "when written", "In a replay, go to the moment when this hunk was written") \
	B(ACT_NEW, GROUP_PICKER, "new", "n", "new", "Start a session, with an assistant or a command") \
	B(ACT_REVIEW_SESSION, GROUP_PICKER, "review", "r", "review", "Review this session's changes") \
	B(ACT_RESUME, GROUP_PICKER, "resume", "R", "resume", "Start this session again") \
	B(ACT_DISCARD, GROUP_PICKER, "discard", "D", "discard", "Delete this session") \
	B(ACT_REPLAY, GROUP_PICKER, "replay", "p", "replay", "Play this session back") \
	B(ACT_FORK, GROUP_PICKER, "fork", "f", "fork", "Make an independent copy of this session") \
	B(ACT_COMPARE, GROUP_PICKER, "compare", "c", "compare", "Compare two sessions: press it on one, and then on the other") \
	B(ACT_OVERLAP, GROUP_PICKER, "overlap", "o", "overlap", "List the files that other sessions have also changed") \
	B(ACT_PAUSE_SESSION, GROUP_PICKER, "pause", "P", "pause", "Pause or continue this session") \
	B(ACT_STOP_SESSION, GROUP_PICKER, "stop", "X", "stop", "Stop this session, and keep its files") \
	B(ACT_PLAY, GROUP_REPLAY, "play", "space p", "play", "Play, or pause") \
	B(ACT_FASTER, GROUP_REPLAY, "faster", "+ =", "faster", "Play twice as fast") \
	B(ACT_SLOWER, GROUP_REPLAY, "slower", "-", "slower", "Play half as fast") \
	B(ACT_IDLE, GROUP_REPLAY, "idle", "i", "idle", "Skip idle time, or play it") \
	B(ACT_STEP, GROUP_REPLAY, "step", ".", "step", "Go to the next event") \
	B(ACT_STEP_BACK, GROUP_REPLAY, "step_back", ",", "back", "Go to the previous event") \
	B(ACT_LATER, GROUP_REPLAY, "later", "right l", "seek", "Go forward five seconds") \
	B(ACT_EARLIER, GROUP_REPLAY, "earlier", "left h", "seek", "Go back five seconds") \
	B(ACT_JUMP, GROUP_REPLAY, "leap", ">", "leap", "Go forward a tenth of the session") \
	B(ACT_JUMP_BACK, GROUP_REPLAY, "leap_back", "<", "leap", "Go back a tenth of the session") \
	B(ACT_START, GROUP_REPLAY, "start", "0", "start", "Go to the start") \
	B(ACT_END, GROUP_REPLAY, "end", "$", "end", "Go to the end") \
	B(ACT_NEXT_ALERT, GROUP_REPLAY, "next_alert", "a", "alert", "Go to the next alert or denial") \
	B(ACT_PREVIOUS_ALERT, GROUP_REPLAY, "previous_alert", "A", "alert", "Go to the previous alert or denial") \
	B(ACT_GO_TO, GROUP_REPLAY, "go_to", "t", "go to", "Go to an event, a time or a percentage that you type") \
	B(ACT_GO_TO_ROW, GROUP_REPLAY, "go_to_row", "s", "go there", "Go to the event under the cursor") \
	B(ACT_ANNOTATE, GROUP_REPLAY, "note", "N", "note", "Leave a note on the event under the cursor, or on the latest") \
	B(ACT_NOTES, GROUP_REPLAY, "notes", "n", "notes", "List the notes, to go to one") \
	B(ACT_UNFOLD, GROUP_REPLAY, "fold", "f", "fold", "Expand or collapse this row") \
	B(ACT_TAKE_A, GROUP_COMPARE, "take_a", "a", "take A", "Take this hunk from A, or this file or directory in the tree") \
	B(ACT_TAKE_B, GROUP_COMPARE, "take_b", "b", "take B", "Take it from B") \
	B(ACT_TAKE_FILE_A, GROUP_COMPARE, "take_file_a", "A", "file of A", "Take the whole file from A") \
	B(ACT_TAKE_FILE_B, GROUP_COMPARE, "take_file_b", "B", "file of B", "Take the whole file from B") \
	B(ACT_TAKE_WRITE, GROUP_COMPARE, "write", "w", "write", "Write what is taken into the other jail, after a summary") \
	B(ACT_COMPARE_AGAIN, GROUP_COMPARE, "refresh", "r", "refresh", "Compare the sessions again") \
	B(ACT_LESSON_STEP, GROUP_LESSON, "step", "space", "step", "Take one step, and from now on stop before each") \
	B(ACT_LESSON_PLAY, GROUP_LESSON, "play", "g", "play", "Go on, and stop only where the room has to read") \
	B(ACT_LESSON_RESTART, GROUP_LESSON, "restart", "0", "restart", "Start again, with a new repository and session")

#define BINDING_ACT(act, ...) act,
/* An act is something that the user can bind a key to. Code relies on their order. */
enum act { ACT_NONE, BINDINGS(BINDING_ACT) ACTS };
/* clang-format on */

struct binding {
	enum key_group group;
	const char *name, *keys;
	const char *label, *help;
};

struct key_group_text {
	const char *name, *title;
};

extern const struct binding bindings[ACTS];
extern const struct key_group_text key_groups[GROUPS];

char *binding_name(enum act); /* Returns a name such as "review.accept". The caller frees it. */

struct keymap {
	uint32_t prefix;
	uint32_t keys[ACTS][KEYS_PER_ACT];
};

void keymap_init(struct keymap *);
/* Applies the `keys` section of the settings. */
int keymap_read(struct keymap *, const struct node *keys, struct error *);
enum act keymap_find(const struct keymap *, enum key_group, uint32_t key);
struct key_names keymap_names(const struct keymap *, enum act); /* "j, down". */
/* Returns what to press, such as "ctrl-\ S". The text is empty if the action has no key. */
struct key_names keymap_keystrokes(const struct keymap *, enum act);

#endif
