#include "core/net/mcp_protocol.h"

/* Escaping can make the definition in the first line six times as long. */
#define REPORT_BYTES_MAX (MCP_BODY_MAX + 8 * MCP_DEFINITION_MAX)

static const char *const mcp_report_names[] = {
	"ask", "withdraw", "result", "listed", "finding", "error", NULL,
};
static const char *const mcp_finding_names[] = { "definition", "result", "uncheckable", "unlisted",
						 NULL };

SCHEMA_DEFINE(mcp_report, MCP_REPORT_FIELDS)

void mcp_report_send(const struct mcp_report *report, uint64_t id, const char *body, size_t length,
		     void (*send)(void *context, const struct gateway_report *), void *context)
{
	scoped_json *head = schema_to_json(mcp_report_schema(), report, json_object());
	struct gateway_report piece = { .kind = REPORT_MCP, .id = id };
	scoped_buffer whole = { 0 };

	json_add_line(&whole, head);
	buffer_add(&whole, body ?: "", length);
	for (size_t at = 0, size; at < whole.length; at += size) {
		size = MIN(whole.length - at, sizeof(piece.text) - 1);
		memcpy(piece.text, whole.data + at, size);
		piece.text[size] = '\0';
		piece.status = at + size < whole.length ? QUESTION_HAS_NEXT : 0;
		send(context, &piece);
	}
}

bool mcp_report_receive(struct buffer *pieces, const struct gateway_report *piece,
			struct mcp_report *out, struct buffer *body)
{
	scoped_json *head = NULL;
	size_t length;

	if (pieces->length <= REPORT_BYTES_MAX)
		buffer_add_text(pieces, piece->text);
	if (piece->status & QUESTION_HAS_NEXT)
		return false;
	length = strcspn(buffer_text(pieces), "\n");
	if (length < pieces->length && pieces->length <= REPORT_BYTES_MAX)
		head = json_parse_line(pieces->data, length);
	schema_from_json(mcp_report_schema(), out, head);
	if (strlen(out->server) > MCP_NAME_MAX || strlen(out->tool) > MCP_NAME_MAX) {
		schema_set_text(&out->tool, "");
		schema_set_text(&out->refusal, "its name is too long");
		((char *)out->server)[strnlen(out->server, MCP_NAME_MAX)] = '\0';
	}
	if (json_is_object(head)) {
		buffer_add(body, pieces->data + length + 1, pieces->length - length - 1);
	} else {
		out->kind = MCP_ERROR;
		buffer_add_text(body, "the gateway's report about it is too long or malformed");
	}
	buffer_free(pieces);
	return true;
}
