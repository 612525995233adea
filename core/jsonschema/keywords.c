#include "core/jsonschema/keywords.h"

#include "core/jsonschema/uri.h"

#define SUBSCHEMAS_MAX 20000
#define URI_MAX 2048

enum shape {
	SHAPE_SCHEMA,
	SHAPE_SCHEMA_ARRAY,
	SHAPE_SCHEMA_MAP,
	SHAPE_PATTERN_MAP,
	SHAPE_NAMES_MAP,
	SHAPE_DEPENDENCIES,
	SHAPE_DRAFT_7_ITEMS,
	SHAPE_NAMES,
	SHAPE_NUMBER,
	SHAPE_POSITIVE,
	SHAPE_COUNT,
	SHAPE_BOOLEAN,
	SHAPE_PATTERN,
	SHAPE_TYPES,
	SHAPE_CONST,
	SHAPE_ENUM,
	SHAPE_REF,
	SHAPE_DYNAMIC_REF,
	SHAPE_ANCHOR,
	SHAPE_DYNAMIC_ANCHOR,
};

struct keyword {
	const char *name;
	enum draft drafts;
	enum shape shape;
	size_t offset;
};

#define AT(field) offsetof(struct subschema, field)

/* Any other keyword, such as format, is an annotation. */
static const struct keyword keywords[] = {
	{ "$ref", DRAFT_BOTH, SHAPE_REF, 0 },
	{ "$dynamicRef", DRAFT_2020, SHAPE_DYNAMIC_REF, 0 },
	{ "$anchor", DRAFT_2020, SHAPE_ANCHOR, 0 },
	{ "$dynamicAnchor", DRAFT_2020, SHAPE_DYNAMIC_ANCHOR, 0 },
	{ "$defs", DRAFT_2020, SHAPE_SCHEMA_MAP, AT(definitions) },
	{ "definitions", DRAFT_7, SHAPE_SCHEMA_MAP, AT(definitions) },
	{ "allOf", DRAFT_BOTH, SHAPE_SCHEMA_ARRAY, AT(all_of) },
	{ "anyOf", DRAFT_BOTH, SHAPE_SCHEMA_ARRAY, AT(any_of) },
	{ "oneOf", DRAFT_BOTH, SHAPE_SCHEMA_ARRAY, AT(one_of) },
	{ "not", DRAFT_BOTH, SHAPE_SCHEMA, AT(negated) },
	{ "if", DRAFT_BOTH, SHAPE_SCHEMA, AT(condition) },
	{ "then", DRAFT_BOTH, SHAPE_SCHEMA, AT(then) },
	{ "else", DRAFT_BOTH, SHAPE_SCHEMA, AT(otherwise) },
	{ "type", DRAFT_BOTH, SHAPE_TYPES, AT(types) },
	{ "const", DRAFT_BOTH, SHAPE_CONST, AT(constant) },
	{ "enum", DRAFT_BOTH, SHAPE_ENUM, AT(choices) },
	{ "multipleOf", DRAFT_BOTH, SHAPE_POSITIVE, AT(multiple_of) },
	{ "minimum", DRAFT_BOTH, SHAPE_NUMBER, AT(minimum) },
	{ "maximum", DRAFT_BOTH, SHAPE_NUMBER, AT(maximum) },
	{ "exclusiveMinimum", DRAFT_BOTH, SHAPE_NUMBER, AT(exclusive_minimum) },
	{ "exclusiveMaximum", DRAFT_BOTH, SHAPE_NUMBER, AT(exclusive_maximum) },
	{ "minLength", DRAFT_BOTH, SHAPE_COUNT, AT(min_length) },
	{ "maxLength", DRAFT_BOTH, SHAPE_COUNT, AT(max_length) },
	{ "pattern", DRAFT_BOTH, SHAPE_PATTERN, AT(pattern) },
	{ "prefixItems", DRAFT_2020, SHAPE_SCHEMA_ARRAY, AT(prefix_items) },
	{ "items", DRAFT_2020, SHAPE_SCHEMA, AT(items) },
	{ "additionalItems", DRAFT_7, SHAPE_SCHEMA, AT(items) },
	{ "items", DRAFT_7, SHAPE_DRAFT_7_ITEMS, 0 },
	{ "contains", DRAFT_BOTH, SHAPE_SCHEMA, AT(contains) },
	{ "unevaluatedItems", DRAFT_2020, SHAPE_SCHEMA, AT(unevaluated_items) },
	{ "minItems", DRAFT_BOTH, SHAPE_COUNT, AT(min_items) },
	{ "maxItems", DRAFT_BOTH, SHAPE_COUNT, AT(max_items) },
	{ "minContains", DRAFT_2020, SHAPE_COUNT, AT(min_contains) },
	{ "maxContains", DRAFT_2020, SHAPE_COUNT, AT(max_contains) },
	{ "uniqueItems", DRAFT_BOTH, SHAPE_BOOLEAN, AT(unique_items) },
	{ "properties", DRAFT_BOTH, SHAPE_SCHEMA_MAP, AT(properties) },
	{ "patternProperties", DRAFT_BOTH, SHAPE_PATTERN_MAP, AT(pattern_properties) },
	{ "additionalProperties", DRAFT_BOTH, SHAPE_SCHEMA, AT(additional_properties) },
	{ "unevaluatedProperties", DRAFT_2020, SHAPE_SCHEMA, AT(unevaluated_properties) },
	{ "propertyNames", DRAFT_BOTH, SHAPE_SCHEMA, AT(property_names) },
	{ "dependentRequired", DRAFT_2020, SHAPE_NAMES_MAP, AT(dependent_required) },
	{ "dependentSchemas", DRAFT_2020, SHAPE_SCHEMA_MAP, AT(dependent_schemas) },
	{ "dependencies", DRAFT_7, SHAPE_DEPENDENCIES, AT(dependent_schemas) },
	{ "required", DRAFT_BOTH, SHAPE_NAMES, AT(required) },
	{ "minProperties", DRAFT_BOTH, SHAPE_COUNT, AT(min_properties) },
	{ "maxProperties", DRAFT_BOTH, SHAPE_COUNT, AT(max_properties) },
};

