/* The JSON-RPC envelope of an MCP message: reading it strictly, and writing the filter's own. */
#ifndef CORE_GATEWAY_MCP_MESSAGE_H
#define CORE_GATEWAY_MCP_MESSAGE_H

#include "core/gateway/mcp/json_scan.h"

#define RPC_PARSE_ERROR (-32700)
#define RPC_INVALID_REQUEST (-32600)
#define RPC_INVALID_PARAMS (-32602)
#define RPC_INTERNAL_ERROR (-32603)
#define RPC_DENIED (-32010) /* It is in the range that MCP leaves to implementations. */
#define RPC_HEADER_MISMATCH (-32020)
#define RPC_USER_REJECTED (-1)

enum mcp_shape { SHAPE_UNKNOWN, SHAPE_REQUEST, SHAPE_NOTIFICATION, SHAPE_RESPONSE };

/* The methods that the filter acts on. */
enum mcp_method {
	METHOD_OTHER,
	METHOD_CALL,
	METHOD_LIST,
	METHOD_READ,
	METHOD_SAMPLE,
	METHOD_ELICIT,
	METHOD_CANCELLED,
	METHOD_LIST_CHANGED,
	METHOD_TASK_GET, /* This and the rest are about a task. */
	METHOD_TASK_CANCEL,
	METHOD_TASK_RESULT,
	METHOD_TASK_STATUS,
};

/* Set `bytes`, and zero the rest. The spans point into the bytes. */
struct mcp_message {
	struct buffer bytes;
	enum mcp_shape shape;
	enum mcp_method method;
	struct json_span id, params, result, error;
};

/*
 * Fills in the message. On failure the error has a JSON-RPC code, and text that completes "the
 * message ...". `is_line` says that the transport ends each message with a newline.
 */
int mcp_message_parse(struct mcp_message *, bool is_line, struct error *);
/* Finds the shape and id of a malformed message, if it can, from its first and last bytes. */
void mcp_message_salvage(struct mcp_message *, const struct buffer *start,
			 const struct buffer *end);
void mcp_message_free(struct mcp_message *);

/* Fails unless every receiver would read the same method. */
int mcp_method_parse(struct json_span name, enum mcp_method *out, struct error *);

/*
 * Sets out[i] to the member names[i], in one pass. The list ends with NULL. It fails if a key is
 * one of the names in another case, which some receivers would take for it and others would not.
 */
int mcp_members(struct json_span object, const char *const *names, struct json_span *out,
		struct error *);

/* Returns a text to free, which is the same for equal ids however they are written. */
char *mcp_id_key(struct json_span id);
/* Whether the request is in the form of 2026-07-28, whose results have a resultType. */
bool mcp_params_are_stateless(struct json_span params);

/* These append a response. A missing id is written as null. */
void mcp_add_error(struct buffer *, struct json_span id, int code, const char *text);
void mcp_add_tool_error(struct buffer *, struct json_span id, bool is_stateless, const char *text);
void mcp_add_result(struct buffer *, struct json_span id, const char *json);
void mcp_add_ping(struct buffer *, struct json_span id);
/* Appends a tools/list request in the same version as the call with these params. */
void mcp_add_list_request(struct buffer *, const char *id, struct json_span call_params,
			  struct json_span cursor);

#endif
