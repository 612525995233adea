/*
 * Splits untrusted terminal output into complete, bounded text runs and escape sequences, however
 * it was divided into writes. DCS, APC, PM and SOS strings are dropped.
 */
#ifndef TUI_TERMINAL_PARSER_H
#define TUI_TERMINAL_PARSER_H

#include <stdint.h>

#include "core/util/buffer.h"

#define CSI_PARAMETERS_MAX 32
#define CSI_VALUE_MAX 9999

struct csi {
	char leader, intermediate, final; /* The first two may be 0. */
	int count;
	int values[CSI_PARAMETERS_MAX];	 /* 0 where one is left out. */
	bool joined[CSI_PARAMETERS_MAX]; /* It came after a colon. */
};

struct parser_hooks {
	/* This gets printable ASCII, and the controls from BEL to SI. */
	void (*plain)(void *context, const char *text, size_t length);
	void (*character)(void *context, uint32_t);
	void (*escape)(void *context, char intermediate, char final);
	void (*csi)(void *context, const struct csi *);
	void (*osc)(void *context, const char *text);
};

struct escape_parser {
	const struct parser_hooks *hooks;
	void *context;
	enum { IN_TEXT, IN_ESCAPE, IN_CSI, IN_OSC, IN_STRING } state;
	bool is_invalid; /* The sequence is read to its end, and dropped. */
	struct csi csi;
	struct buffer string;
	char partial[4];
	size_t partial_length;
};

void parser_feed(struct escape_parser *, const char *data, size_t length);
void parser_free(struct escape_parser *);

#endif
