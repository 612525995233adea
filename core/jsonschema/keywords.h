/* Reads subschemas from a document, and checks the form of their keywords. It follows no $ref. */
#ifndef CORE_JSONSCHEMA_KEYWORDS_H
#define CORE_JSONSCHEMA_KEYWORDS_H

#include "core/jsonschema/subschema.h"

#define SCHEMA_DEPTH_MAX 256

struct schema_reference {
	struct subschema *from;
	const char *uri;
	bool is_dynamic;
};

struct schema_reader {
	struct jsonschema *schema;	     /* It owns all that is read, also after a failure. */
	struct schema_reference *references; /* Those seen so far. */
	size_t reference_count;
	struct buffer pointer; /* The place being read, which is left at a failure. */
	struct budget budget;
	int depth;
};

/* Reads a source only once. The parent is NULL for the whole document. */
int keywords_read(struct schema_reader *, json_t *source, struct schema_resource *parent,
		  struct subschema **out, struct error *);
void subschema_free(struct subschema *);

#endif