/* Returns NULL unless it is a string of a sane length, without a NUL. */
static const char *short_text(const json_t *value)
{
	const char *text = json_string_value(value);

	if (!text || json_string_length(value) > URI_MAX ||
	    strlen(text) != json_string_length(value))
		return NULL;
	return text;
}

static int check_names(const json_t *names, struct error *err)
{
	bool valid = json_is_array(names);

	for (size_t i = 0; valid && i < json_array_size(names); i++)
		valid = json_is_string(json_array_get(names, i));
	return valid ? 0 : error_set(err, "must be an array of strings");
}

static int read_pattern(struct schema_reader *reader, const char *source, size_t length,
			const struct pattern **out, struct error *err)
{
	scoped_buffer key = { 0 };
	scoped_json *text = json_stringn_nocheck(source, length);
	struct pattern *pattern;

	if (!value_canonical(&key, text, SIZE_MAX, &reader->budget))
		return error_set(err, "the schema is too large");
	pattern = table_get(&reader->schema->patterns, key.data);
	if (!pattern)
		pattern = pattern_new(source, length, &reader->budget, err);
	if (!pattern)
		return error_wrap(err, "bad pattern");
	table_put(&reader->schema->patterns, key.data, pattern);
	*out = pattern;
	return 0;
}

static int read_array(struct schema_reader *reader, const struct subschema *owner,
		      const json_t *array, struct schema_list *out, struct error *err)
{
	size_t mark = reader->pointer.length;

	if (!json_is_array(array))
		return error_set(err, "must be an array of schemas");
	for (size_t i = 0; i < json_array_size(array); i++) {
		struct schema_entry *entry = array_push(out->items, out->count);

		buffer_printf(&reader->pointer, "/%zu", i);
		if (keywords_read(reader, json_array_get(array, i), owner->resource, &entry->schema,
				  err) < 0)
			return -1;
		buffer_truncate(&reader->pointer, mark);
	}
	return 0;
}

