/* Decodes the bodies that go to and from an MCP server's host, and tells which are messages. */
#ifndef CORE_GATEWAY_MCP_HTTP_BODY_H
#define CORE_GATEWAY_MCP_HTTP_BODY_H

#include "core/gateway/http.h"
#include "core/util/json.h"

#define MCP_BODY_BYTES_MAX (64 << 20)

struct body_decoder;

/* Leaves *out NULL if the body has no coding. Returns false if its coding is not known. */
bool body_decoder_open(struct body_decoder **out, const struct http_message *);
/* Appends the decoded bytes. Returns false if they are damaged, or `out` would pass the limit. */
bool body_decoder_feed(struct body_decoder *, const char *data, size_t length, struct buffer *out);
void body_decoder_close(struct body_decoder **);

/* Whether every character set that it names spells JSON as ASCII does. */
bool body_has_plain_charset(const struct http_message *);
bool body_has_structured_type(const struct http_message *); /* It claims to be JSON or a form. */

enum body_start { BODY_UNDECIDED, BODY_MAY_BE_JSON, BODY_OTHER };

/* Skips blanks from *at, which starts as 0, so that a growing body is read once. */
enum body_start body_classify_start(const char *data, size_t length, size_t *at);

enum body_kind {
	BODY_NO_MESSAGE,
	BODY_JSON_RPC,
	BODY_MCP_REQUEST, /* It may use a server's tools, resources or prompts. */
};

/* This is as lenient as any server: what one might take for a message counts as one. */
enum body_kind body_classify(const char *data, size_t length);
/* Returns NULL unless it is JSON with unique keys and a bounded number of values. */
json_t *body_load(const char *data, size_t length);
bool target_has_message(const char *target); /* Whether a request is spelled out in the query. */

#endif
