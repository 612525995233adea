/* A connection to one command in the jail, with the terminal emulator that shows its output. */
#ifndef TUI_MODEL_ATTACHMENT_H
#define TUI_MODEL_ATTACHMENT_H

#include "core/ipc/messages.h"
#include "core/ipc/wire.h"
#include "tui/model/model.h"
#include "tui/terminal/emulator.h"

struct attachment {
	struct model *model;
	struct wire wire;
	struct event *readable, *writable;
	struct emulator *emulator;
	bool pipes;	   /* The command has no terminal, so it takes no keys. */
	bool leader;	   /* This client answers the command's terminal queries. */
	int columns, rows; /* This is the size that we last requested. */
	int64_t rang_ms;
	void (*on_cue)(void *context, char *cue); /* Or NULL. It may change the text. */
	void *cue_context;

	bool is_recording; /* Replay feeds it, so it has no connection. */
	bool closed;
	/* Once closed, this is the exit or end notice, or NOTICE_NONE if the supervisor died. */
	struct ipc_notice last;
	int cpu_percent;
	int64_t cpu_ms, usage_ms, memory;
};

/* Takes ownership of the wire. Without a wire, the attachment shows a recording. */
struct attachment *attachment_new(struct model *, struct wire *, bool pipes);
/* Feeds a byte range of the recording to the emulator. Before `skim_until`, only modes count. */
void attachment_play(struct attachment *, off_t from, off_t to, off_t skim_until);
void attachment_reset(struct attachment *, int columns, int rows, bool alternate);
void attachment_send(struct attachment *, const struct input *);
void attachment_resize(struct attachment *, int columns, int rows);
void attachment_ask_usage(struct attachment *);
void attachment_free(struct attachment *); /* Accepts NULL. */

#endif