static int read_map(struct schema_reader *reader, const struct subschema *owner, enum shape shape,
		    const json_t *map, struct schema_list *out, struct error *err)
{
	scoped_free struct member *members = value_sorted_members(map);
	size_t mark = reader->pointer.length;

	if (!json_is_object(map))
		return error_set(err, "must be an object");
	array_foreach(const struct member, member, members, json_object_size(map)) {
		struct schema_entry *entry = array_push(out->items, out->count);
		bool has_names = shape == SHAPE_NAMES_MAP ||
				 (shape == SHAPE_DEPENDENCIES && json_is_array(member->value));

		entry->member = *member;
		pointer_add_key(&reader->pointer, member->key, member->length);
		if (shape == SHAPE_PATTERN_MAP &&
		    read_pattern(reader, member->key, member->length, &entry->pattern, err) < 0)
			return -1;
		if (has_names && check_names(member->value, err) < 0)
			return -1;
		if (!has_names &&
		    keywords_read(reader, member->value, owner->resource, &entry->schema, err) < 0)
			return -1;
		buffer_truncate(&reader->pointer, mark);
	}
	return 0;
}

/* An array is prefixItems, and additionalItems then applies to the rest. Otherwise that is ignored.
 */
static int read_draft_7_items(struct schema_reader *reader, struct subschema *schema, json_t *value,
			      struct error *err)
{
	if (json_is_array(value))
		return read_array(reader, schema, value, &schema->prefix_items, err);
	return keywords_read(reader, value, schema->resource, &schema->items, err);
}

static int read_types(const json_t *value, unsigned int *types, struct error *err)
{
	for (size_t i = 0; i < MAX(json_array_size(value), 1); i++) {
		const char *name =
			short_text(json_is_array(value) ? json_array_get(value, i) : value);
		int type = name ? text_index(value_type_names, name) : -1;

		if (type < 0)
			return error_set(err, "must name one or more JSON types");
		*types |= 1U << type;
	}
	return 0;
}

static int read_values(struct schema_reader *reader, const json_t *source, bool is_list,
		       struct value_set *set, struct error *err)
{
	scoped_buffer text = { 0 };

	if (is_list && !json_is_array(source))
		return error_set(err, "must be an array");
	set->source = source;
	for (size_t i = 0; i < (is_list ? json_array_size(source) : 1); i++) {
		if (!value_canonical(&text, is_list ? json_array_get(source, i) : source, SIZE_MAX,
				     &reader->budget))
			return error_set(err, "the schema is too large");
		table_put(&set->canonical, text.data, NULL);
		set->longest = MAX(set->longest, text.length);
	}
	return 0;
}

static int add_anchor(struct subschema *schema, const char *name, bool is_dynamic,
		      struct error *err)
{
	const struct subschema *other;

	if (!name)
		return error_set(err, "must be a name");
	other = table_put(&schema->resource->anchors, name, schema);
	if (other && other != schema)
		return error_set(err, "the anchor %s is defined twice", name);
	if (is_dynamic)
		table_put(&schema->resource->dynamic_anchors, name, schema);
	return 0;
}

static int add_reference(struct schema_reader *reader, struct subschema *from, const char *uri,
			 bool is_dynamic, struct error *err)
{
	struct schema_reference *reference;

	if (!uri)
		return error_set(err, "must be a URI of at most %d bytes", URI_MAX);
	reference = array_push(reader->references, reader->reference_count);
	*reference = (struct schema_reference){ from, uri, is_dynamic };
	return 0;
}

