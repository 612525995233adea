/* A compiled schema: a graph of subschemas, with the keywords of both drafts in one form. */
#ifndef CORE_JSONSCHEMA_SUBSCHEMA_H
#define CORE_JSONSCHEMA_SUBSCHEMA_H

#include "core/jsonschema/pattern.h"
#include "core/jsonschema/value.h"
#include "core/util/table.h"

enum draft { DRAFT_2020 = 1, DRAFT_7 = 2, DRAFT_BOTH = DRAFT_2020 | DRAFT_7 };

/* The document, or a part of it with its own $id. */
struct schema_resource {
	char *uri;
	enum draft draft;
	json_t *root;
	struct table anchors, dynamic_anchors; /* Of struct subschema. */
};

/* An item or member of a keyword's value. */
struct schema_entry {
	struct member member;	       /* It is first, so that member_order() applies. */
	struct subschema *schema;      /* NULL for a list of property names. */
	const struct pattern *pattern; /* In patternProperties. */
};

struct schema_list {
	struct schema_entry *items; /* Members are in member_order(). */
	size_t count;
};

/* The values that enum or const allows. */
struct value_set {
	const json_t *source;
	struct table canonical;
	size_t longest;
};

/* A missing keyword is zero. Each json_t is borrowed from the document. */
struct subschema {
	const json_t *source;
	struct schema_resource *resource;
	enum { LOOPS_UNKNOWN, LOOPS_SEARCHING, LOOPS_NONE } loops;

	struct subschema *ref, *dynamic_ref;
	const char *dynamic_anchor; /* Set if the dynamic scope can replace dynamic_ref. */
	struct schema_list definitions, all_of, any_of, one_of;
	struct subschema *negated, *condition, *then, *otherwise;

	unsigned int types; /* A bit for each enum value_type. */
	struct value_set constant, choices;
	const json_t *multiple_of, *minimum, *maximum, *exclusive_minimum, *exclusive_maximum;
	const json_t *min_length, *max_length, *pattern_source;
	const struct pattern *pattern;

	struct schema_list prefix_items;
	struct subschema *items, *contains, *unevaluated_items;
	const json_t *min_items, *max_items, *min_contains, *max_contains, *unique_items;

	struct schema_list properties, pattern_properties, dependent_required, dependent_schemas;
	const struct schema_entry
		*tag; /* A property with one allowed value, as in a tagged union. */
	struct subschema *additional_properties, *property_names, *unevaluated_properties;
	const json_t *required, *min_properties, *max_properties;
};

struct jsonschema {
	json_t *document;
	struct subschema *root;
	struct table subschemas; /* By the address of the source. */
	struct table resources;	 /* By URI. */
	struct table patterns;	 /* By source. */
	bool is_dynamic;	 /* Whether any subschema has a dynamic_anchor. */
};

#endif
