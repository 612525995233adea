/*
 * The unapproved definitions that servers have given their clients in this session. The model has
 * read them, whichever definition the server gives later.
 */
#ifndef CORE_SUPERVISOR_MCP_OFFERS_H
#define CORE_SUPERVISOR_MCP_OFFERS_H

#include "core/util/hash.h"
#include "core/util/json.h"
#include "core/util/table.h"

/* Zero is empty. A tool's `key` names its server too. */
struct mcp_offers {
	struct table by_tool;
	uint64_t serial; /* Of the latest offer. */
	json_t *unsaved; /* The changes that the session's log lacks, or NULL. */
	off_t loaded_bytes;
	bool is_loaded;
};

/* Reads what earlier runs have saved in the session's directory, unless that has been done. */
int mcp_offers_load(struct mcp_offers *, int session_dir, struct error *);
int mcp_offers_save(struct mcp_offers *, int session_dir, struct error *);

/* Whether the tool has so many that another is only counted, and needs no text. */
bool mcp_offers_are_full(const struct mcp_offers *, const char *key);
void mcp_offers_add(struct mcp_offers *, const char *key, const struct digest *, const char *text);
/* Returns a new array of the offers that differ from this definition, or NULL if none does. */
json_t *mcp_offers_besides(const struct mcp_offers *, const char *key, const struct digest *);
/* Forgets the offers up to a serial, which the user has now seen. */
void mcp_offers_settle(struct mcp_offers *, const char *key, uint64_t serial);

#endif
