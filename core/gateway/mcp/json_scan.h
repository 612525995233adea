/*
 * Checks JSON text in place, without building a tree. It accepts exactly RFC 8259 in
 * UTF-8, including what jansson refuses: huge numbers, \u0000 and escapes of lone surrogates.
 */
#ifndef CORE_GATEWAY_MCP_JSON_SCAN_H
#define CORE_GATEWAY_MCP_JSON_SCAN_H

#include "core/gateway/mcp/json_span.h"

#define JSON_SCAN_DEPTH_MAX 512

enum json_keys {
	JSON_KEYS_FOLDED, /* No object has two keys that differ only in case, as Go compares them.
			   */
	JSON_KEYS_UNIQUE, /* No object has two keys that are equal once decoded. */
	JSON_KEYS_ANY,
};

enum json_fault { JSON_FAULT_NONE, JSON_FAULT_SYNTAX, JSON_FAULT_DEPTH, JSON_FAULT_DUPLICATE };

/*
 * Checks that the text is one value, and describes any fault in the error. It sets *out for
 * JSON_FAULT_NONE, and for JSON_FAULT_DUPLICATE, which means that nothing else is wrong.
 */
enum json_fault json_scan(const char *text, size_t length, enum json_keys, struct json_span *out,
			  struct error *);

#endif