static int check_plain(enum shape shape, const json_t *value, struct error *err)
{
	if (shape == SHAPE_NAMES)
		return check_names(value, err);
	if (shape == SHAPE_BOOLEAN)
		return json_is_boolean(value) ? 0 : error_set(err, "must be true or false");
	if (!json_is_number(value))
		return error_set(err, "must be a number");
	if (shape == SHAPE_POSITIVE && json_number_value(value) <= 0)
		return error_set(err, "must be above 0");
	if (shape == SHAPE_COUNT &&
	    (value_type(value) != TYPE_INTEGER || json_number_value(value) < 0))
		return error_set(err, "must be a whole number, 0 or more");
	return 0;
}

static int read_keyword(struct schema_reader *reader, struct subschema *schema,
			const struct keyword *keyword, json_t *value, struct error *err)
{
	void *field = (char *)schema + keyword->offset;
	enum shape shape = keyword->shape;

	switch (shape) {
	case SHAPE_SCHEMA:
		return keywords_read(reader, value, schema->resource, field, err);
	case SHAPE_SCHEMA_ARRAY:
		if (!json_array_size(value))
			return error_set(err, "must be an array of one or more schemas");
		return read_array(reader, schema, value, field, err);
	case SHAPE_SCHEMA_MAP:
	case SHAPE_PATTERN_MAP:
	case SHAPE_NAMES_MAP:
	case SHAPE_DEPENDENCIES:
		return read_map(reader, schema, shape, value, field, err);
	case SHAPE_DRAFT_7_ITEMS:
		return read_draft_7_items(reader, schema, value, err);
	case SHAPE_PATTERN:
		if (!json_is_string(value))
			return error_set(err, "must be a string");
		schema->pattern_source = value;
		return read_pattern(reader, json_string_value(value), json_string_length(value),
				    field, err);
	case SHAPE_TYPES:
		return read_types(value, field, err);
	case SHAPE_CONST:
	case SHAPE_ENUM:
		return read_values(reader, value, shape == SHAPE_ENUM, field, err);
	case SHAPE_REF:
	case SHAPE_DYNAMIC_REF:
		return add_reference(reader, schema, short_text(value), shape == SHAPE_DYNAMIC_REF,
				     err);
	case SHAPE_ANCHOR:
	case SHAPE_DYNAMIC_ANCHOR:
		return add_anchor(schema, short_text(value), shape == SHAPE_DYNAMIC_ANCHOR, err);
	default:
		*(const json_t **)field = value;
		return check_plain(shape, value, err);
	}
}

static int read_draft(const json_t *value, enum draft *draft, struct error *err)
{
	const char *uri = short_text(value);
	scoped_free char *plain = NULL;

	if (!uri)
		return error_set(err, "$schema must be a URI");
	plain = xstrndup(uri, strcspn(uri, "#"));
	text_replace(&plain, "https://", "http://");
	if (text_equal(plain, "http://json-schema.org/draft/2020-12/schema"))
		*draft = DRAFT_2020;
	else if (text_equal(plain, "http://json-schema.org/draft-07/schema"))
		*draft = DRAFT_7;
	else
		return error_set(err, "only drafts 2020-12 and 7 are supported, not %s", uri);
	return 0;
}

/* Reads $schema and $id, and so finds the resource that the subschema is in or starts. */
static int read_identity(struct schema_reader *reader, struct subschema *schema, json_t *source,
			 struct error *err)
{
	const struct schema_resource *parent = schema->resource;
	const json_t *dialect = json_object_get(source, "$schema"),
		     *given = json_object_get(source, "$id");
	enum draft draft = parent ? parent->draft : DRAFT_2020;
	scoped_free char *uri = NULL;
	const char *id = "", *fragment;

