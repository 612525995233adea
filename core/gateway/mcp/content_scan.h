/* Searches the JSON of an MCP message for secrets, injected instructions and invisible text. */
#ifndef CORE_GATEWAY_MCP_CONTENT_SCAN_H
#define CORE_GATEWAY_MCP_CONTENT_SCAN_H

#include "core/gateway/mcp/json_scan.h"
#include "core/gateway/service.h"

/* The lists to add to. Placeholders are not secrets. */
struct mcp_secrets {
	struct strlist *names, *hashes;
	struct strlist *withheld; /* As in an mcp_report. It may be NULL. */
	bool withholds_all;
};

int mcp_scan_secrets(struct service *, struct json_span, struct mcp_secrets *, struct error *);
/* Whether the text may have a secret in an encoding, where no redactor would see it. */
bool mcp_scan_must_withhold(struct service *, const char *text);

/*
 * These return what they found, in words that complete "it has", or NULL. The first also fills
 * `excerpt` with the start of the result's text. The second is stricter about invisible text.
 */
const char *mcp_scan_result(struct service *, struct json_span, struct buffer *excerpt);
const char *mcp_scan_definition(struct service *, struct json_span);

#endif
