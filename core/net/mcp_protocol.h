/*
 * What the gateway's MCP filter and the supervisor tell each other, over the gateway's channel.
 *
 * An mcp_report travels as a line of JSON followed by its body, in the `text` of one REPORT_MCP. A
 * longer one is cut into several, which follow each other. The `id` of each is that of the
 * connection or stdio server, as the supervisor gave it.
 *
 * MCP_ASK gets exactly one ORDER_MCP_VERDICT, whose `id` is the report's `question`. A `status` of
 * 0 allows it, and otherwise `text` is the reason to give. No other report gets an answer.
 */
#ifndef CORE_NET_MCP_PROTOCOL_H
#define CORE_NET_MCP_PROTOCOL_H

#include "core/net/gateway_protocol.h"

#define MCP_BODY_MAX (16 << 20)	       /* The filter refuses longer arguments and lists of tools. */
#define MCP_DEFINITION_MAX (256 << 10) /* Of one tool. */
#define MCP_EXCERPT_MAX 4096	       /* Of a result. */
#define MCP_NAME_MAX 256	       /* Of a server or tool. */
#define MCP_QUESTIONS_MAX 4096	       /* Those that wait for a verdict or a result. */
#define MCP_WITHHELD "(withheld)"      /* It stands for a text that has an encoded secret. */

enum mcp_report_kind {
	/*
	 * The body is a JSON object: a call's arguments, or the params of any other operation, such
	 * as {"uri": ...}. With `refusal`, the filter has refused it, and it is only recorded.
	 */
	MCP_ASK,
	/* The question was cancelled, or will get no result. A verdict may still be on its way. */
	MCP_WITHDRAW,
	MCP_RESULT,  /* It ends an allowed question. The body is the start of the result's text. */
	MCP_LISTED,  /* The body is the `tools` array of an answer to tools/list. */
	MCP_FINDING, /* The body says what was found, such as the name of an injection rule. */
	MCP_ERROR,   /* The body says why a message was refused. */
};

enum mcp_finding {
	MCP_FOUND_IN_DEFINITION, /* Injected instructions or invisible text. */
	MCP_FOUND_IN_RESULT,	 /* The same. Report it before the MCP_RESULT. */
	MCP_FOUND_UNCHECKABLE,	 /* The tool's schema cannot be checked. */
	MCP_FOUND_UNLISTED,	 /* The tool that is called has no known definition. */
};

/* clang-format off */
#define MCP_REPORT_FIELDS(F) \
	F(ENUM(mcp_report_kind, mcp_report_names), kind) \
	F(TEXT, server)	    /* Its name in the list of servers. */ \
	F(TEXT, identity)   /* Its digest in that list. */ \
	F(TEXT, tool) \
	F(NUMBER, question) /* Not 0, and never used twice by one gateway. */ \
	/* For MCP_ASK. */ \
	F(ENUM(mcp_operation, mcp_operation_names), operation) \
	F(TEXT, definition) /* The tool's object from tools/list as JSON, or empty if it has none. */ \
	F(TEXT, refusal) \
	F(TEXTS, leaks)	      /* The names of the secrets in the body, */ \
	F(TEXTS, leak_hashes) /* and the hash of each. */ \
	F(TEXTS, withheld)    /* The hash of each string in the body that has an encoded secret. */ \
	F(FLAG, withholds_all) /* There were too many to list. */ \
	/* For MCP_LISTED: it answers the filter's own request, so the client does not see it. */ \
	F(FLAG, is_fetched) \
	/* For MCP_RESULT. */ \
	F(NUMBER, bytes) \
	F(FLAG, is_error) \
	/* For MCP_ERROR: it was only a line that the server logged to its standard output. */ \
	F(FLAG, is_stray) \
	/* For MCP_FINDING. */ \
	F(ENUM(mcp_finding, mcp_finding_names), finding)
/* clang-format on */

SCHEMA_STRUCT(mcp_report, MCP_REPORT_FIELDS);

/* Calls `send` with each piece of the report. The body has no NUL. */
void mcp_report_send(const struct mcp_report *, uint64_t id, const char *body, size_t length,
		     void (*send)(void *context, const struct gateway_report *), void *context);
/*
 * Adds a piece to `pieces`. After the last one, returns true and fills in `out`, to free with
 * schema_free, and `body`. A report that is too long or malformed becomes an MCP_ERROR.
 */
bool mcp_report_receive(struct buffer *pieces, const struct gateway_report *,
			struct mcp_report *out, struct buffer *body);

#endif