	if (dialect && (given || !parent) && read_draft(dialect, &draft, err) < 0)
		return -1;
	if (given && (draft != DRAFT_7 || !parent || !json_object_get(source, "$ref")))
		id = short_text(given);
	if (!id)
		return error_set(err, "$id must be a URI of at most %d bytes", URI_MAX);
	fragment = strchrnul(id, '#');
	if (!parent || fragment > id) {
		uri = uri_resolve(parent ? parent->uri : "", id);
		if (strlen(uri) > URI_MAX)
			return error_set(err, "$id must be a URI of at most %d bytes", URI_MAX);
		if (table_has(&reader->schema->resources, uri))
			return error_set(err, "two schemas have the $id %s", uri);
		schema->resource = xcalloc(1, sizeof(*schema->resource));
		*schema->resource = (struct schema_resource){ xstrdup(uri), draft, .root = source };
		table_put(&reader->schema->resources, uri, schema->resource);
	}
	if (!*fragment || !fragment[1])
		return 0;
	if (draft != DRAFT_7)
		return error_set(err, "$id cannot have a fragment in draft 2020-12");
	return add_anchor(schema, fragment + 1, false, err);
}

static bool is_ignored(const struct subschema *schema, const struct keyword *keyword)
{
	if (!(keyword->drafts & schema->resource->draft))
		return true;
	/* Draft 7 ignores what is beside a $ref, though references can still lead into it. */
	return schema->resource->draft == DRAFT_7 && json_object_get(schema->source, "$ref") &&
	       keyword->shape != SHAPE_REF && keyword->offset != AT(definitions);
}

static int read_keywords(struct schema_reader *reader, struct subschema *schema, struct error *err)
{
	size_t mark = reader->pointer.length;

	array_foreach(const struct keyword, keyword, keywords, ARRAY_SIZE(keywords)) {
		json_t *value = json_object_get(schema->source, keyword->name);

		if (!value || is_ignored(schema, keyword))
			continue;
		buffer_printf(&reader->pointer, "/%s", keyword->name);
		if (read_keyword(reader, schema, keyword, value, err) < 0)
			return -1;
		buffer_truncate(&reader->pointer, mark);
	}
	if (!json_object_get(schema->source, "items"))
		schema->items = NULL; /* It was additionalItems, which means nothing alone. */
	array_foreach(const struct schema_entry, entry, schema->properties.items,
		      schema->properties.count)
		if (!schema->tag &&
		    (entry->schema->constant.source || entry->schema->choices.canonical.count == 1))
			schema->tag = entry;
	return 0;
}

int keywords_read(struct schema_reader *reader, json_t *source, struct schema_resource *parent,
		  struct subschema **out, struct error *err)
{
	struct table *known = &reader->schema->subschemas;
	int result;

	if (!json_is_object(source) && !json_is_boolean(source))
		return error_set(err, "a schema must be an object or a boolean");
	if (!budget_spend(&reader->budget, 32) || known->count >= SUBSCHEMAS_MAX)
		return error_set(err, "the schema is too large");
	if (reader->depth >= SCHEMA_DEPTH_MAX)
		return error_set(err, "the schema is nested too deeply");
	*out = table_get(known, NUMBER_KEY(source));
	if (*out)
		return 0;
	*out = xcalloc(1, sizeof(**out));
	(*out)->source = source;
	(*out)->resource = parent;
	table_put(known, NUMBER_KEY(source), *out);
	if (read_identity(reader, *out, source, err) < 0)
		return -1;
	reader->depth++;
	result = read_keywords(reader, *out, err);
	reader->depth--;
	return result;
}

void subschema_free(struct subschema *schema)
{
	free(schema->definitions.items);
	free(schema->all_of.items);
	free(schema->any_of.items);
	free(schema->one_of.items);
	free(schema->prefix_items.items);
	free(schema->properties.items);
	free(schema->pattern_properties.items);
	free(schema->dependent_required.items);
	free(schema->dependent_schemas.items);
	table_release(&schema->constant.canonical);
	table_release(&schema->choices.canonical);
	free(schema);
}
